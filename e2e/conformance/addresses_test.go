package conformance

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// reserved is an address that a Service may ask for. Cases run side by side, so each needs a number of its own.
func reserved(n byte) string {
	ip := fakecloud.Reserved.Addr().As4()
	ip[3] = n
	return netip.AddrFrom4(ip).String()
}

func loadBalancerIP(ip string) fixture.Option {
	return func(svc *corev1.Service) { svc.Spec.LoadBalancerIP = ip }
}

// noBadValue is for a key that takes any text, where two cases with one value would get in each other's way.
var noBadValue = []string{}
