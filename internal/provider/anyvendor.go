package provider

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// MayRead reports whether an annotation or a finalizer of this name can mean something to any provider.
func (s *Set) MayRead(name string) bool {
	return name == corev1.AnnotationLoadBalancerSourceRangesKey || slices.ContainsFunc(s.providers, func(p *Provider) bool {
		_, prefixed := p.vendor.cutPrefix(name)
		return prefixed || p.keys.find(name) != nil
	})
}

// addressKeys are the keys through which any vendor is asked for a fixed address.
var addressKeys = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, v := range builtIn {
		for i := range v.keys {
			if k := &v.keys[i]; k.topic&(topicAddress|topicConditionalAddress) != 0 {
				names[k.name] = true
			}
		}
	}
	return names
})

// AddressKeys returns, in order, the keys through which any vendor is asked for a fixed address.
func AddressKeys() []string { return slices.Sorted(maps.Keys(addressKeys())) }

// AnnotatedAddresses returns the addresses in any vendor's address keys, for a Service whose provider is not known.
func AnnotatedAddresses(svc *corev1.Service) []netip.Addr {
	var addresses []netip.Addr
	for name, value := range svc.Annotations {
		if addressKeys()[name] {
			for _, item := range strings.SplitN(value, ",", maxItems) {
				addresses = append(addresses, parseAddresses(strings.TrimSpace(item))...)
			}
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses
}
