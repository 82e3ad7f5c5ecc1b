package provider

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// maxPerKey bounds the work when thousands of Services share a key. The rest are found by their ports.
	maxPerKey = 16
	// maxItems is how far a comma-separated value is taken apart. No list of addresses or IDs is longer.
	maxItems = 8
)

type peerKey struct {
	provider      Name
	subject, item string
	// port is set for the Services beyond maxPerKey, as any number may share a thing on different ports.
	port int32
}

// PeerIndex finds the few Services that one can conflict with, so that checking many takes linear time.
// Two Services conflict only over something that they share: a name, an address, or the value of a vendor's key.
type PeerIndex map[peerKey][]*corev1.Service

// Add records a Service under the provider that serves it.
func (x PeerIndex) Add(svc *corev1.Service, sel Selection) {
	for _, k := range x.keysOf(svc, sel) {
		known := x[k]
		isCopy := func(peer *corev1.Service) bool { return peer.Namespace == svc.Namespace && peer.Name == svc.Name }
		if len(known) < maxPerKey && !slices.ContainsFunc(known, isCopy) {
			x[k] = append(known, svc)
		}
	}
}

// Of returns the Services that share a peerKey with svc, which may include itself.
func (x PeerIndex) Of(svc *corev1.Service, sel Selection) []*corev1.Service {
	var found []*corev1.Service
	seen := map[*corev1.Service]bool{}
	for _, k := range x.keysOf(svc, sel) {
		for _, peer := range x[k] {
			if !seen[peer] {
				seen[peer] = true
				found = append(found, peer)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b *corev1.Service) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found
}

func (x PeerIndex) keysOf(svc *corev1.Service, sel Selection) []peerKey {
	keys := peerKeysOf(svc, sel)
	for _, k := range keys {
		if len(x[k]) == maxPerKey {
			for _, port := range svc.Spec.Ports {
				k.port = port.Port
				keys = append(keys, k)
			}
		}
	}
	return keys
}

func peerKeysOf(svc *corev1.Service, sel Selection) []peerKey {
	if sel.Provider == nil || !sel.Provider.NeedsPeers() {
		return nil
	}
	var keys []peerKey
	add := func(subject, item string) {
		keys = append(keys, peerKey{provider: sel.Provider.Name(), subject: subject, item: item})
	}
	for name, value := range svc.Annotations {
		if !sel.Provider.HasKey(name) {
			continue
		}
		for _, item := range strings.SplitN(value, ",", maxItems) {
			item = strings.TrimSpace(item)
			add("annotation "+name, item)
			if address, err := netip.ParseAddr(item); err == nil {
				add("address "+address.Unmap().String(), "")
			}
		}
	}
	for _, port := range svc.Spec.Ports {
		add("name "+svc.Name, port.Name)
	}
	for _, address := range addressesOf(svc, sel.Provider) {
		add("address "+address.String(), "")
	}
	return keys
}

// addressesOf are those that the Service holds or requests.
func addressesOf(svc *corev1.Service, serving *Provider) []netip.Addr {
	texts := append([]string{svc.Spec.LoadBalancerIP}, StatusIPs(svc)...)
	addresses := slices.Clone(serving.Read(svc).Addresses)
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses[:min(len(addresses), maxItems)]
}
