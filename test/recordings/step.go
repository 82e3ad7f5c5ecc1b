package recordings

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// Step is a Service and its load balancer once the controller was done with a write. A case's steps follow each other.
type Step struct {
	Case string `json:"case"`
	Name string `json:"step"`
	// Denied is set when lbshim refused the write, so that the controller never saw it.
	Denied bool `json:"denied,omitempty"`
	// Failed is set when the controller's last sync failed.
	Failed bool `json:"failed,omitempty"`
	// Gone is set when the Service no longer exists.
	Gone        bool              `json:"gone,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Overwritten holds the values of the write that the controller then replaced.
	Overwritten map[string]string `json:"overwritten,omitempty"`
	Spec        Spec              `json:"spec,omitzero"`
	// Status is the controller's own: lbshim set no ipMode in the run.
	Status Status `json:"status,omitzero"`
	// Cloud is nil when the cloud holds no load balancer for the Service.
	Cloud *Balancer `json:"cloud,omitempty"`
}

// Spec is how a Service differs from a LoadBalancer on TCP ports 80 and 443.
type Spec struct {
	Type           corev1.ServiceType `json:"type,omitempty"`
	Ports          []Port             `json:"ports,omitempty"`
	Local          bool               `json:"local,omitempty"`
	NoNodePorts    bool               `json:"noNodePorts,omitempty"`
	LoadBalancerIP string             `json:"loadBalancerIP,omitempty"`
	SourceRanges   []string           `json:"sourceRanges,omitempty"`
	Families       []corev1.IPFamily  `json:"families,omitempty"`
}

// Port is a Service's port.
type Port struct {
	Name     string          `json:"name"`
	Port     int32           `json:"port"`
	Protocol corev1.Protocol `json:"protocol"`
}

var (
	usualPorts    = []Port{{"tcp-80", 80, corev1.ProtocolTCP}, {"tcp-443", 443, corev1.ProtocolTCP}}
	usualFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
)

// Status is a Service's addresses. One that the cloud chose is replaced by a stand-in.
type Status struct {
	IPs      []string                  `json:"ips,omitempty"`
	Hostname bool                      `json:"hostname,omitempty"`
	IPMode   corev1.LoadBalancerIPMode `json:"ipMode,omitempty"`
}

// Balancer is what the fake cloud holds.
type Balancer struct {
	PassThrough bool `json:"passThrough,omitempty"`
	// NewAddress is set when the Service's previous load balancer had another.
	NewAddress bool       `json:"newAddress,omitempty"`
	Listeners  []Listener `json:"listeners,omitempty"`
}

// Listener is one port of a load balancer. As text it reads "443 proxy=v1 tls http".
type Listener struct {
	Port int32
	UDP  bool
	// Proxy is empty for none.
	Proxy     provider.ProxyVersion
	TLS, HTTP bool
}

func (l Listener) String() string {
	text := strconv.Itoa(int(l.Port))
	if l.UDP {
		text += " udp"
	}
	if l.Proxy != "" {
		text += " proxy=" + string(l.Proxy)
	}
	if l.TLS {
		text += " tls"
	}
	if l.HTTP {
		text += " http"
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (l Listener) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Listener) UnmarshalText(text []byte) error {
	words := strings.Split(string(text), " ")
	port, err := strconv.ParseInt(words[0], 10, 32)
	*l = Listener{Port: int32(port), UDP: slices.Contains(words, "udp"), TLS: slices.Contains(words, "tls"), HTTP: slices.Contains(words, "http")}
	for _, word := range words {
		if version, ok := strings.CutPrefix(word, "proxy="); ok {
			l.Proxy = provider.ProxyVersion(version)
		}
	}
	if err != nil || l.String() != string(text) {
		return fmt.Errorf("%q is not a listener", text)
	}
	return nil
}

// SpecOf keeps what a controller reads of the Service's spec.
func SpecOf(svc *corev1.Service) Spec {
	spec := Spec{
		Local:          svc.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal,
		NoNodePorts:    svc.Spec.Ports[0].NodePort == 0,
		LoadBalancerIP: svc.Spec.LoadBalancerIP,
		SourceRanges:   svc.Spec.LoadBalancerSourceRanges,
	}
	if svc.Spec.Type != corev1.ServiceTypeLoadBalancer {
		spec.Type = svc.Spec.Type
	}
	if !slices.Equal(svc.Spec.IPFamilies, usualFamilies) {
		spec.Families = svc.Spec.IPFamilies
	}
	for _, port := range svc.Spec.Ports {
		spec.Ports = append(spec.Ports, Port{port.Name, port.Port, port.Protocol})
	}
	if slices.Equal(spec.Ports, usualPorts) {
		spec.Ports = nil
	}
	return spec
}

// Service rebuilds the Service as it was stored.
func (s Step) Service() *corev1.Service {
	svc := fixture.New(fixture.Claimed, fixture.At(s.Status.IPMode, s.Status.IPs...))
	svc.Annotations, svc.Spec = s.Annotations, s.Spec.serviceSpec()
	if s.Status.Hostname {
		svc.Status.LoadBalancer.Ingress = append(svc.Status.LoadBalancer.Ingress, corev1.LoadBalancerIngress{Hostname: "lb.example.com"})
	}
	return svc
}

// Written is the Service before the controller replaced any of its annotations.
func (s Step) Written() *corev1.Service {
	svc := s.Service()
	for key, value := range s.Overwritten {
		svc = fixture.With(svc, fixture.Annotated(key, value))
	}
	return svc
}

func (s Spec) serviceSpec() corev1.ServiceSpec {
	spec := corev1.ServiceSpec{
		Type:                          cmp.Or(s.Type, corev1.ServiceTypeLoadBalancer),
		ExternalTrafficPolicy:         corev1.ServiceExternalTrafficPolicyCluster,
		AllocateLoadBalancerNodePorts: new(!s.NoNodePorts),
		LoadBalancerIP:                s.LoadBalancerIP,
		LoadBalancerSourceRanges:      s.SourceRanges,
		IPFamilies:                    orUsual(s.Families, usualFamilies),
	}
	if s.Local {
		spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	}
	if len(s.Families) > 1 {
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	}
	for _, p := range orUsual(s.Ports, usualPorts) {
		port := corev1.ServicePort{Name: p.Name, Port: p.Port, Protocol: p.Protocol, TargetPort: intstr.FromInt32(p.Port)}
		if !s.NoNodePorts {
			// As from the API server, a TCP and a UDP port of one number share a node port.
			port.NodePort = 30000 + p.Port%2768
		}
		spec.Ports = append(spec.Ports, port)
	}
	return spec
}

func orUsual[T any](list, usual []T) []T {
	if len(list) == 0 {
		return usual
	}
	return list
}
