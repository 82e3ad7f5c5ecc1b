{{/*
CEL for matchConditions. An expression that errs fails a fail-closed request, so every optional
field is guarded by has(). Users' text enters only through toJson, whose strings CEL reads alike.
*/}}

{{/* Takes (list subject globs). In a glob, * is any run of characters and ? is one. */}}
{{- define "lbshim.cel.matches" -}}
{{- $patterns := list -}}
{{- range last . | default list -}}
{{- $patterns = append $patterns (regexQuoteMeta . | replace "\\*" ".*" | replace "\\?" ".") -}}
{{- end -}}
{{- if $patterns }}{{ first . }}.matches({{ printf "(?s)^(?:%s)$" (join "|" $patterns) | toJson }}){{ else }}false{{ end -}}
{{- end -}}

{{/* any and all take a list of conditions, and give a bare true or false where the values decide. */}}
{{- define "lbshim.cel.any" -}}
{{- $open := without . "false" | uniq -}}
{{- if has "true" . }}true{{ else if $open }}({{ join " || " $open }}){{ else }}false{{ end -}}
{{- end -}}

{{- define "lbshim.cel.all" -}}
{{- $open := without . "true" "!false" -}}
{{- if has "false" . }}false{{ else if $open }}({{ join " && " $open }}){{ else }}true{{ end -}}
{{- end -}}

{{/* Takes "object" or "oldObject". */}}
{{- define "lbshim.cel.annotations" -}}
(has({{ . }}.metadata.annotations) ? {{ . }}.metadata.annotations : {})
{{- end -}}

{{- define "lbshim.cel.labels" -}}
(has({{ . }}.metadata.labels) ? {{ . }}.metadata.labels : {})
{{- end -}}

{{- define "lbshim.cel.annotationsChanged" -}}
{{ include "lbshim.cel.annotations" "object" }} != {{ include "lbshim.cel.annotations" "oldObject" }}
{{- end -}}

{{- define "lbshim.cel.becomesLoadBalancer" -}}
(oldObject == null || oldObject.spec.type != "LoadBalancer")
{{- end -}}

{{- define "lbshim.cel.wasLive" -}}
(oldObject != null && oldObject.spec.type == "LoadBalancer" && has(oldObject.status) && has(oldObject.status.loadBalancer) && has(oldObject.status.loadBalancer.ingress))
{{- end -}}

{{- define "lbshim.cel.isCCM" -}}
{{- $users := ((.Values.config).policy | default dict).ccmUsers -}}
{{- if kindIs "invalid" $users -}}
{{- $users = include "lbshim.facts.ccmUsers" . | fromJsonArray -}}
{{- end -}}
{{- include "lbshim.cel.matches" (list "request.userInfo.username" $users) -}}
{{- end -}}

{{- define "lbshim.cel.changed" -}}
(oldObject == null || object.spec != oldObject.spec || {{ include "lbshim.cel.annotationsChanged" . }})
{{- end -}}

{{- define "lbshim.cel.isStatusWrite" -}}
(has(request.subResource) && request.subResource != "")
{{- end -}}

{{/*
Of a LoadBalancer, the opposite of admission.Skip but for a cloud controller's write-back, which only the core can tell.
A status write can change annotations and labels too.
*/}}
{{- define "lbshim.cel.changesWhatIsRead" -}}
{{- $notCCM := printf "!%s" (include "lbshim.cel.isCCM" .) -}}
({{ include "lbshim.cel.changed" . }} ? !{{ include "lbshim.cel.isStatusWrite" . }} || {{ $notCCM }}
{{- "" }} : {{ include "lbshim.cel.all" (list (include "lbshim.cel.relabelled" .) $notCCM) }})
{{- end -}}

{{/* An update adds, changes or removes an lbshim.io annotation. */}}
{{- define "lbshim.cel.ourKeysChanged" -}}
{{- $new := include "lbshim.cel.annotations" "object" -}}
{{- $old := include "lbshim.cel.annotations" "oldObject" -}}
({{ $new }}.exists(k, k.startsWith("lbshim.io/") && (!(k in {{ $old }}) || object.metadata.annotations[k] != oldObject.metadata.annotations[k]))
{{- "" }} || {{ $old }}.exists(k, k.startsWith("lbshim.io/") && !(k in {{ $new }})))
{{- end -}}

