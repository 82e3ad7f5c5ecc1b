package fakecloud

import (
	"net/http"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
)

// MetalLBNamespace is where the controller looks for its pools, and for a pod named MetalLBPod to take for its own.
const (
	MetalLBNamespace = "metallb-system"
	MetalLBPod       = "controller"
)

type metalLB struct{ http.Handler }

// NewMetalLB is a network that routes each address in a Service's status to the nodes. It has no API.
func NewMetalLB() Cloud { return metalLB{http.NotFoundHandler()} }

func (metalLB) Node(name, internalIP string) *corev1.Node { return readyNode(name, "", internalIP) }

func (metalLB) SetOutage(bool) {}

func (metalLB) Command(string) (args, env []string) {
	return []string{
		"--namespace=" + MetalLBNamespace, "--pod-name=" + MetalLBPod,
		"--webhook-mode=disabled", "--port=0", "--health-probe-port=0",
	}, nil
}

// Balancer has the first address of the pool's /24 in place of one that MetalLB picked, which depends on the timing.
func (metalLB) Balancer(svc *corev1.Service) (Balancer, bool) {
	if len(svc.Status.LoadBalancer.Ingress) == 0 {
		return Balancer{}, false
	}
	ip, err := netip.ParseAddr(svc.Status.LoadBalancer.Ingress[0].IP)
	if !Reserved.Contains(ip) {
		ip = netip.PrefixFrom(ip, 24).Masked().Addr()
	}
	var listeners []Listener
	for _, port := range svc.Spec.Ports {
		listeners = append(listeners, Listener{Port: port.Port, UDP: port.Protocol == corev1.ProtocolUDP})
	}
	return Balancer{IP: ip, PassThrough: true, Listeners: sortedListeners(listeners)}, err == nil
}
