package provider

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// Spellings returns a key, and then its deprecated or current names.
func (s *Set) Spellings(name string) []string {
	names := []string{name}
	for _, pair := range s.renamed {
		if at := slices.Index(pair[:], name); at >= 0 {
			names = append(names, pair[1-at])
		}
	}
	return names
}

// IsForeign reports whether a key is certainly for another controller than the selected one. Nobody knows what a custom
// or unknown controller reads, and nodes do not reveal one such as MetalLB that runs beside their cloud's.
func (s *Set) IsForeign(name string, serving Selection) bool {
	p := serving.Provider
	if p == nil || !slices.Contains(builtIn, p.vendor) || p.HasKey(name) {
		return false
	}
	if _, ownPrefix := p.vendor.cutPrefix(name); ownPrefix {
		return false
	}
	owner := s.owner(name)
	return owner != nil && slices.Contains(builtIn, owner.vendor) && (!serving.Guessed || len(owner.vendor.providerIDs) > 0)
}

// Value is one spelling of a key, as the controller gets it.
type Value struct {
	Key, Text string
	// Assumed is set for an entry of providerDefaults.
	Assumed bool
	// Unread is set when the controller is older than the key.
	Unread bool
}

// Values returns every spelling of a key on the Service. If the controller reads none, those in providerDefaults follow.
func (s *Set) Values(svc *corev1.Service, name string, serving Selection) []Value {
	var values []Value
	collect := func(from map[string]string, assumed bool) {
		for _, key := range s.Spellings(name) {
			if text, ok := from[key]; ok {
				values = append(values, Value{key, text, assumed, serving.Provider != nil && serving.Provider.tooNew[key]})
			}
		}
	}
	collect(svc.Annotations, false)
	if !slices.ContainsFunc(values, func(v Value) bool { return !v.Unread }) && !s.IsForeign(name, serving) {
		collect(s.defaults, true)
	}
	return values
}

// CheckKeyName warns of a key in a rule that has a vendor's prefix and that the vendor's controller does not read.
func (s *Set) CheckKeyName(name string) []finding.Finding {
	var out report
	switch reader, k := s.defaultsReader(name); {
	case k != nil && reader.tooNew[k.name]:
		reader.warnTooNew(k, name, &out)
	case k == nil && s.IsVendorKey(name):
		s.owner(name).checkStrayKey(name, &out)
	}
	return out.findings
}

// CheckAnnotationDefault judges a value that a rule would write to Services.
func (s *Set) CheckAnnotationDefault(name, value string) []finding.Finding {
	var out report
	switch _, k := s.defaultsReader(name); {
	case k == nil:
	case k.topic&topicAdoption != 0:
		out.errorf(codeSharedBalancer, name, "this key names one load balancer, so it cannot be a default")
	case !k.value.accepts(value):
		return s.CheckDefault(name, value)
	}
	return out.findings
}
