{{/* Cut to 50 characters, which leaves room for the suffixes. */}}
{{- define "lbshim.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-lbshim" .Release.Name) (contains "lbshim" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 50 | trimAll "-" -}}
{{- end -}}

{{- define "lbshim.selectorLabels" -}}
app.kubernetes.io/name: lbshim
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: server
{{- end -}}

{{/* Takes (list $ extra ...). Our own labels win, because selectors and the CLI rely on them. */}}
{{- define "lbshim.labels" -}}
{{- $ := first . -}}
{{- $labels := dict
  "app.kubernetes.io/name" "lbshim"
  "app.kubernetes.io/instance" $.Release.Name
  "app.kubernetes.io/version" $.Chart.AppVersion
  "app.kubernetes.io/managed-by" $.Release.Service
  "helm.sh/chart" (printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_") -}}
{{- range append (rest .) $.Values.commonLabels }}{{ $labels = merge $labels (. | default dict) }}{{ end -}}
{{- toYaml $labels -}}
{{- end -}}

{{/* The metadata of a namespaced object that is named after the release. */}}
{{- define "lbshim.metadata" -}}
name: {{ include "lbshim.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "lbshim.labels" (list .) | nindent 2 }}
{{- end -}}

{{- define "lbshim.clusterMetadata" -}}
name: {{ include "lbshim.fullname" . }}
labels:
  {{- include "lbshim.labels" (list .) | nindent 2 }}
{{- end -}}

{{- define "lbshim.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end -}}

{{- define "lbshim.username" -}}
system:serviceaccount:{{ .Release.Namespace }}:{{ include "lbshim.fullname" . }}
{{- end -}}

{{/* Each mode has a Secret of its own, so that a change of mode leaves the old pods theirs. */}}
{{- define "lbshim.tlsSecret" -}}
{{- if eq .Values.certificates.mode "secret" -}}
{{- required "certificates.secretName is required when certificates.mode is secret" .Values.certificates.secretName -}}
{{- else -}}
{{- include "lbshim.fullname" . }}-{{ ternary "tls" "issued-tls" (eq .Values.certificates.mode "builtin") -}}
{{- end -}}
{{- end -}}

{{/* The hold policy's API version, or nothing if the release has no hold policy. */}}
{{- define "lbshim.holdPolicyVersion" -}}
{{- $version := .Values.holdPolicy.apiVersion -}}
{{- range list "v1" "v1beta1" -}}
{{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) -}}
{{- $version = $version | default . -}}
{{- end -}}
{{- end -}}
{{- $action := ((.Values.config).ipMode | default dict).action | default "patch" | toString -}}
{{- if and .Values.holdPolicy.enabled $version (eq $action "patch") }}{{ $version }}{{ end -}}
{{- end -}}
