// Package fakecloud fakes the vendors' cloud APIs, on their own SDK types, for their real controllers to call.
// A fake never reads a Service's annotations: what it holds is what the controller asked it to build.
package fakecloud

import (
	"net/http"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
)

// Range is where the fakes find a load balancer's address. None gives one out twice.
var Range = netip.MustParsePrefix("198.18.0.0/16")

// Cloud is one vendor's API. It outlives restarts and upgrades of the controller, and is safe for concurrent use.
type Cloud interface {
	http.Handler
	// Node is a node that the controller accepts as one of this cloud's servers.
	Node(name, internalIP string) *corev1.Node
	// Command is how the controller is told to use the API at this base URL, and to call nothing else.
	Command(url string) (args, env []string)
	// Balancer is what the cloud runs for the Service, found as the controller names it.
	Balancer(svc *corev1.Service) (Balancer, bool)
	// SetOutage makes the API refuse every change while it is on.
	SetOutage(on bool)
}

// Balancer is what a load balancer does to traffic.
type Balancer struct {
	IP netip.Addr `json:"-"`
	// PassThrough balancers deliver packets that still have IP as their destination.
	PassThrough bool `json:"passThrough,omitempty"`
	// Listeners are sorted by port.
	Listeners []Listener `json:"listeners"`
}

// Proxy is a version of the PROXY protocol, or empty for none.
type Proxy string

// ProxyOn is for a cloud whose API does not name the version.
const (
	ProxyV1 Proxy = "v1"
	ProxyV2 Proxy = "v2"
	ProxyOn Proxy = "true"
)

// Listener is one port of a load balancer.
type Listener struct {
	Port int32 `json:"port"`
	// TargetPort is the port on the nodes.
	TargetPort int32 `json:"-"`
	UDP        bool  `json:"udp,omitempty"`
	Proxy      Proxy `json:"proxy,omitempty"`
	// TLS is set when the load balancer ends TLS, and HTTP when it parses HTTP.
	TLS  bool `json:"tls,omitempty"`
	HTTP bool `json:"http,omitempty"`
}

// ChangesBytes reports whether a pod that skipped the load balancer would send the backend what it does not expect.
func (b Balancer) ChangesBytes() bool {
	for _, listener := range b.Listeners {
		if listener.Proxy != "" || listener.TLS {
			return !b.PassThrough
		}
	}
	return false
}
