package conformance

import (
	"crypto/rand"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/testing/fixture"
)

var set = fixture.Annotated

func unset(keys ...string) fixture.Option {
	return func(svc *corev1.Service) {
		for _, key := range keys {
			delete(svc.Annotations, key)
		}
	}
}

const touchedKey = "example.com/touched"

// touch changes an annotation that means nothing, which makes a controller sync.
func touch(svc *corev1.Service) { set(touchedKey, rand.Text())(svc) }

// ports replaces the Service's ports. The API server keeps the node port of one that stays.
func ports(list ...corev1.ServicePort) fixture.Option {
	return func(svc *corev1.Service) { svc.Spec.Ports = append([]corev1.ServicePort(nil), list...) }
}

func port(protocol corev1.Protocol, number int32) corev1.ServicePort {
	return corev1.ServicePort{Name: fmt.Sprintf("%s-%d", strings.ToLower(string(protocol)), number), Protocol: protocol, Port: number}
}

func tcp(number int32) corev1.ServicePort { return port(corev1.ProtocolTCP, number) }
func udp(number int32) corev1.ServicePort { return port(corev1.ProtocolUDP, number) }

func ofType(kind corev1.ServiceType) fixture.Option {
	return func(svc *corev1.Service) { svc.Spec.Type = kind }
}

func localTraffic(svc *corev1.Service) {
	svc.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
}

func withoutNodePorts(svc *corev1.Service) { svc.Spec.AllocateLoadBalancerNodePorts = new(false) }
