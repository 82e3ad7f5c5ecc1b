- reason: Only the cloud knows which certificates, zones and types exist.
  steps:
    - "certificate-ids / set no such thing!: sync"
    - "certificate-ids=no such thing! / create: sync"
    - "zone=no such thing! / create: sync"
    - "type / set no such thing!: sync"
    - "type=no such thing! / create: sync"
- reason: >-
    The controller sends a backend with port 0. The fake refuses it, and the real API was not tried,
    so no-node-port is a warning.
  steps:
    - "no node ports / create: sync"
    - "no node ports / restart: sync"
- reason: The failed step before had deleted the load balancer. lbshim calls that one disruptive.
  steps:
    - "ip-ids / set empty: address"
- reason: The key is read only when a load balancer is built. lbshim still calls it an error, as the next one then fails.
  version: v0.36.2
  steps:
    - "flexible-ip-types / set ipv6: sync"
- reason: >-
    Before v0.35.3 the controller gives every port a TCP frontend. No client of a UDP or SCTP port can use it,
    so lbshim reads the port as not served, and warns.
  version: v0.32.0
  steps:
    - "UDP / create: listeners"
    - "UDP / restart: listeners"
    - "SCTP / create: listeners"
    - "SCTP / restart: listeners"
