package admission

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

// needAddress asks for one of the pool's addresses, unless the Service names one itself.
func (t *translation) needAddress(pool *config.Pool) *finding.Finding {
	const name = provider.IntentIPPool
	want := intent.Value(pool.Name)
	if _, err := t.provider.WriteAddress(t.svc, pool.Range().Firsts()[0]); err != nil && !t.meets(t.svc, name, want) {
		return unsupported(name, want, err)
	}
	if fields := t.provider.Read(t.svc).AddressFields; len(fields) == 0 {
		t.pool = pool
	} else if !t.meets(t.svc, name, want) {
		return refusal(codeContradiction, intent.Key(name), "the address in %s is not in pool %s; "+
			"remove that address or this annotation, or name an address of the pool",
			strings.Join(fields, " and "), finding.Quote(pool.Name))
	}
	t.commit(name, want, provider.Edit{})
	return nil
}

// Assign writes the pool's addresses where the provider reads them, and records them.
func (m Mutation) Assign(addresses ...netip.Addr) (Mutation, error) {
	if m.Pool == nil || len(addresses) == 0 {
		return m, nil
	}
	edit, err := m.provider.WriteAddress(m.Service, addresses...)
	if err != nil {
		return m, err
	}
	entry := m.record[provider.IntentIPPool]
	entry.Wrote = edit.ChangesTo(m.Service).Set
	m.record = maps.Clone(m.record)
	m.record[provider.IntentIPPool] = entry
	m.Service = with(with(m.Service, edit), set(api.AnnotationApplied, m.record.CreatedBy(m.creator)))
	m = m.withWarnings(m.replaced(addresses))
	m.Pool, m.Preferred, m.copied = nil, nil, nil
	return m, nil
}

// A manifest that was exported from a live Service has the address that lbshim gave that Service, and a record
// that says so. Such an address is not the user's choice. Believing the record here can only cost its sender the address.

const codeAddressReplaced finding.Code = "pool-address-replaced"

// keepStoredAddress stops a copied address from moving a live load balancer.
func (t *translation) keepStoredAddress() {
	if !t.changed(api.AnnotationApplied) {
		return
	}
	claimed := storedRecord(t.svc)[provider.IntentIPPool].Wrote
	fields := t.addressFields(claimed)
	t.apply(Changes(t.svc, t.old).Only(func(key string) bool {
		return slices.Contains(fields, key) && has(t.svc, key, claimed[key])
	}))
}

// addressFields are the settings that request an address. With no provider, the values that lbshim wrote must tell.
func (t *translation) addressFields(wrote map[string]string) []string {
	if t.provider != nil {
		return t.provider.Read(t.svc).AddressFields
	}
	for _, key := range slices.Sorted(maps.Keys(wrote)) {
		first, _, _ := strings.Cut(wrote[key], ",")
		if _, err := netip.ParseAddr(first); err == nil {
			return []string{key}
		}
	}
	return nil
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
				"this Service gets %s from pool %s, because the exported Service's %s is taken or no longer fits; "+
					"update DNS, and remove the old address and %s from the manifest before you apply it again",
				finding.Join(assigned, " and "), finding.Quote(m.Pool.Name), address, api.AnnotationApplied))
		}
	}
	return warnings
}
