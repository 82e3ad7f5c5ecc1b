{{- if (.Values.readerRole).enabled }}
{{- $name := include "lbshim.fullname" . -}}
# What `lbshim status` needs beyond a tenant's rights in their own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-reader
  labels:
    {{- include "lbshim.labels" (list .) | nindent 4 }}
rules:
  # The config. A list by name finds it without knowing lbshim's namespace.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}]
    verbs: [list]
  # The provider that the patcher detected, in place of a list of nodes.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}-audit]
    verbs: [get]
{{- with .Values.readerRole.subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-reader
  labels:
    {{- include "lbshim.labels" (list $) | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-reader}
subjects: {{ toJson . }}
{{- end }}
{{- end }}
