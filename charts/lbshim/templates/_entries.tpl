{{/*
The entries of /mutate and /validate. A request that lbshim has a say in matches one of:

  open        fails open: nothing is lost if lbshim misses it
  labels-N    only a rule with a namespaceSelector could apply; the namespace's labels decide
  closed      fails closed: an intent, a default, an enforced rule or an enforced finding applies

CEL in a webhook cannot read a namespace's labels, and a selector cannot say "or". So the labels-N
entries cut the namespaces into disjoint cells, each inside or outside the rules' selectors.

All are always rendered, the unused ones without rules. A new entry would have no caBundle at first,
and under server-side apply a removed one would be kept, broken, for the sake of its caBundle.
Open comes first: a request that another entry's mutation turned into no change would otherwise match it too.
*/}}

{{/* Takes a selector; gives JSON {"all": [requirement...]}. */}}
{{- define "lbshim.requirements" -}}
{{- $all := list -}}
{{- range $key, $value := .matchLabels }}{{ $all = append $all (dict "key" $key "operator" "In" "values" (list $value)) }}{{ end -}}
{{- dict "all" (concat $all (.matchExpressions | default list)) | toJson -}}
{{- end -}}

{{/*
Takes (list selectors limit), each selector a list of requirements; gives JSON {"inside": [cell...], "outside": [cell...]}.
A cell is a list of requirements too. If more than limit cells are needed, what is still undecided counts as inside.
*/}}
{{- define "lbshim.cells" -}}
{{- $limit := last . -}}
{{- $opposite := dict "In" "NotIn" "NotIn" "In" "Exists" "DoesNotExist" "DoesNotExist" "Exists" -}}
{{- $inside := list -}}
{{- $outside := list (list) -}}
{{- range $selector := first . -}}
  {{- $next := list -}}
  {{- range $cell := $outside -}}
    {{- range $selector -}}
      {{- $next = append $next (append $cell (set (deepCopy .) "operator" (get $opposite .operator))) -}}
      {{- $cell = append $cell . -}}
    {{- end -}}
  {{- end -}}
  {{- $fits := le (add (len $inside) (len $outside) (len $next)) $limit -}}
  {{- range $outside }}{{ $inside = append $inside (ternary (concat . $selector) . $fits) }}{{ end -}}
  {{- $outside = ternary $next (list) $fits -}}
{{- end -}}
{{- dict "inside" $inside "outside" $outside | toJson -}}
{{- end -}}

{{/* Gives JSON {"all": [{name, failurePolicy, condition, cell}...]}. An unused entry has no condition. */}}
{{- define "lbshim.entries" -}}
{{- $slots := 4 -}}
{{- $policy := include "lbshim.policy" . | fromJson -}}
{{- $events := list "edit" "relabel" "leave" -}}
{{- $byName := list -}}
{{- $byLabels := list -}}
{{- $selectors := list -}}
{{- range $rule := $policy.rules -}}
  {{- $selector := (include "lbshim.requirements" (.namespaceSelector | default dict) | fromJson).all -}}
  {{- $applies := list -}}
  {{- range $events }}{{ $applies = append $applies (include "lbshim.cel.ruleApplies" (list $policy $rule . "own")) }}{{ end -}}
  {{- if not $selector -}}
    {{- $byName = append $byName $rule -}}
  {{- else if without $applies "false" -}}
    {{- $byLabels = append $byLabels $rule -}}
    {{- $selectors = append $selectors $selector -}}
  {{- end -}}
{{- end -}}

