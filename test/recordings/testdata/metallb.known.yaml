- reason: lbshim does not read the IPAddressPools, so it knows neither their names nor their addresses.
  steps:
    - "an address outside its pool / create: sync"
    - "an address outside its pool / restart: sync"
    - "address-pool=no such thing! / create: sync"
    - "metallb.universe.tf/address-pool=no such thing! / create: sync"
- reason: The failed step before had lost the address. lbshim calls that one disruptive.
  steps:
    - "loadBalancerIPs / set empty: address"
    - "metallb.universe.tf/loadBalancerIPs / set empty: address"
