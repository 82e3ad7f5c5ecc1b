{{- $version := include "lbshim.holdPolicyVersion" . }}
{{- if $version }}
# Carries lbshim's last decision through a cloud controller's write while no replica answers.
# It runs before the webhook, which therefore has the last word whenever it is up.
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  {{- include "lbshim.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  # The API server's defaults are written out, or Argo CD sees a difference.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [services/status]
        scope: "*"
  # One condition and one patch: the API server evaluates every condition, and encodes the Service anew for every patch.
  # A change of type empties the stored list of entries, and a class can change only with the type.
  matchConditions:
    - name: undoes-a-held-proxy
      expression: >-
        object.?status.?conditions.orValue([]).exists(c, c.?type.orValue("") == "lbshim.io/IPModeManaged" && c.?status.orValue("") == "True") &&
        object.?status.?loadBalancer.?ingress.orValue([]).exists(entry, entry.?ip.orValue("") != "" && entry.?ipMode.orValue("") != "Proxy") &&
        oldObject.?status.?loadBalancer.?ingress.orValue([]).exists(entry, entry.?ipMode.orValue("") == "Proxy") &&
        !(oldObject.metadata.?annotations[?"lbshim.io/ip-mode"].orValue("") in ["ignore", "VIP"]) &&
        request.userInfo.username != {{ include "lbshim.username" . | toJson }}
  mutations:
    # The webhook never sees the controller's VIP behind this policy, so it is told of one when it waits for that.
    # The API server rejects the whole write if an entry without an ip has an ipMode.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.?status.?conditions.orValue([]).transformList(i, c,
          c.?type.orValue("") == "lbshim.io/Evidence" && c.?reason.orValue("") == "AwaitingSync",
          JSONPatch{op: "add", path: "/status/conditions/" + string(i) + "/reason", value: "ControllerWroteVIP"}) +
          object.?status.?loadBalancer.?ingress.orValue([]).transformList(i, entry,
          entry.?ip.orValue("") != "" && entry.?ipMode.orValue("") != "Proxy",
          JSONPatch{op: "add", path: "/status/loadBalancer/ingress/" + string(i) + "/ipMode", value: "Proxy"})
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  {{- include "lbshim.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "lbshim.fullname" . }}
{{- end }}
