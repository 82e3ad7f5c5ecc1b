package cloud

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The vendor keys that the cloud obeys. It reads them with its own code, so that a mistake in
// lbshim's reading shows up as broken traffic.
const (
	// ScalewayProxyV2 is "true", "*" or a list of ports.
	ScalewayProxyV2 = "service.beta.kubernetes.io/scw-loadbalancer-proxy-protocol-v2"
	// ScalewayCertificates ends TLS on every port.
	ScalewayCertificates = "service.beta.kubernetes.io/scw-loadbalancer-certificate-ids"
	// ScalewayIPMode is copied to the status.
	ScalewayIPMode = "service.beta.kubernetes.io/scw-loadbalancer-ip-mode"
	// DigitalOceanType makes the balancer pass-through when it is REGIONAL_NETWORK.
	DigitalOceanType = "service.beta.kubernetes.io/do-loadbalancer-type"
	// DigitalOceanProxy is "true" for every port. A pass-through balancer ignores it.
	DigitalOceanProxy = "service.beta.kubernetes.io/do-loadbalancer-enable-proxy-protocol"
	// CloudDirectorTLSPorts lists the ports that end TLS.
	CloudDirectorTLSPorts = "service.beta.kubernetes.io/vcloud-avi-ssl-ports"
)

// Balancer is one Service's load balancer.
type Balancer struct {
	IP netip.Addr
	// PassThrough balancers route packets to the node with IP still as their destination.
	PassThrough bool
	Listeners   []Listener
	// SourceRanges are the clients that may connect. Empty means all.
	SourceRanges []string
}

// Listener is one port of a balancer that proxies.
type Listener struct {
	Port, NodePort int32
	// ProxyVersion is that of the PROXY protocol, or 0 for none.
	ProxyVersion int
	EndsTLS      bool
}

func read(svc *corev1.Service, ip netip.Addr) Balancer {
	keys := svc.Annotations
	if keys[DigitalOceanType] == "REGIONAL_NETWORK" {
		return Balancer{IP: ip, PassThrough: true}
	}
	b := Balancer{IP: ip, SourceRanges: svc.Spec.LoadBalancerSourceRanges}
	for _, port := range svc.Spec.Ports {
		listener := Listener{
			Port:     port.Port,
			NodePort: port.NodePort,
			EndsTLS:  keys[ScalewayCertificates] != "" || selects(keys[CloudDirectorTLSPorts], port.Port),
		}
		switch {
		case selects(keys[ScalewayProxyV2], port.Port):
			listener.ProxyVersion = 2
		case keys[DigitalOceanProxy] == "true":
			listener.ProxyVersion = 1
		}
		b.Listeners = append(b.Listeners, listener)
	}
	return b
}

func selects(value string, port int32) bool {
	return value == "true" || value == "*" || slices.Contains(strings.Split(value, ","), strconv.Itoa(int(port)))
}

// Equal reports whether both would carry traffic in the same way.
func (b Balancer) Equal(other Balancer) bool {
	return b.IP == other.IP && b.PassThrough == other.PassThrough && slices.Equal(b.Listeners, other.Listeners) &&
		slices.Equal(b.SourceRanges, other.SourceRanges)
}

func (b Balancer) changesBytes() bool {
	return slices.ContainsFunc(b.Listeners, func(l Listener) bool { return l.ProxyVersion != 0 || l.EndsTLS })
}
