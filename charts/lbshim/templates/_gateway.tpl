{{/*
Takes the open entry of /validate as YAML, and makes it match the Gateways that pass annotations on to a Service.
They share that entry because a new one would break a rollback to a chart without it: see _entries.tpl.
A rule for a resource that the cluster lacks matches nothing.
*/}}
{{- define "lbshim.withGateways" -}}
{{- $entry := fromYaml . -}}
{{- $annotated := "has(object.spec.infrastructure) && has(object.spec.infrastructure.annotations) && size(object.spec.infrastructure.annotations) > 0" -}}
{{- $condition := first $entry.matchConditions -}}
{{- $_ := printf `request.resource.resource == "gateways" ? %s && (oldObject == null || object.spec != oldObject.spec) : %s`
  $annotated $condition.expression | set $condition "expression" -}}
{{- $rule := dict "apiGroups" (list "gateway.networking.k8s.io") "apiVersions" (list "v1") "resources" (list "gateways")
  "operations" (list "CREATE" "UPDATE") "scope" "Namespaced" -}}
{{- set $entry "rules" (append $entry.rules $rule) | toYaml -}}
{{- end -}}
