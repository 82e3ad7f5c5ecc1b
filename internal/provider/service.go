package provider

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Fields of a Service that findings and KeysFor name.
const (
	FieldLoadBalancerIP = "spec.loadBalancerIP"
	FieldTrafficPolicy  = "spec.externalTrafficPolicy"
	fieldSourceRanges   = "spec.loadBalancerSourceRanges"
)

// service is a Service as one version of one controller sees it.
type service struct {
	*corev1.Service
	provider *Provider
}

// lookup returns a key's value, or else the one in providerDefaults. A key that this version does not read is unset.
func (s service) lookup(name string) (string, bool) {
	if s.provider.tooNew[name] {
		return "", false
	}
	if value, ok := s.Annotations[name]; ok {
		return value, true
	}
	value, ok := s.provider.defaults[name]
	return value, ok
}

func (s service) get(name string) string {
	value, _ := s.lookup(name)
	return value
}

// has reports whether the key is set, even to nothing.
func (s service) has(name string) bool {
	_, ok := s.lookup(name)
	return ok
}

// isTrue reads a key with strconv.ParseBool, and takes a bad value for false.
func (s service) isTrue(name string) bool {
	value := s.get(name)
	if value == "" {
		return false
	}
	on, _ := strconv.ParseBool(value)
	return on
}

func (s service) atLeast(version string) bool { return s.provider.atLeast(version) }

// class is empty for a Service without one.
func (s service) class() string { return ptr.Deref(s.Spec.LoadBalancerClass, "") }

// live reports whether the load balancer exists.
func (s service) live() bool { return len(s.Status.LoadBalancer.Ingress) > 0 }

// local reports whether nodes keep the source address of the packets that they get.
func (s service) local() bool {
	return s.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

// familyPolicy fills in the API server's default, which a manifest lacks.
func (s service) familyPolicy() corev1.IPFamilyPolicy {
	return ptr.Deref(s.Spec.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack)
}

// lacksNodePort is false for a manifest that leaves the node port to the API server.
func (s service) lacksNodePort(port *corev1.ServicePort) bool {
	return port.NodePort == 0 && !ptr.Deref(s.Spec.AllocateLoadBalancerNodePorts, true)
}

// isIPv6Only is false for a manifest that leaves its family to the cluster.
func (s service) isIPv6Only() bool {
	return s.familyPolicy() == corev1.IPFamilyPolicySingleStack && slices.Contains(s.Spec.IPFamilies, corev1.IPv6Protocol)
}

// built reports whether a load balancer exists or is named, so that its kind can no longer be chosen.
func (s service) built() bool {
	return s.live() || slices.ContainsFunc(s.provider.adoptionKeys, func(name string) bool {
		return s.Annotations[name] != "" && s.provider.WritesBack(name)
	})
}

// specIP returns spec.loadBalancerIP if the controller reads it.
func (s service) specIP() string {
	if !s.provider.readsSpecIP() {
		return ""
	}
	return s.Spec.LoadBalancerIP
}

// holdsIP reports whether the status shows the address.
func (s service) holdsIP(ip string) bool {
	isAt := func(entry corev1.LoadBalancerIngress) bool { return entry.IP == ip }
	return ip != "" && slices.ContainsFunc(s.Status.LoadBalancer.Ingress, isAt)
}

// StatusIPs returns the addresses in the status.
func StatusIPs(svc *corev1.Service) []string {
	var ips []string
	for _, entry := range svc.Status.LoadBalancer.Ingress {
		if entry.IP != "" {
			ips = append(ips, entry.IP)
		}
	}
	return ips
}

// readPorts builds Reading.Ports from what the load balancer does on each port, and whether it serves it at all.
// It fills in Index, and Proxy if that is left empty.
func (s service) readPorts(read func(port *corev1.ServicePort) (Port, bool)) []Port {
	ports := make([]Port, 0, len(s.Spec.Ports))
	for i := range s.Spec.Ports {
		if port, served := read(&s.Spec.Ports[i]); served {
			port.Index, port.Proxy = i, cmp.Or(port.Proxy, ProxyNone)
			ports = append(ports, port)
		}
	}
	return ports
}

// plainPort is the readPorts argument for a load balancer that forwards every port untouched.
func plainPort(*corev1.ServicePort) (Port, bool) { return Port{}, true }

// protocolOf fills in the API server's default, which a manifest lacks.
func protocolOf(port *corev1.ServicePort) corev1.Protocol {
	return cmp.Or(port.Protocol, corev1.ProtocolTCP)
}

func isTCP(port *corev1.ServicePort) bool { return protocolOf(port) == corev1.ProtocolTCP }

// portField is the path of a field of one port.
func portField(index int, field string) string { return fmt.Sprintf("spec.ports[%d].%s", index, field) }

// changed reports whether the controller sees another value for the key than before.
func changed(old, s service, name string) bool { return old.get(name) != s.get(name) }
