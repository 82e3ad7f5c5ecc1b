- reason: Only the account knows which certificates exist.
  steps:
    - "certificate-id / set no such thing!: sync"
    - "certificate-id=no such thing! / create: sync"
    - "certificate-name / set missing: sync"
    - "certificate-name=missing / create: sync"
- reason: The controller leaves a disowned load balancer alone, which is what that key is for.
  steps:
    - "disowned / delete: leftover"
- reason: >-
    With no ID the controller looks for a load balancer by name. It finds the one that the step before left behind,
    which the Service does not show.
  steps:
    - "kubernetes.digitalocean.com/load-balancer-id / set empty: address"
- reason: >-
    The controller sends a rule with no target port. The fake refuses it, and the real API was not tried,
    so no-node-port is a warning.
  steps:
    - "regional without node ports / create: sync"
    - "regional without node ports / restart: sync"
- reason: >-
    With protocol http3 the controller sends an HTTP/3 rule and never adds the certificate. The fake refuses it,
    and the real API was not tried.
  steps:
    - "HTTP/3 without a certificate / create: sync"
    - "HTTP/3 without a certificate / restart: sync"
    - "protocol / set http3: sync"
