package provider

import (
	"slices"
)

// IPModeKeys returns, in order, the keys and options that can give a Service on a proxying provider another ipMode.
// The chart lets a status write skip the webhook on the strength of this list, so it must err on the long side.
func (p *Provider) IPModeKeys() []string {
	var names []string
	for _, k := range slices.Concat(p.vendor.keys, p.vendor.options) {
		if k.choosesKind || k.topic&(topicProxy|topicL4|topicCertificate|topicIPMode) != 0 {
			names = append(names, k.name)
		}
	}
	slices.Sort(names)
	return names
}

// Versions returns the controller's versions that the table names, newest first.
func (p *Provider) Versions() []string {
	versions := []string{"v0.0.0"}
	for _, k := range p.vendor.keys {
		versions = append(versions, k.missingIn...)
		if k.since != "" {
			versions = append(versions, k.since)
		}
	}
	slices.SortFunc(versions, func(a, b string) int {
		first, _ := parseRelease(a)
		second, _ := parseRelease(b)
		return slices.Compare(second[:], first[:])
	})
	return slices.Compact(versions)
}
