# One policy for every cluster of a fleet: only provider differs. A rule skips the keys of other providers.
apiVersion: lbshim.io/v1
kind: Config
provider: hetzner
policy:
  exempt:
    groups: [platform-admins]
  gatewayControllerNamespaces: [envoy-gateway-system]
  # No edit deletes a load balancer or its address by accident, whoever makes it.
  findings:
    disruptive-change: enforce
    type-change: enforce
  exceptions:
    - services: [team-billing/legacy]
      rules: [tenants]
      until: 2030-06-30
      reason: moving to the shared ingress
  rules:
    # Tenants get small, plain TCP load balancers, and say who pays.
    - name: tenants
      namespaces: ["team-*"]
      mode: enforce
      message: "Ask the platform team: https://example.com/load-balancers"
      requireAnnotations: [example.com/cost-center]
      defaults:
        annotations:
          load-balancer.hetzner.cloud/type: lb11
          service.beta.kubernetes.io/do-loadbalancer-size-unit: "1"
          service.beta.kubernetes.io/linode-loadbalancer-nodebalancer-type: common
          service.beta.kubernetes.io/oci-load-balancer-shape: 10Mbps
          service.beta.kubernetes.io/scw-loadbalancer-type: LB-S
          service.beta.kubernetes.io/vultr-loadbalancer-node-count: "1"
      allow:
        l4Mode: [true]
        annotations:
          example.com/cost-center: ["cc-????"]
          load-balancer.hetzner.cloud/type: [lb11, lb21]
          service.beta.kubernetes.io/do-loadbalancer-size-unit: ["1", "2"]
          service.beta.kubernetes.io/linode-loadbalancer-nodebalancer-type: [common]
          service.beta.kubernetes.io/oci-load-balancer-shape: [10Mbps, 100Mbps]
          service.beta.kubernetes.io/scw-loadbalancer-type: [LB-S, LB-GP-M]
          service.beta.kubernetes.io/vultr-loadbalancer-node-count: ["1", "3"]
    # What is meant to face the internet should see its clients' addresses. This rule is on trial.
    - name: edge
      serviceSelector:
        matchLabels: {example.com/tier: edge}
      mode: warn
      allow: {preserveClientIP: [true]}