{{- $certainOn := dict -}}
{{- $ifSelectedOn := dict -}}
{{- range $event := $events -}}
  {{- /* No entry can select by the labels of a Gateway's namespace, so every rule is asked. */ -}}
  {{- $ways := list
    (include "lbshim.cel.findingsDeny" (list $policy.findings $event))
    (include "lbshim.cel.anyRule" (list $ $byName $event "own"))
    (include "lbshim.cel.anyRule" (list $ $policy.rules $event "gateway")) -}}
  {{- if eq $event "edit" }}{{ $ways = concat (list (include "lbshim.cel.hasIntent" $) (include "lbshim.cel.namesAddress" $)) $ways }}{{ end -}}
  {{- $_ := set $certainOn $event (include "lbshim.cel.any" $ways) -}}
  {{- $_ := set $ifSelectedOn $event (include "lbshim.cel.anyRule" (list $ $byLabels $event "own")) -}}
{{- end -}}
{{- $certain := include "lbshim.cel.byEvent" (list $ $certainOn) -}}
{{- $ifSelected := ternary "false" (include "lbshim.cel.byEvent" (list $ $ifSelectedOn)) (empty $byLabels) -}}
{{- $mayBlock := include "lbshim.cel.blocksIf" (list $ (include "lbshim.cel.any" (list $certain $ifSelected))) -}}
{{- $entries := list (dict "name" "open" "failurePolicy" "Ignore" "condition" (printf "!(%s)" $mayBlock)) -}}
{{- $cells := include "lbshim.cells" (list (uniq $selectors) $slots) | fromJson -}}
{{- $used := ternary (concat $cells.outside ($cells.inside | default list)) (list) (not (empty $selectors)) -}}
{{- range $i := until $slots -}}
  {{- $entry := dict "name" (printf "labels-%d" (add1 $i)) "failurePolicy" "Ignore" -}}
  {{- if lt $i (len $used) -}}
    {{- $_ := set $entry "cell" (index $used $i) -}}
    {{- $_ := set $entry "condition" (include "lbshim.cel.blocksIf" (list $ (printf "!%s && %s" $certain $ifSelected))) -}}
    {{- if ge $i (len $cells.outside) }}{{ $_ := set $entry "failurePolicy" "Fail" }}{{ end -}}
  {{- end -}}
  {{- $entries = append $entries $entry -}}
{{- end -}}
{{- $entries = append $entries (dict "name" "closed" "failurePolicy" "Fail" "condition" (include "lbshim.cel.blocksIf" (list $ $certain))) -}}
{{- dict "all" $entries | toJson -}}
{{- end -}}

{{/* Takes (list $ path). No caBundle: lbshim or cert-manager writes it. */}}
{{- define "lbshim.clientConfig" -}}
{{- $ := first . -}}
admissionReviewVersions: [v1]
clientConfig:
  service:
    name: {{ include "lbshim.fullname" $ }}
    namespace: {{ $.Release.Namespace | quote }}
    port: 443
    path: /{{ last . }}
{{- end -}}

{{/* Takes (list $ path entry). */}}
{{- define "lbshim.entry" -}}
{{- $ := first . -}}
{{- $path := index . 1 -}}
{{- $entry := last . -}}
name: {{ $entry.name }}.{{ $path }}.lbshim.io
{{ include "lbshim.clientConfig" (list $ $path) }}
failurePolicy: {{ $entry.failurePolicy }}
sideEffects: NoneOnDryRun
timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
{{- if eq $path "mutate" }}
reinvocationPolicy: IfNeeded
{{- end }}
{{- $requirements := $entry.cell | default list }}
{{- /*
The conditions already send lbshim's own namespace to the open entry, but DigitalOcean's clusterlint reads only selectors.
AKS rewrites every selector, and Helm 4 would then stop at the conflict.
*/}}
{{- if and (eq $entry.failurePolicy "Fail") (ne (($.Values.config).provider | toString) "azure") }}
{{- $requirements = append $requirements (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list $.Release.Namespace)) }}
{{- end }}
{{- with $requirements }}
namespaceSelector:
  matchExpressions: {{ toJson . }}
{{- end }}
{{- with $entry.condition }}
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [CREATE, UPDATE]
    resources: [services{{ if eq $path "validate" }}, services/status{{ end }}]
    scope: Namespaced
{{- /* One condition, because the API server evaluates them all, and && stops at the first test that fails. */}}
matchConditions:
  - name: this-entry
    expression: |-
      (object.spec.type == "LoadBalancer" ? {{ include "lbshim.cel.changesWhatIsRead" $ }} : {{ ternary (include "lbshim.cel.wasLive" $) "false" (eq $path "validate") }}) && {{ . }}
{{- end }}
{{- end -}}
