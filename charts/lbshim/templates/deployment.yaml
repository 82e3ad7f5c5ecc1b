{{- $name := include "lbshim.fullname" . }}
{{- if not (or .Values.webhook.enabled .Values.patcher.enabled) }}
{{- fail "webhook.enabled and patcher.enabled are both false: there is nothing to run" }}
{{- end }}
{{- if and (.Values.policyReports).enabled (not .Values.patcher.enabled) }}
{{- fail "policyReports.enabled needs patcher.enabled: the patcher writes the reports" }}
{{- end }}
{{- $ports := list .Values.webhook.port .Values.webhook.metricsPort .Values.patcher.metricsPort | toStrings }}
{{- if ne (len (uniq $ports)) 3 }}
{{- fail "webhook.port, webhook.metricsPort and patcher.metricsPort must differ: the containers share a pod" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lbshim.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy: {{ ternary (pick .Values.strategy "type") .Values.strategy (eq (toString .Values.strategy.type) "Recreate") | toJson }}
  selector:
    matchLabels:
      {{- include "lbshim.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lbshim.labels" (list . (include "lbshim.selectorLabels" . | fromYaml) .Values.podLabels) | nindent 8 }}
      annotations:
        {{- include "lbshim.podAnnotations" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "lbshim.placement" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        {{- range .Values.topologySpreadConstraints }}
        - {{ toJson . }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "lbshim.selectorLabels" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      volumes:
        - {{ include "lbshim.configVolume" . | indent 10 | trim }}
        {{- with include "lbshim.clientCA" .Values.webhook }}
        - name: client-ca
          configMap: {name: {{ quote . }}}
        {{- end }}
      containers:
        {{- if .Values.webhook.enabled }}
        - name: webhook
          args:
            - webhook
            - --listen=:{{ .Values.webhook.port }}
            - --shutdown-delay={{ .Values.webhook.shutdownDelay }}
            - --webhook-name={{ $name }}
            - --cert-mode={{ .Values.certificates.mode }}
            - --cert-secret={{ include "lbshim.tlsSecret" . }}
            {{- if eq .Values.certificates.mode "builtin" }}
            - --cert-lifetime={{ .Values.certificates.lifetime }}
            - --ca-lifetime={{ .Values.certificates.caLifetime }}
            {{- end }}
            {{- if include "lbshim.clientCA" .Values.webhook }}
            - --client-ca-file=/etc/lbshim-client-ca/ca.crt
            {{- end }}
            {{- include "lbshim.args" (list . .Values.webhook) | nindent 12 }}
          ports:
            - {name: webhook, containerPort: {{ .Values.webhook.port }}}
            - {name: metrics, containerPort: {{ .Values.webhook.metricsPort }}}
          {{- include "lbshim.container" (list . .Values.webhook "metrics") | nindent 10 }}
        {{- end }}
        {{- if .Values.patcher.enabled }}
        - name: patcher
          args:
            - patcher
            - --lease-name={{ $name }}
            {{- if .Values.webhook.enabled }}
            - --probe-service={{ $name }}
            {{- end }}
            {{- with .Values.patcher.claimGracePeriod }}
            - --claim-grace-period={{ . }}
            {{- end }}
            {{- if (.Values.policyReports).enabled }}
            - --policy-reports
            {{- end }}
            {{- include "lbshim.args" (list . .Values.patcher) | nindent 12 }}
          ports:
            - {name: patcher-metrics, containerPort: {{ .Values.patcher.metricsPort }}}
          {{- include "lbshim.container" (list . .Values.patcher "patcher-metrics") | nindent 10 }}
        {{- end }}
