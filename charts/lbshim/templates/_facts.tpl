{{/* JSON lists, generated from the Go tables. To regenerate: go test ./charts -run IsCurrent -regenerate */}}

{{- define "lbshim.facts.intentKeys" -}}
[
  "lbshim.io/proxy-protocol",
  "lbshim.io/l4-mode",
  "lbshim.io/preserve-client-ip",
  "lbshim.io/ip-pool"
]
{{- end -}}

{{- define "lbshim.facts.addressKeys" -}}
[
  "ako.vmware.com/load-balancer-ip",
  "io.cilium/lb-ipam-ips",
  "k8s.cloudscale.ch/loadbalancer-floating-ips",
  "k8s.cloudscale.ch/loadbalancer-vip-addresses",
  "kube-vip.io/loadbalancerIPs",
  "kubernetes.civo.com/ipv4-address",
  "lbipam.cilium.io/ips",
  "load-balancer.hetzner.cloud/private-ipv4",
  "metallb.io/loadBalancerIPs",
  "metallb.universe.tf/loadBalancerIPs",
  "networking.gke.io/load-balancer-ip-addresses",
  "oci-network-load-balancer.oraclecloud.com/assigned-ipv6",
  "oci-network-load-balancer.oraclecloud.com/assigned-private-ipv4",
  "oci.oraclecloud.com/reserved-ips",
  "oci.oraclecloud.com/reserved-private-ips",
  "service.beta.kubernetes.io/aws-load-balancer-eip-allocations",
  "service.beta.kubernetes.io/aws-load-balancer-ipv6-addresses",
  "service.beta.kubernetes.io/aws-load-balancer-private-ipv4-addresses",
  "service.beta.kubernetes.io/azure-load-balancer-ipv4",
  "service.beta.kubernetes.io/azure-load-balancer-ipv6",
  "service.beta.kubernetes.io/azure-pip-name",
  "service.beta.kubernetes.io/azure-pip-name-ipv6",
  "service.beta.kubernetes.io/do-loadbalancer-ip",
  "service.beta.kubernetes.io/linode-loadbalancer-reserved-ipv4",
  "service.beta.kubernetes.io/scw-loadbalancer-ip-ids",
  "service.beta.kubernetes.io/scw-loadbalancer-private-ip-ids"
]
{{- end -}}

{{- define "lbshim.facts.gatewayLabels" -}}
[
  "gateway.envoyproxy.io/owning-gateway-namespace"
]
{{- end -}}

{{- define "lbshim.facts.ccmUsers" -}}
[
  "system:serviceaccount:kube-system:*",
  "system:cloud-controller-manager"
]
{{- end -}}

{{- define "lbshim.facts.when" -}}
[
  "ProxyProtocol",
  "TLSTermination"
]
{{- end -}}
