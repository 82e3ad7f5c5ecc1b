package provider

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// maxPerKey bounds the work when thousands of Services share a key. A few show a conflict as well as all do.
	maxPerKey = 16
	// maxItems is how far a comma-separated value is taken apart. No list of addresses or IDs is longer.
	maxItems = 8
)

type peerKey struct {
	provider      Name
	subject, item string
}

// PeerIndex finds the few Services that one can conflict with, so that checking many takes linear time.
// Two Services conflict only over something that they share: a name, an address, or an annotation's value.
type PeerIndex map[peerKey][]*corev1.Service

// Add records a Service under the provider that serves it.
func (x PeerIndex) Add(svc *corev1.Service, sel Selection) {
	for _, k := range peerKeysOf(svc, sel) {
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
	for _, k := range peerKeysOf(svc, sel) {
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

// peerKeysOf pairs names and addresses with ports, since any number of Services may share one on different ports.
func peerKeysOf(svc *corev1.Service, sel Selection) []peerKey {
	if sel.Provider == nil || !sel.Provider.NeedsPeers() {
		return nil
	}
	var keys []peerKey
	add := func(subject, item string) { keys = append(keys, peerKey{sel.Provider.Name(), subject, item}) }
	for name, value := range svc.Annotations {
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
		subject := "address " + address.String()
		add(subject, "")
		for _, port := range svc.Spec.Ports {
			add(subject, strconv.Itoa(int(port.Port)))
		}
	}
	return keys
}

// addressesOf are those that the Service holds or requests.
func addressesOf(svc *corev1.Service, serving *Provider) []netip.Addr {
	texts := []string{svc.Spec.LoadBalancerIP}
	for _, entry := range svc.Status.LoadBalancer.Ingress {
		texts = append(texts, entry.IP)
	}
	addresses := slices.Clone(serving.Read(svc).Addresses)
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses[:min(len(addresses), maxItems)]
}
