{{- if .Values.webhook.enabled }}
{{- $entries := (include "lbshim.entries" . | fromJson).all }}
{{- range $path, $kind := dict "mutate" "MutatingWebhookConfiguration" "validate" "ValidatingWebhookConfiguration" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "lbshim.clusterMetadata" $ | nindent 2 }}
  {{- if eq $.Values.certificates.mode "cert-manager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ include "lbshim.fullname" $ }}
  {{- end }}
webhooks:
  {{- if eq $path "mutate" }}
  - name: status.lbshim.io
    {{- include "lbshim.clientConfig" (list $ "mutate-status") | nindent 4 }}
    # A cloud controller must never be blocked. The patcher repairs what this misses.
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: {{ $.Values.webhook.statusTimeoutSeconds }}
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [services/status]
        scope: Namespaced
    matchConditions:
      # The patcher's dry runs test that this entry is reached. _status.tpl has the writes that need no call.
      - name: may-need-a-change
        expression: >-
          request.userInfo.username == {{ include "lbshim.username" $ | toJson }} ? has(request.dryRun) && request.dryRun :
          object.spec.type == "LoadBalancer" ? !{{ include "lbshim.cel.statusIsRight" $ }} :
          oldObject.spec.type == "LoadBalancer" || {{ include "lbshim.cel.hasOurCondition" "object" }}
  {{- end }}
  {{- range $entries }}
  {{- $entry := include "lbshim.entry" (list $ $path .) }}
  {{- if and (eq $path "validate") (eq .name "open") }}{{ $entry = include "lbshim.withGateways" $entry }}{{ end }}
  - {{ $entry | indent 4 | trim }}
  {{- end }}
{{- end }}
{{- end }}
