package admission

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

// A manifest that was exported from a live Service has the address that lbshim gave that Service, and a record
// that says so. Such an address is not the user's choice. Believing the record here can only cost its sender the address.

const codeAddressReplaced finding.Code = "pool-address-replaced"

// copiedFields are the address settings that the Service's own record says lbshim wrote.
func copiedFields(p *provider.Provider, svc *corev1.Service) []string {
	wrote := storedRecord(svc)[provider.IntentIPPool].Wrote
	if p == nil || len(wrote) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Read(svc).AddressFields), func(key string) bool {
		value, recorded := wrote[key]
		return !recorded || !has(svc, key, value)
	})
}

// keepStoredAddress stops a copied address from moving a live load balancer.
func (t *translation) keepStoredAddress() {
	if !t.changed(api.AnnotationApplied) {
		return
	}
	for _, key := range copiedFields(t.provider, t.svc) {
		switch stored, present := provider.Setting(t.old, key); {
		case !t.changed(key):
		case present:
			t.apply(set(key, stored))
		default:
			t.apply(unset(key))
		}
	}
}

// withoutCopiedAddress is false when there is nothing to take off.
func withoutCopiedAddress(req Request) (Request, bool) {
	fields := copiedFields(req.Selection.Provider, req.Service)
	req.Service = with(req.Service, unset(fields...))
	return req, len(fields) > 0
}

// withPreferredAddresses asks for the addresses that the incoming Service came with, where the pool has them.
func (m Mutation) withPreferredAddresses(req Request) Mutation {
	if m.Pool == nil {
		return m
	}
	incoming := m.provider.Read(req.Service).Addresses
	m.Preferred = slices.DeleteFunc(slices.Clone(incoming), func(address netip.Addr) bool { return !m.Pool.Range().Contains(address) })
	if req.becomesLoadBalancer() {
		m.copied = incoming
	}
	return m
}

// replaced warns of each copied address that the Service does not get.
func (m Mutation) replaced(assigned []netip.Addr) []finding.Finding {
	var warnings []finding.Finding
	for _, address := range m.copied {
		if !slices.Contains(assigned, address) {
			warnings = append(warnings, finding.New(finding.Warning, codeAddressReplaced, intent.Key(provider.IntentIPPool),
				"this Service gets %v from pool %s, not %s as in its manifest, which lbshim had given to the exported Service; remove that address and %s from the manifest",
				assigned, finding.Quote(m.Pool.Name), address, api.AnnotationApplied))
		}
	}
	return warnings
}
