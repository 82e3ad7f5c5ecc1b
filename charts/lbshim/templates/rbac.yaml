{{- $name := include "lbshim.fullname" . }}
{{- $mode := .Values.certificates.mode -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lbshim.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "lbshim.clusterMetadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [services, nodes, namespaces]
    verbs: [get, list, watch]
  {{- if .Values.patcher.enabled }}
  - apiGroups: [""]
    resources: [services/status]
    verbs: [patch]
  # It reads the cloud controller's Events to learn that a sync succeeded.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create, patch]
  {{- end }}
  {{- if (.Values.policyReports).enabled }}
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports]
    resourceNames: [lbshim]
    verbs: [list, update, delete]
  # RBAC cannot limit a create to one name.
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports]
    verbs: [create]
  {{- end }}
  {{- if .Values.webhook.enabled }}
  # To know a cloud controller by its rights when policy.ccmUsers does not name it.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch{{ if ne $mode "cert-manager" }}, patch{{ end }}]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "lbshim.metadata" . | nindent 2 }}
rules:
  # The leader's Lease, the audit's, and one for each pool address in use.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
  {{- if .Values.webhook.enabled }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "lbshim.tlsSecret" . | quote }}]
    verbs: [get, list, watch{{ if eq $mode "builtin" }}, update{{ end }}]
  {{- if eq $mode "builtin" }}
  # To replace a deleted Secret. RBAC cannot limit a create to one name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  {{- end }}
  {{- end }}
{{- range $kind, $metadata := dict "ClusterRole" "lbshim.clusterMetadata" "Role" "lbshim.metadata" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include $metadata $ | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