{{/*
A request by one of ccmUsers is more than a cloud controller's write-back: it may carry a tenant's settings, as a Gateway
controller's does. A write-back may set loadBalancerIP, as kube-vip does, and an old client drops trafficDistribution.
*/}}
{{- define "lbshim.cel.exceedsWriteBack" -}}
{{- $ways := list
  (include "lbshim.cel.becomesLoadBalancer" .)
  (include "lbshim.cel.ourKeysChanged" .)
  `object.spec.exists(f, !(f in ["loadBalancerIP", "trafficDistribution"]) && (!(f in oldObject.spec) || object.spec[f] != oldObject.spec[f]))`
  `oldObject.spec.exists(f, f != "trafficDistribution" && !(f in object.spec))`
  (printf `("lbshim.io/applied" in %s && oldObject.metadata.annotations["lbshim.io/applied"].contains('"creator":"' + request.userInfo.username + '"'))`
    (include "lbshim.cel.annotations" "oldObject")) -}}
{{- include "lbshim.cel.any" $ways -}}
{{- end -}}

{{/*
An update by a user outside ccmUsers is a cloud controller's write-back: it changes only vendors' annotations, and the
user may write every Service's status but may not create Services. A third check would pass CEL's cost limit.
*/}}
{{- define "lbshim.cel.isUnlistedWriteBack" -}}
{{- $services := `authorizer.group("").resource("services")` -}}
(oldObject != null && object.spec == oldObject.spec && !{{ include "lbshim.cel.ourKeysChanged" . }}
{{- "" }} && {{ $services }}.subresource("status").check("patch").allowed()
{{- "" }} && !{{ $services }}.namespace(request.namespace).check("create").allowed())
{{- end -}}

{{/*
Takes (list $ condition). The request meets the condition, and is one that an outage may hold up: outside
lbshim's namespace, and no cloud controller's write-back. That last test can ask the authorizer, so it comes last.
*/}}
{{- define "lbshim.cel.blocksIf" -}}
{{- $ := first . -}}
{{- $never := list
  (printf "request.namespace == %s" (toJson $.Release.Namespace))
  "(oldObject != null && has(oldObject.metadata.deletionTimestamp))" -}}
!{{ include "lbshim.cel.any" $never }} && {{ last . }}
{{- "" }} && ({{ include "lbshim.cel.isCCM" $ }} ? {{ include "lbshim.cel.exceedsWriteBack" $ }} : !{{ include "lbshim.cel.isUnlistedWriteBack" $ }})
{{- end -}}

{{/*
The Service has or had an intent, or keys that lbshim wrote and a replace would drop.
lbshim.io/ip-mode is not among them: it needs no translation.
*/}}
{{- define "lbshim.cel.hasIntent" -}}
{{- $intents := include "lbshim.facts.intentKeys" . | fromJsonArray -}}
{{ toJson $intents }}.exists(k, k in {{ include "lbshim.cel.annotations" "object" }}) || (oldObject != null && {{ append $intents "lbshim.io/applied" | toJson }}.exists(k, k in {{ include "lbshim.cel.annotations" "oldObject" }}))
{{- end -}}

{{/*
The Service newly names a fixed address, which might be one that a pool has handed out, or is made with a reservation.
The keys are looked up one by one: a regular expression over every annotation passes CEL's cost limit on a Service that has thousands.
*/}}
{{- define "lbshim.cel.namesAddress" -}}
{{- $allocates := false -}}
{{- $reserved := list -}}
{{- range (.Values.config).pools -}}
{{- if .addresses }}{{ $allocates = true }}{{ end -}}
{{- $reserved = concat $reserved (keys (.reserved | default dict) | sortAlpha) -}}
{{- end -}}
{{- if $allocates -}}
{{- $new := include "lbshim.cel.becomesLoadBalancer" . -}}
{{- $old := include "lbshim.cel.annotations" "oldObject" -}}
{{- $keys := include "lbshim.facts.addressKeys" . | fromJsonArray -}}
(has(object.spec.loadBalancerIP) && ({{ $new }} || !has(oldObject.spec.loadBalancerIP) || object.spec.loadBalancerIP != oldObject.spec.loadBalancerIP))
{{- "" }} || {{ toJson $keys }}.exists(k, k in {{ include "lbshim.cel.annotations" "object" }} && ({{ $new }} || !(k in {{ $old }}) || object.metadata.annotations[k] != oldObject.metadata.annotations[k]))
{{- with $reserved }} || ({{ $new }} && has(object.metadata.name) && (request.namespace + "/" + object.metadata.name) in {{ toJson . }}){{ end -}}
{{- else -}}
false
{{- end -}}
{{- end -}}
