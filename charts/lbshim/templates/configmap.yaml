# The CLI finds the release and its config here. The pods have their own copy.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lbshim.metadata" . | nindent 2 }}
  # These tell `lbshim doctor` what to expect.
  annotations:
    lbshim.io/patcher: {{ ternary "enabled" "disabled" .Values.patcher.enabled }}
    lbshim.io/hold-policy: {{ include "lbshim.holdPolicyVersion" . | default "none" }}
    {{- if .Values.webhook.enabled }}
    lbshim.io/tls-secret: {{ include "lbshim.tlsSecret" . | quote }}
    {{- end }}
data:
  config.yaml: |
    {{- include "lbshim.config" . | nindent 4 }}
