package config

import (
	"iter"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Backward yields the addresses of one family, highest first.
func (a Addresses) Backward(family corev1.IPFamily) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		for _, span := range slices.Backward(a.set.Ranges()) {
			for address := span.To(); FamilyOf(address) == family && span.Contains(address); address = address.Prev() {
				if !yield(address) {
					return
				}
			}
		}
	}
}
