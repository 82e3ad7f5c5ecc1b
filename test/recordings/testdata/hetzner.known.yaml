- reason: Only the cloud knows which certificates, locations and types exist, and which reverse names it takes.
  steps:
    - "http-certificates / set missing: sync"
    - "http-certificates=missing / create: sync"
    - "location=no such thing! / create: sync"
    - "network-zone=no such thing! / create: sync"
    - "type / set no such thing!: sync"
    - "type=no such thing! / create: sync"
    - "ipv4-rdns / set no such thing!: sync"
    - "ipv4-rdns=no such thing! / create: sync"
    - "ipv6-rdns / set no such thing!: sync"
    - "ipv6-rdns=no such thing! / create: sync"
- reason: An empty location is right when the controller's environment names a network zone, which lbshim cannot see.
  steps:
    - "location= / create: sync"
    - "network-zone= / create: sync"
- reason: >-
    The controller sends a service with destination port 0. The fake refuses it, and the real API was not tried,
    so no-node-port is a warning.
  steps:
    - "no node ports / create: sync"
    - "no node ports / restart: sync"
- reason: The live load balancer keeps what it has. lbshim still calls it an error, as the next one cannot be built.
  steps:
    - "http-certificates / remove: sync"
    - "name / set empty: sync"
- reason: The range is read only when a load balancer is attached. lbshim still calls it an error, as that then fails.
  version: v1.35.0
  steps:
    - "private-subnet-ip-range / set no such thing!: sync"
    - "private-subnet-ip-range / set empty: sync"
- reason: The private address is the one that is lost, and the recording follows the public one.
  version: v1.35.0
  steps:
    - "private-ipv4 / set 10.0.1.8: address"
- reason: >-
    Before v1.22.0 the controller gives every port a TCP listener. No client of a UDP or SCTP port can use it,
    so lbshim reads the port as not served, and warns.
  version: v1.20.0
  steps:
    - "UDP / create: listeners"
    - "UDP / restart: listeners"
    - "SCTP / create: listeners"
    - "SCTP / restart: listeners"
    - "PROXY with UDP / create: listeners"
    - "PROXY with UDP / restart: listeners"
