package config

import (
	"iter"
	"math/big"
	"net/netip"
	"slices"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/provider"
)

// Addresses is an immutable set of IPv4 and IPv6 addresses. The zero value is empty.
type Addresses struct {
	set netipx.IPSet
}

// Contains reports whether the address is in the set.
func (a Addresses) Contains(address netip.Addr) bool { return a.set.Contains(address) }

// Overlaps reports whether the two sets share an address.
func (a Addresses) Overlaps(b Addresses) bool { return a.set.Overlaps(&b.set) }

// Size counts the addresses. An IPv6 /64 is already too many for a uint64.
func (a Addresses) Size() *big.Int {
	size := new(big.Int)
	for _, span := range a.set.Ranges() {
		size.Add(size, new(big.Int).SetBytes(span.To().AsSlice()))
		size.Sub(size, new(big.Int).SetBytes(span.From().AsSlice()))
		size.Add(size, big.NewInt(1))
	}
	return size
}

// Has reports whether the set holds any address of the family.
func (a Addresses) Has(family corev1.IPFamily) bool {
	return slices.ContainsFunc(a.Firsts(), func(first netip.Addr) bool { return provider.FamilyOf(first) == family })
}

// Firsts returns the lowest address of each family that the set has, IPv4 first.
func (a Addresses) Firsts() (firsts []netip.Addr) {
	for _, span := range a.set.Ranges() {
		firsts = append(firsts, span.From())
	}
	return slices.CompactFunc(firsts, func(x, y netip.Addr) bool { return x.Is4() == y.Is4() })
}

// All yields the addresses of one family, lowest first.
func (a Addresses) All(family corev1.IPFamily) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		for _, span := range a.set.Ranges() {
			if provider.FamilyOf(span.From()) != family {
				continue
			}
			for address := span.From(); span.Contains(address); address = address.Next() {
				if !yield(address) {
					return
				}
			}
		}
	}
}

// Backward yields the addresses of one family, highest first.
func (a Addresses) Backward(family corev1.IPFamily) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		for _, span := range slices.Backward(a.set.Ranges()) {
			for address := span.To(); provider.FamilyOf(address) == family && span.Contains(address); address = address.Prev() {
				if !yield(address) {
					return
				}
			}
		}
	}
}
