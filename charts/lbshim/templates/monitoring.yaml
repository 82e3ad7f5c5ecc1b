{{- $name := include "lbshim.fullname" . }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "lbshim.labels" (list . .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: lbshim
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  endpoints:
    {{- if .Values.webhook.enabled }}
    - {port: metrics, interval: {{ .Values.serviceMonitor.interval }}}
    {{- end }}
    {{- if .Values.patcher.enabled }}
    - {port: patcher-metrics, interval: {{ .Values.serviceMonitor.interval }}}
    {{- end }}
{{- end }}

{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "lbshim.labels" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  groups:
    - name: lbshim-pods
      rules:
        {{- .Files.Get "files/pod-alerts.yaml" | trim | nindent 8 }}
    {{- range $part := list "webhook" "patcher" }}
    {{- if (get $.Values $part).enabled }}
    - name: lbshim-{{ $part }}
      rules:
        {{- $.Files.Get (printf "files/%s-alerts.yaml" $part) | trim | nindent 8 }}
    {{- end }}
    {{- end }}
{{- end }}

{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "lbshim.labels" (list . .Values.grafanaDashboard.labels) | nindent 4 }}
data:
  lbshim.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
