{{- define "lbshim.config" -}}
{{- mergeOverwrite (dict "apiVersion" "lbshim.io/v1" "kind" "Config") (.Values.config | default dict) | toYaml -}}
{{- end -}}

{{/*
A pod reads the config from its own annotation, so each ReplicaSet keeps the one that it started with: an old pod
that is replaced during a rollout never sees a bad new config. A ConfigMap for each config would not do, because Helm
deletes the old one at once.

All annotations together may have 256 KiB. Half is left for what others add; a larger config comes from the ConfigMap.
*/}}
{{- define "lbshim.configFitsPod" -}}
{{- if le (list (include "lbshim.config" .) .Values.podAnnotations | toJson | len) 131072 }}true{{ end -}}
{{- end -}}

{{/* Ours win over the user's. The checksum rolls the pods when they read the ConfigMap. */}}
{{- define "lbshim.podAnnotations" -}}
{{- $config := include "lbshim.config" . -}}
{{- $ours := dict "checksum/config" (sha256sum $config) -}}
{{- if include "lbshim.configFitsPod" . }}{{ $_ := set $ours "lbshim.io/config" $config }}{{ end -}}
{{- merge $ours (.Values.podAnnotations | default dict) | toYaml -}}
{{- end -}}

{{/* Each kind of volume has its own name, so that no merge can leave one volume with both kinds. */}}
{{- define "lbshim.configVolume" -}}
{{- if include "lbshim.configFitsPod" . -}}
name: own-config
downwardAPI:
  items:
    - path: config.yaml
      fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['lbshim.io/config']"}
{{- else -}}
name: config
configMap: {name: {{ include "lbshim.fullname" . }}}
{{- end -}}
{{- end -}}
