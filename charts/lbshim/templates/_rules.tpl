{{/*
CEL for the requests that the policy could deny or default. Each is one of three events:

  edit      a LoadBalancer is created, or its type, spec or annotations change
  relabel   a label that a rule reads changes
  leave     a live LoadBalancer gets another type

Where CEL cannot tell, as with exceptions, a rule counts as applying.
*/}}

{{- define "lbshim.policy" -}}
{{- (.Values.config).policy | default dict | toJson -}}
{{- end -}}

{{/* Takes (list $ conditions), a condition for each event. */}}
{{- define "lbshim.cel.byEvent" -}}
{{- $ := first . -}}
{{- $if := last . -}}
{{- $edit := include "lbshim.cel.all" (list (include "lbshim.cel.changed" $) $if.edit) -}}
{{- $relabel := include "lbshim.cel.all" (list (include "lbshim.cel.relabelled" $) $if.relabel) -}}
{{- $leave := include "lbshim.cel.all" (list (include "lbshim.cel.wasLive" $) $if.leave) -}}
(object.spec.type == "LoadBalancer" ? {{ include "lbshim.cel.any" (list $edit $relabel) }} : {{ $leave }})
{{- end -}}

{{/* The keys are looked up one by one, so the cost does not grow with the Service. */}}
{{- define "lbshim.cel.relabelled" -}}
{{- $keys := list -}}
{{- range (include "lbshim.policy" . | fromJson).rules -}}
  {{- $keys = $keys | default (include "lbshim.facts.gatewayLabels" $ | fromJsonArray) -}}
  {{- range (include "lbshim.requirements" (.serviceSelector | default dict) | fromJson).all }}{{ $keys = append $keys .key }}{{ end -}}
{{- end -}}
{{- $new := include "lbshim.cel.labels" "object" -}}
{{- $old := include "lbshim.cel.labels" "oldObject" -}}
{{- if $keys -}}
(oldObject != null && {{ uniq $keys | toJson }}.exists(k, k in {{ $new }} ? !(k in {{ $old }}) || object.metadata.labels[k] != oldObject.metadata.labels[k] : k in {{ $old }}))
{{- else -}}
false
{{- end -}}
{{- end -}}

{{/* Takes a serviceSelector. */}}
{{- define "lbshim.cel.selects" -}}
{{- $all := list -}}
{{- range (include "lbshim.requirements" (. | default dict) | fromJson).all -}}
  {{- $test := printf "%s in %s" (toJson .key) (include "lbshim.cel.labels" "object") -}}
  {{- if has .operator (list "In" "NotIn") -}}
    {{- $test = printf "%s && object.metadata.labels[%s] in %s" $test (toJson .key) (.values | default list | toJson) -}}
  {{- end -}}
  {{- $all = append $all (printf "%s(%s)" (ternary "" "!" (has .operator (list "In" "Exists"))) $test) -}}
{{- end -}}
{{- include "lbshim.cel.all" $all -}}
{{- end -}}

{{/* Takes (list findings event). They enforce a code that is no rule's violation, and that the event can bring. */}}
{{- define "lbshim.cel.findingsDeny" -}}
{{- $event := last . -}}
{{- $ways := list -}}
{{- range $code, $mode := first . -}}
  {{- if and (eq (toString $mode) "enforce") (not (hasPrefix "policy-" $code)) (eq $event (ternary "leave" "edit" (eq $code "type-change"))) -}}
    {{- $ways = append $ways (ternary (include "lbshim.cel.wasLive" .) "true" (eq $code "disruptive-change")) -}}
  {{- end -}}
{{- end -}}
{{- include "lbshim.cel.any" $ways -}}
{{- end -}}

