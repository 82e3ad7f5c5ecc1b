package cluster

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// maxServiceBytes is about the most that one cached Service takes. A usual one takes a tenth of it.
	maxServiceBytes = 32 << 10
	// maxFieldBytes is what each list or map of an abridged Service may take.
	maxFieldBytes = 4 << 10
	// entryBytes is about what an entry of a list or map takes in memory, beyond its text.
	entryBytes = 96

	// abridgedKey holds a digest of all that was there. The API server stores no key with a space, so it cannot be forged.
	abridgedKey = "abridged by lbshim"
)

func isAbridged(svc *corev1.Service) bool { return svc.Annotations[abridgedKey] != "" }

// abridgeIfLarge bounds even the parts of a Service that are read. What is left serves to count the Service and to
// see its addresses and its changes. View.Whole gives the rest to whoever is about to act on it.
func abridgeIfLarge(svc *corev1.Service) {
	spec, status := &svc.Spec, &svc.Status
	entries := len(svc.Annotations) + len(svc.Finalizers) + len(spec.Ports) + len(spec.Selector) + len(spec.ExternalIPs) +
		len(spec.LoadBalancerSourceRanges) + len(status.Conditions) + len(status.LoadBalancer.Ingress)
	for _, ingress := range status.LoadBalancer.Ingress {
		entries += len(ingress.Ports)
	}
	if svc.Size()+entries*entryBytes <= maxServiceBytes {
		return
	}
	// The generated encoder sorts map keys, and cannot fail.
	encodedSpec, _ := spec.Marshal()
	sum := digest(svc.Annotations, slices.Sorted(maps.Keys(svc.Annotations)), encodedSpec)
	svc.Annotations = smallestEntries(svc.Annotations)
	svc.Annotations[abridgedKey] = sum
	svc.Finalizers = firstEntries(svc.Finalizers, func(name *string) int { return len(*name) })

	spec.Ports = firstEntries(spec.Ports, (*corev1.ServicePort).Size)
	spec.Selector = smallestEntries(spec.Selector)
	spec.ExternalIPs, spec.LoadBalancerSourceRanges, spec.ExternalName = nil, nil, ""
	if len(spec.LoadBalancerIP) > entryBytes {
		spec.LoadBalancerIP = ""
	}

	status.Conditions = slices.DeleteFunc(status.Conditions, func(c metav1.Condition) bool { return !isOurs(c) })
	status.Conditions = firstEntries(status.Conditions, (*metav1.Condition).Size)
	for i := range status.LoadBalancer.Ingress {
		status.LoadBalancer.Ingress[i].Ports = nil
	}
	status.LoadBalancer.Ingress = firstEntries(status.LoadBalancer.Ingress, (*corev1.LoadBalancerIngress).Size)
}

// firstEntries copies as many entries as fit into maxFieldBytes.
func firstEntries[Entry any](entries []Entry, size func(*Entry) int) []Entry {
	var kept []Entry
	left := maxFieldBytes
	for i := range entries {
		if left -= size(&entries[i]) + entryBytes; left < 0 {
			break
		}
		kept = append(kept, entries[i])
	}
	return kept
}

// smallestEntries prefers short values, as switches and addresses are.
func smallestEntries(entries map[string]string) map[string]string {
	keys := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(entries[a]), len(entries[b])), cmp.Compare(a, b))
	})
	kept := map[string]string{}
	for _, key := range firstEntries(keys, func(key *string) int { return len(*key) + len(entries[*key]) }) {
		kept[key] = entries[key]
	}
	return kept
}
