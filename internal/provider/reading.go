package provider

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Path is how packets get from the load balancer to a node.
type Path uint8

const (
	// PathUnknown means that the Service and the config do not show the kind of load balancer.
	PathUnknown Path = iota
	// PathPassThrough delivers packets still addressed to the load balancer's IP, so ipMode Proxy is an outage.
	PathPassThrough
	// PathProxying connects to node ports.
	PathProxying
)

// ProxyVersion is a setting of the PROXY protocol.
type ProxyVersion string

// The PROXY protocol settings. ProxyOn is on, in the version that the provider chooses.
const (
	ProxyNone ProxyVersion = "none"
	ProxyV1   ProxyVersion = "v1"
	ProxyV2   ProxyVersion = "v2"
	ProxyOn   ProxyVersion = "true"
)

// Port is what the load balancer does on one Service port.
type Port struct {
	// Index is the port's place in spec.ports.
	Index int
	// Proxy is never empty.
	Proxy ProxyVersion
	// TLS is set when the load balancer terminates TLS.
	TLS bool
	// HTTP is set when the load balancer parses HTTP.
	HTTP bool

	// reencrypts is set when the load balancer opens its own TLS connection to the backend.
	reencrypts bool
}

// Reading is the load balancer that a provider's controller builds for a Service.
type Reading struct {
	Path Path
	// PathAssumed is set when Path is the controller's default, and the Service could state another.
	PathAssumed bool
	// PathEditable is set when an edit of the Service can change Path, which converts no live load balancer.
	PathEditable bool
	// ProxyOnRequest is set for a PathProxying load balancer that pods lose nothing by skipping, so that no trigger applies.
	ProxyOnRequest bool
	// Unsure says what setting would settle PathUnknown, or why the provider is left alone.
	Unsure string
	// Ports holds the ports that the controller serves.
	Ports []Port

	// ClearsProxy is set when a successful sync of this Service is known to turn off a PROXY protocol that it no
	// longer asks for. ClearsListeners says the same of TLS and HTTP. Unless they are set, the setting lingers.
	ClearsProxy, ClearsListeners bool

	// AskedIPMode is the value of the vendor's own ipMode annotation, when it is set and this version reads it.
	AskedIPMode corev1.LoadBalancerIPMode
	// NativeProxy is set when this version of the controller writes ipMode Proxy for the Service by itself.
	NativeProxy bool
	// HostnameOnly is set when the status will hold no IP.
	HostnameOnly bool
	// NeverIP is set when that is so whatever the Service says. Unsure then explains it.
	NeverIP bool

	// RefusesOwnBackends is set when a backend may be unable to call the load balancer, so Proxy needs a trigger on a port.
	RefusesOwnBackends bool

	// PreservesClientIP is set when the backend can learn the client's address, by any means.
	PreservesClientIP bool
	// Pool is the provider's own pool that the Service selects; empty when unset, empty or unreadable.
	Pool string
	// Addresses are the fixed addresses that the Service requests.
	Addresses []netip.Addr
	// AddressFields are the keys and fields that request a fixed address, also by ID, by name or unreadably.
	AddressFields []string
	// AdoptionKeys are the keys that are set and can attach the Service to an existing load balancer.
	AdoptionKeys []string

	cause cause
	// specIPOutranked is set when a key takes the place of spec.loadBalancerIP, or repeats it.
	specIPOutranked bool
}

// cause names the keys or fields behind a Reading, so that the hazards that all vendors share can point at them.
type cause struct {
	proxy, tls, http string
	// hostname is the key that hides the IP. It is empty when the controller does so unasked.
	hostname string
	// privateAddress is the key that would keep a private address out of a status that also has a public one.
	privateAddress string
	// udpProxyFails is set when the PROXY protocol on a UDP port is an error that the vendor's own check reports.
	udpProxyFails bool
	// toNodePorts is set for a pass-through load balancer that does not need its IP on the nodes.
	toNodePorts bool
	// toPods is set for a proxying load balancer that needs no node ports.
	toPods bool
	// rangesUnused says why this kind of load balancer, unlike the vendor's others, ignores the source ranges.
	rangesUnused string
	// skipped is set when the controller leaves the Service alone, so that no finding is more than a note.
	skipped bool
}

// OneRequest reports whether fixed addresses are requested in one place, or in one for each family.
func (r Reading) OneRequest() bool {
	return len(r.AddressFields) == 1 ||
		len(r.AddressFields) == 2 && len(r.Addresses) == 2 && r.Addresses[0].Is4() != r.Addresses[1].Is4()
}

// AnyProxy reports whether some port gets a PROXY header.
func (r Reading) AnyProxy() bool { return slices.ContainsFunc(r.Ports, Port.hasProxy) }

// AnyTLS reports whether the load balancer terminates TLS on some port.
func (r Reading) AnyTLS() bool {
	return slices.ContainsFunc(r.Ports, func(p Port) bool { return p.TLS })
}

// AnyHTTP reports whether the load balancer parses HTTP on some port.
func (r Reading) AnyHTTP() bool {
	return slices.ContainsFunc(r.Ports, func(p Port) bool { return p.HTTP })
}

// L4 reports whether the load balancer neither terminates TLS nor parses HTTP.
func (r Reading) L4() bool { return !r.AnyTLS() && !r.AnyHTTP() }

func (p Port) hasProxy() bool { return p.Proxy != ProxyNone }

// carriesClientIP reports whether every port passes the client's address on, in a PROXY or an HTTP header.
func (r Reading) carriesClientIP() bool {
	return len(r.Ports) > 0 && !slices.ContainsFunc(r.Ports, func(p Port) bool { return !p.hasProxy() && !p.HTTP })
}

// proxyIf returns version when on, and ProxyNone otherwise.
func proxyIf(on bool, version ProxyVersion) ProxyVersion {
	if on {
		return version
	}
	return ProxyNone
}
