{{/*
CEL for the status entry. A write skips the webhook only where no decision could change it:

  plain     nothing on the Service can bring Proxy, and its status has neither Proxy nor a condition of lbshim's
  settled   the status stays as stored, and is what lbshim stores under exactly these settings

files/providers.yaml has the facts. Whatever they do not cover makes a call. An expression that errs makes none, so every
optional field is guarded, and a Service with so many annotations that CEL's cost limit might count is not looked at.
*/}}

{{/*
Gives JSON: the facts of the providers that this config can choose, taken together, with "settled" only for a named one.
"unsure" is set when a version or providerDefaults may make them untrue.
*/}}
{{- define "lbshim.statusFacts" -}}
{{- $config := .Values.config | default dict -}}
{{- $named := $config.provider | default "auto" -}}
{{- $all := dict "keys" list "prefixes" list "off" list -}}
{{- range $name, $facts := .Files.Get "files/providers.yaml" | fromYaml -}}
  {{- if or (eq $name $named) (and (eq $named "auto") .detected) (has $name (values ($config.classes | default dict))) -}}
    {{- range $list := list "keys" "prefixes" "off" }}{{ $_ := set $all $list (concat (get $all $list) (get $facts $list | default list)) }}{{ end -}}
    {{- $_ := merge $all (dict "proxies" true) (pick $facts "readsAppProtocol") (ternary (pick $facts "settled") dict (eq $name $named)) -}}
    {{- with get ($config.providerVersions | default dict) $name | default $config.providerVersion -}}
      {{- /* semverCompare fails on some versions that lbshim takes. */ -}}
      {{- if not (and (regexMatch `^v?(0|[1-9]\d{0,8})(\.(0|[1-9]\d{0,8})){1,2}$` .) (semverCompare (print ">=" $facts.since) .)) -}}
        {{- $_ := set $all "unsure" true -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $custom := $config.customProviders -}}
  {{- if ($custom | default dict).proxies -}}
    {{- $listeners := list -}}
    {{- range concat (.tlsTermination | default list) (.http | default list) }}{{ $listeners = append $listeners .annotation }}{{ end -}}
    {{- $keys := $listeners -}}
    {{- $settings := list -}}
    {{- range $match := .proxyProtocol -}}
      {{- $keys = append $keys .annotation -}}
      {{- range ternary list .values (has .annotation $listeners) }}{{ $settings = append $settings (list (print $match.annotation "=" .)) }}{{ end -}}
    {{- end -}}
    {{- $off := list -}}
    {{- range $all.off }}{{ if not (has (splitList "=" . | first) $keys) }}{{ $off = append $off . }}{{ end }}{{ end -}}
    {{- $_ := set (set (set $all "keys" (concat $all.keys $keys)) "off" $off) "proxies" true -}}
    {{- if eq .name $named -}}
      {{- $_ := set $all "settled" (list (dict "heldFor" "ProxyProtocol" "evidence" `{"triggers":["ProxyProtocol"]}` "settings" $settings)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $key, $value := $config.providerDefaults -}}
  {{- if has $key $all.keys }}{{ $_ := set $all "unsure" true }}{{ end -}}
  {{- range $all.prefixes }}{{ if hasPrefix . $key }}{{ $_ := set $all "unsure" true }}{{ end }}{{ end -}}
{{- end -}}
{{- toJson $all -}}
{{- end -}}

{{/* Takes the facts. The Service's annotations that ipMode depends on, as a list of KEY=VALUE. */}}
{{- define "lbshim.cel.settings" -}}
{{- $counts := list (printf "k in %s" (concat (list "lbshim.io/ip-mode" "lbshim.io/probe") (.keys | default list) | uniq | toJson)) -}}
{{- range .prefixes }}{{ $counts = append $counts (printf "k.startsWith(%s)" (toJson .)) }}{{ end -}}
{{- $setting := `k + "=" + object.metadata.annotations[k]` -}}
{{ include "lbshim.cel.annotations" "object" }}.map(k, {{ include "lbshim.cel.any" $counts }} && !({{ $setting }} in {{ .off | default list | toJson }}), {{ $setting }})
{{- end -}}

{{/* Takes "object" or "oldObject". */}}
{{- define "lbshim.cel.hasOurCondition" -}}
(has({{ . }}.status) && has({{ . }}.status.conditions) && {{ . }}.status.conditions.exists(c, has(c.type) && c.type.startsWith("lbshim.io/")))
{{- end -}}

{{/* Takes (list facts state). The stored status is that state's, and the Service has one of its lists of settings. */}}
{{- define "lbshim.cel.inState" -}}
{{- $state := last . -}}
{{- $entries := "oldObject.status.loadBalancer.ingress" -}}
{{- $conditions := list -}}
{{- with $state.heldFor }}{{ $conditions = append $conditions (print "lbshim.io/IPModeManaged True " . | toJson) }}{{ end -}}
{{- with $state.evidence -}}
  {{- $addresses := printf `" + %s.map(e, has(e.ip), e.ip).join('","') + "` $entries -}}
  {{- $conditions = append $conditions (print "lbshim.io/Evidence True Recorded" . | toJson | replace "ADDRESSES" $addresses) -}}
{{- end -}}
{{- /* Neither conditions nor annotations have an order, and no list here is longer than two. */ -}}
{{- $settings := list -}}
{{- range $state.settings }}{{ $settings = concat $settings (list . (reverse .)) }}{{ end -}}
({{ $entries }}.all(e, !has(e.ip) || (has(e.ipMode) && e.ipMode == "Proxy") == {{ not (empty $state.heldFor) }})
{{- "" }} && oldObject.status.conditions.map(c, c.type.startsWith("lbshim.io/"), c.type + " " + c.status + " " + c.reason + (c.type == "lbshim.io/Evidence" ? c.message : ""))
{{- "" }} in [[{{ list (join ", " $conditions) (join ", " (reverse $conditions)) | uniq | join "], [" }}]]
{{- "" }} && {{ include "lbshim.cel.settings" (first .) }} in {{ uniq $settings | toJson }})
{{- end -}}

{{/* A status write of a LoadBalancer is plain or settled. */}}
{{- define "lbshim.cel.statusIsRight" -}}
{{- $ipMode := (.Values.config).ipMode | default dict -}}
{{- $when := ternary (include "lbshim.facts.when" . | fromJsonArray) $ipMode.when (kindIs "invalid" $ipMode.when) -}}
{{- $facts := ternary (include "lbshim.statusFacts" . | fromJson) dict (eq ($ipMode.action | default "patch") "patch") -}}
{{- $always := and $facts.proxies (has "Always" $when) | empty | not -}}
{{- $states := list -}}
{{- range $facts.settled -}}
  {{- if and .settings (ternary (not $always) (has .heldFor $when) (empty .heldFor)) -}}
    {{- $states = append $states (include "lbshim.cel.inState" (list $facts .)) -}}
  {{- end -}}
{{- end -}}
{{- $live := include "lbshim.cel.wasLive" . -}}
{{- $settled := include "lbshim.cel.all" (list
  "has(object.status) && object.status == oldObject.status && !has(object.spec.loadBalancerClass)"
  (print $live " && oldObject.status.loadBalancer.ingress.exists(e, has(e.ip))")
  `has(object.spec.ports) && object.spec.ports.exists(p, p.protocol == "TCP")`
  (include "lbshim.cel.any" $states)) -}}
{{- $plain := include "lbshim.cel.all" (list
  (not $always | toString)
  (print "!" (include "lbshim.cel.hasOurCondition" "object"))
  (print "!(" $live ` && oldObject.status.loadBalancer.ingress.exists(e, has(e.ipMode) && e.ipMode == "Proxy"))`)
  (print (include "lbshim.cel.settings" $facts) " == []")) -}}
{{- include "lbshim.cel.all" (list
  (not $facts.unsure | toString)
  (printf "size(%s) <= 100" (include "lbshim.cel.annotations" "object"))
  (ternary "true" "!(has(object.spec.ports) && object.spec.ports.exists(p, has(p.appProtocol)))" (not $facts.readsAppProtocol))
  (printf "(%s ? %s : %s)" (include "lbshim.cel.hasOurCondition" "oldObject") $settled $plain)) -}}
{{- end -}}
