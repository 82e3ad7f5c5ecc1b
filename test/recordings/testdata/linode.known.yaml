- reason: >-
    The controller sends backends with port 0. The fake refuses them, and the real API was not tried,
    so no-node-port is a warning.
  steps:
    - "no node ports / create: sync"
    - "no node ports / restart: sync"
- reason: The controller passes the address on unchecked. The fake refuses it, and the real API was not tried.
  steps:
    - "reserved-ipv4=no such thing! / create: sync"
    - "reserved-ipv4= / create: sync"
- reason: The sync succeeds, and builds a port of the wrong protocol. That is the error which lbshim reports.
  steps:
    - "TCP for a UDP port / create: sync"
    - "TCP for a UDP port / restart: sync"
    - "default-protocol / set udp: sync"
- reason: The controller leaves a preserved NodeBalancer, which is what that key is for.
  steps:
    - "preserved / delete: leftover"
