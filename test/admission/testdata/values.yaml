replicaCount: 1
config:
  provider: scaleway
  classes:
    example.com/digitalocean: digitalocean
    example.com/linode: linode
    example.com/hetzner: hetzner
    example.com/metallb: metallb
    example.com/vcd: vcd
  policy:
    exempt:
      users: [platform]
    gatewayControllerNamespaces: ["gateways-*"]
    exceptions:
      - {services: ["sized-*/legacy"], rules: [sized], until: 2999-01-01, reason: moving}
      - {services: ["sized-*/ended"], rules: [sized], until: 2001-01-01, reason: moved}
    rules:
      - name: sized
        namespaces: ["sized-*"]
        mode: enforce
        message: Ask the platform team
        defaults: {annotations: {metallb.io/address-pool: office, example.com/size: small}}
        allow: {annotations: {metallb.io/address-pool: [office], example.com/size: [small, medium]}}
        requireAnnotations: [example.com/owner]
        findings: {type-change: enforce, foreign-key: ignore}
      - name: edge
        namespaces: ["sized-*"]
        serviceSelector: {matchLabels: {tier: edge}}
        mode: enforce
        requireAnnotations: [example.com/reviewed]
      - name: defaults
        namespaces: ["defaults-*"]
        defaults: {proxyProtocol: true, preserveClientIP: true, ipPool: private}
      - name: plain
        namespaceSelector: {matchLabels: {policy: plain}}
        mode: enforce
        allow: {proxyProtocol: [none], l4Mode: [true], ipMode: [Proxy]}
        forbidAnnotations: ["example.com/billing-*", "metallb.io/*"]
      - name: private
        namespaces: ["private-*"]
        mode: enforce
        defaults: {ipPool: private}
        allow: {ipPool: [private, inner]}
      - name: limited
        namespaces: ["limited-*"]
        mode: enforce
        allow: {l4Mode: [true]}
      - name: trial
        namespaces: ["trial-*"]
        mode: audit
        allow: {proxyProtocol: [none]}
  pools:
    - {name: private, addresses: [192.0.2.0/24]}
    - {name: public, addresses: [198.51.100.0/24]}
    - {name: dual, addresses: [203.0.113.128/25, "2001:db8::/120"]}
