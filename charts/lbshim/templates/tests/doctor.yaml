{{/* One name for all: `helm test --logs` asks for a pod by the name of every hook, and fails without one. */}}
{{- define "lbshim.doctorMetadata" -}}
name: {{ include "lbshim.fullname" . }}-doctor
labels:
  {{- include "lbshim.labels" (list . (dict "app.kubernetes.io/component" "doctor")) | nindent 2 }}
annotations:
  helm.sh/hook: test
{{- end }}

{{- define "lbshim.doctorGrantMetadata" -}}
{{ include "lbshim.doctorMetadata" . }}
  helm.sh/hook-weight: "-1"
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end }}

{{/* Takes (list $ namespace): doctor's rights there. */}}
{{- define "lbshim.doctorRules" -}}
{{- $ := first . -}}
{{- if eq (last .) $.Release.Namespace }}
- {apiGroups: [""], resources: [configmaps], verbs: [list]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "lbshim.fullname" $ }}], verbs: [get]}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "lbshim.tlsSecret" $ | quote }}], verbs: [get]}
{{- end }}
{{- if eq (last .) $.Values.helmTest.probeNamespace }}
# Used only for dry runs, which RBAC cannot tell from real writes.
- {apiGroups: [""], resources: [services], verbs: [create]}
- {apiGroups: [""], resources: [services/status], verbs: [patch]}
{{- end }}
{{- if and (eq (last .) "kube-system") $.Values.helmTest.readKubeSystem }}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [coredns], verbs: [get]}
{{- end }}
{{- end }}

{{- if .Values.helmTest.enabled }}
{{- $name := printf "%s-doctor" (include "lbshim.fullname" .) }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) | toJson }}
# Not lbshim's own account, which the status webhook skips.
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "lbshim.doctorGrantMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "lbshim.doctorGrantMetadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [services, nodes], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
  # To name a cloud controller that policy.ccmUsers leaves out.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [list]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ include "lbshim.fullname" . }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "lbshim.doctorGrantMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: {{ $subjects }}
{{- range $namespace := list .Release.Namespace .Values.helmTest.probeNamespace "kube-system" | uniq }}
{{- with include "lbshim.doctorRules" (list $ $namespace) | trim }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: {{ quote $namespace }}
  {{- include "lbshim.doctorGrantMetadata" $ | nindent 2 }}
rules:
  {{- nindent 2 . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: {{ quote $namespace }}
  {{- include "lbshim.doctorGrantMetadata" $ | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: {{ $subjects }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "lbshim.doctorMetadata" . | nindent 2 }}
    # Kept after the test, for its log.
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  serviceAccountName: {{ $name }}
  restartPolicy: Never
  {{- include "lbshim.placement" . | nindent 2 }}
  containers:
    - name: doctor
      image: {{ include "lbshim.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args:
        - doctor
        - --release-namespace={{ .Release.Namespace }}
        - --probe-namespace={{ .Values.helmTest.probeNamespace }}
      {{- with .Values.extraEnv }}
      env: {{ toJson . }}
      {{- end }}
      securityContext: {{ toJson .Values.securityContext }}
      resources:
        requests: {cpu: 10m, memory: 48Mi}
        limits: {memory: 256Mi}
{{- end }}