{{/*
Takes (list policy rule event via). The rule could deny the event, or has a default for it. via is "own" for the Service's
namespace and "gateway" for its Gateway's. Which namespaces the rule is for is not looked at.
*/}}
{{- define "lbshim.cel.ruleApplies" -}}
{{- $policy := index . 0 -}}
{{- $rule := index . 1 -}}
{{- $event := index . 2 -}}
{{- $own := eq (last .) "own" -}}
{{- $enforced := eq ($rule.mode | default $policy.mode | toString) "enforce" -}}
{{- range $code, $mode := merge (dict) ($rule.findings | default dict) ($policy.findings | default dict) -}}
  {{- if and (hasPrefix "policy-" $code) (eq (toString $mode) "enforce") }}{{ $enforced = true }}{{ end -}}
{{- end -}}
{{- $selects := include "lbshim.cel.selects" $rule.serviceSelector -}}
{{- $ways := list (include "lbshim.cel.findingsDeny" (list $rule.findings $event)) -}}
{{- if and $enforced (or (eq $event "edit") (and (eq $event "relabel") (or (not $own) (ne $selects "true")))) -}}
  {{- $ways = list "true" -}}
{{- end -}}
{{- $believed := ternary "true" (include "lbshim.cel.matches" (list "request.namespace" $policy.gatewayControllerNamespaces)) $own -}}
{{- range $rule.defaults -}}
  {{- if and (eq $event "edit") (or . (kindIs "bool" .)) -}}
    {{- $ways = append $ways (include "lbshim.cel.all" (list $believed (include "lbshim.cel.becomesLoadBalancer" .))) -}}
  {{- end -}}
{{- end -}}
{{- include "lbshim.cel.all" (list $selects (include "lbshim.cel.any" $ways)) -}}
{{- end -}}

{{/*
Takes (list $ rules event via). One of the rules applies. Exemption lifts the rules only: intents, addresses and
policy.findings need lbshim whoever sends them.
*/}}
{{- define "lbshim.cel.anyRule" -}}
{{- $ := first . -}}
{{- $policy := include "lbshim.policy" $ | fromJson -}}
{{- $event := index . 2 -}}
{{- $via := last . -}}
{{- $namespace := ternary "request.namespace" "object.metadata.labels[k]" (eq $via "own") -}}
{{- /* Rules with the same condition share one pattern, since an expression may have only 100,000 characters. */ -}}
{{- $globs := dict -}}
{{- range index . 1 -}}
  {{- $condition := include "lbshim.cel.ruleApplies" (list $policy . $event $via) -}}
  {{- $_ := set $globs $condition (concat (get $globs $condition | default list) (.namespaces | default (list "*"))) -}}
{{- end -}}
{{- $each := list -}}
{{- range $condition, $names := $globs -}}
  {{- $named := ternary "true" (include "lbshim.cel.matches" (list $namespace $names)) (has "*" $names) -}}
  {{- $each = append $each (include "lbshim.cel.all" (list $named $condition)) -}}
{{- end -}}
{{- $exempt := $policy.exempt | default dict -}}
{{- $ways := list
  (include "lbshim.cel.matches" (list $namespace $exempt.namespaces))
  (include "lbshim.cel.matches" (list "request.userInfo.username" $exempt.users)) -}}
{{- with $exempt.groups -}}
{{- $ways = append $ways (printf "(has(request.userInfo.groups) && request.userInfo.groups.exists(g, %s))" (include "lbshim.cel.matches" (list "g" .))) -}}
{{- end -}}
{{- $applies := include "lbshim.cel.all" (list (include "lbshim.cel.any" $each) (printf "!%s" (include "lbshim.cel.any" $ways))) -}}
{{- if or (eq $via "own") (eq $applies "false") -}}
{{ $applies }}
{{- else -}}
{{ include "lbshim.facts.gatewayLabels" $ | fromJsonArray | toJson }}.exists(k, k in {{ include "lbshim.cel.labels" "object" }} && object.metadata.labels[k] != request.namespace && {{ $applies }})
{{- end -}}
{{- end -}}
