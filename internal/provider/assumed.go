package provider

import (
	"net/netip"
	"slices"

	"github.com/lbshim/lbshim/internal/finding"
)

// addressUnknown is true of a manifest that stands for a live Service and requests no fixed address.
func (s service) addressUnknown() bool {
	return len(slices.DeleteFunc(s.heldAddresses(), netip.Addr.IsUnspecified)) == 0
}

// mayMove reports a request for an address, where the present one is unknown.
func (r *report) mayMove(field, request string) {
	r.warnf(codeRiskyChange, field, "the Service loses its address unless %s names the present one; make sure that it does",
		finding.Quote(request))
}
