package admission

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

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
	if _, err := t.provider.WriteAddress(t.svc, sampleOf(pool)); err != nil && !t.meets(t.svc, name, want) {
		return unsupported(name, want, err)
	}
	if fields := t.provider.Read(t.svc).AddressFields; len(fields) == 0 {
		t.pool = pool
	} else if !t.meets(t.svc, name, want) {
		return refusal(codeContradiction, intent.Key(name), "%s asks for an address that is not in pool %s; remove one of the two, or name an address of the pool",
			strings.Join(fields, ", "), finding.Quote(pool.Name))
	}
	t.commit(name, want, provider.Edit{})
	return nil
}

func sampleOf(pool *config.Pool) netip.Addr {
	for _, family := range []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol} {
		for address := range pool.Range().All(family) {
			return address
		}
	}
	return netip.IPv4Unspecified()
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
	m.Service = with(with(m.Service, edit), set(api.AnnotationApplied, m.record.String()))
	m.Warnings = slices.Concat(m.Warnings, m.replaced(addresses))
	m.Pool, m.Preferred, m.copied = nil, nil, nil
	return m, nil
}
