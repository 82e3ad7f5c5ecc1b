package provider

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// sharesValue reports whether a peer has the same value, not empty, in the key.
func sharesValue(s service, peers []service, name string) bool {
	value := s.Annotations[name]
	return value != "" && slices.ContainsFunc(peers, func(peer service) bool { return peer.Annotations[name] == value })
}

// checkSoleUser is for a key that names a load balancer which cannot serve two Services.
func checkSoleUser(s service, peers []service, name string, out *report) {
	if sharesValue(s, peers, name) {
		out.errorf(codeSharedBalancer, name,
			"another Service also names the load balancer %s, "+
				"so each would overwrite the other's ports and deleting either removes it; use another value, or remove the key",
			finding.Quote(s.Annotations[name]))
	}
}

// checkSoleHolder reports an address that serves one load balancer at a time and that a peer has or requests.
func checkSoleHolder(s service, peers []service, field string, requested func(service) string, out *report) {
	address := requested(s)
	if address == "" || s.holdsIP(address) {
		return
	}
	if slices.ContainsFunc(peers, func(peer service) bool { return requested(peer) == address || peer.holdsIP(address) }) {
		out.errorf(CodeAddressInUse, field,
			"another Service has or requests %s, and it can serve only one load balancer; choose another address, "+
				"or free this one first",
			finding.Quote(address))
	}
}

// hasPriorClaim reports whether the peer stands in the way of s having the address: it holds it,
// or it requests it and s does not hold it yet.
func hasPriorClaim(peer, s service, ip string) bool {
	return peer.holdsIP(ip) || ip != "" && peer.specIP() == ip && !s.holdsIP(ip)
}

// commonPort returns a port that both Services listen on.
func commonPort(s, peer service) (int32, bool) {
	for i := range s.Spec.Ports {
		mine := &s.Spec.Ports[i]
		if slices.ContainsFunc(peer.Spec.Ports, func(theirs corev1.ServicePort) bool {
			return theirs.Port == mine.Port && protocolOf(&theirs) == protocolOf(mine)
		}) {
			return mine.Port, true
		}
	}
	return 0, false
}
