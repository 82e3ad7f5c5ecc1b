{{/*
Takes the open entry of /validate as YAML, and makes it match the Gateways that pass annotations on to a Service.
They share that entry because a new one would break a rollback to a chart without it: see _entries.tpl.
A rule for a resource that the cluster lacks matches nothing.
*/}}
{{- define "lbshim.withGateways" -}}
{{- $entry := fromYaml . -}}
{{- $isGateway := `request.resource.resource == "gateways"` -}}
{{- range $entry.matchConditions -}}
  {{- $_ := set . "expression" (printf "%s || (%s)" $isGateway .expression) -}}
{{- end -}}
{{- $annotated := "has(object.spec.infrastructure) && has(object.spec.infrastructure.annotations) && size(object.spec.infrastructure.annotations) > 0" -}}
{{- $condition := dict "name" "gateway-only-if-it-has-annotations-and-its-spec-changes"
  "expression" (printf "!(%s) || %s && (oldObject == null || object.spec != oldObject.spec)" $isGateway $annotated) -}}
{{- $rule := dict "apiGroups" (list "gateway.networking.k8s.io") "apiVersions" (list "v1") "resources" (list "gateways")
  "operations" (list "CREATE" "UPDATE") "scope" "Namespaced" -}}
{{- $_ := set $entry "matchConditions" (append $entry.matchConditions $condition) -}}
{{- set $entry "rules" (append $entry.rules $rule) | toYaml -}}
{{- end -}}
