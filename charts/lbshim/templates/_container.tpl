{{/* Takes (list $ values metricsPortName): what the two containers share. */}}
{{- define "lbshim.container" -}}
{{- $ := first . -}}
{{- $own := index . 1 -}}
image: {{ include "lbshim.image" $ | quote }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
securityContext: {{ toJson $.Values.securityContext }}
resources: {{ toJson $own.resources }}
# So that `kubectl describe pod` shows why a config was refused.
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - {name: {{ (include "lbshim.configVolume" $ | fromYaml).name }}, mountPath: /etc/lbshim, readOnly: true}
  {{- if include "lbshim.clientCA" $own }}
  - {name: client-ca, mountPath: /etc/lbshim-client-ca, readOnly: true}
  {{- end }}
readinessProbe:
  httpGet: {path: /readyz, port: {{ last . }}}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 5
livenessProbe:
  httpGet: {path: /healthz, port: {{ last . }}}
  timeoutSeconds: 5
  failureThreshold: 6
env:
  # lbshim sets Go's soft limit somewhat below this, unless extraEnv has GOMEMLIMIT.
  - name: LBSHIM_MEMORY_LIMIT
    valueFrom:
      resourceFieldRef: {resource: limits.memory, divisor: "1"}
  {{- range $.Values.extraEnv }}
  - {{ toJson . }}
  {{- end }}
{{- end -}}

{{/* Takes a container's values; gives the name of its client CA's ConfigMap, if it has one. */}}
{{- define "lbshim.clientCA" -}}
{{- if .enabled }}{{ (.clientCA).configMapName | default "" }}{{ end -}}
{{- end -}}

{{/* Takes (list $ values): the arguments that the two commands share. */}}
{{- define "lbshim.args" -}}
{{- $ := first . -}}
- --config=/etc/lbshim/config.yaml
- --namespace={{ $.Release.Namespace }}
- --metrics-listen=:{{ (last .).metricsPort }}
- --log-level={{ $.Values.logLevel }}
{{- range (last .).extraArgs }}
- {{ quote . }}
{{- end }}
{{- end -}}

{{/* Where and as whom the release's pods run, the test's included. */}}
{{- define "lbshim.placement" -}}
securityContext: {{ toJson .Values.podSecurityContext }}
enableServiceLinks: false
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}
