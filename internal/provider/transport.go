package provider

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// carries reports whether some port has the protocol.
func (s service) carries(protocol corev1.Protocol) bool {
	return slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return protocolOf(&port) == protocol })
}

// onlyTCP reports whether a setting that makes every port TCP or HTTP is safe.
func (s service) onlyTCP() bool {
	return !s.carries(corev1.ProtocolUDP) && !s.carries(corev1.ProtocolSCTP)
}

// checkTransport reports a port that a key makes the load balancer forward over another protocol than its own.
func checkTransport(port *corev1.ServicePort, forwarded corev1.Protocol, field, fix string, out *report) {
	if own := protocolOf(port); own != forwarded {
		out.errorf(codeUnsupportedPort, field, "%s port %d is forwarded as %s, so its clients get no answer; %s",
			finding.Plain(string(own)), port.Port, forwarded, fix)
	}
}

// refusePorts reports each port of a protocol that makes the controller fail.
func refusePorts(s service, protocol corev1.Protocol, fix string, out *report) {
	for i := range s.Spec.Ports {
		if port := &s.Spec.Ports[i]; protocolOf(port) == protocol {
			out.errorf(codeUnsupportedPort, portField(i, "protocol"),
				"the controller fails on %s port %d, and the load balancer is not created or updated; %s",
				protocol, port.Port, fix)
		}
	}
}

// versionInUse settles ProxyOn: the version that is already on stays, as the backend expects it.
func versionInUse(asked ProxyVersion, r Reading, otherwise ProxyVersion) ProxyVersion {
	if asked != ProxyOn {
		return asked
	}
	for _, port := range r.Ports {
		if port.Proxy == ProxyV1 || port.Proxy == ProxyV2 {
			return port.Proxy
		}
	}
	return otherwise
}
