package provider

import (
	"slices"

	"github.com/lbshim/lbshim/internal/finding"
)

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
