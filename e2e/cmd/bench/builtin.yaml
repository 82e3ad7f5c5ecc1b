# What a user would write in place of lbshim for one vendor: set Proxy, default one key and limit it.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: proxy}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [services/status]}
  matchConditions:
    - name: proxy-protocol
      expression: object.metadata.?annotations[?"load-balancer.hetzner.cloud/uses-proxyprotocol"].orValue("") == "true"
  mutations:
    # The list is atomic, which an ApplyConfiguration may not change.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.?status.?loadBalancer.?ingress.orValue([]).transformList(i, entry, has(entry.ip),
          JSONPatch{op: "add", path: "/status/loadBalancer/ingress/" + string(i) + "/ipMode", value: "Proxy"})
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: proxy}
spec: {policyName: proxy}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: default}
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}
  matchConditions:
    - name: load-balancer-without-a-type
      expression: >-
        object.spec.type == "LoadBalancer" && !object.metadata.?annotations[?"load-balancer.hetzner.cloud/type"].hasValue()
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{metadata: Object.metadata{annotations: {"load-balancer.hetzner.cloud/type": "lb11"}}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: default}
spec: {policyName: default}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: limit}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [services]}
  matchConditions:
    - name: load-balancer
      expression: object.spec.type == "LoadBalancer"
  validations:
    - expression: object.metadata.?annotations[?"load-balancer.hetzner.cloud/type"].orValue("lb11") in ["lb11", "lb21"]
      message: load-balancer.hetzner.cloud/type must be lb11 or lb21
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: limit}
spec: {policyName: limit, validationActions: [Deny]}
