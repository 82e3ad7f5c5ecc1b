package admission

import (
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

// Mutation is a Service with its intents and defaults in the provider's terms.
type Mutation struct {
	// Service shares memory with the request's: do not modify it.
	Service  *corev1.Service
	Warnings []finding.Finding
	// Pool is set when the Service still needs an address from it, which Assign writes.
	Pool *config.Pool
	// Preferred are the addresses of Pool that lbshim had put on the incoming object: on an earlier pass,
	// or on the Service that its manifest was exported from.
	Preferred []netip.Addr

	provider *provider.Provider
	record   intent.Record
	refusals []finding.Finding
	// copied are the addresses in a new load balancer's exported manifest.
	copied []netip.Addr
}

// Mutate translates new and changed intents, applies defaults to a Service that becomes a LoadBalancer,
// and restores what a replace or a rollback dropped. It leaves what it cannot translate for Validate to deny.
func Mutate(cfg *config.Config, req Request) Mutation {
	if Passes(cfg, req) {
		return Mutation{Service: req.Service}
	}
	scope := req.scope(cfg)
	if again, _, ok := reproduce(cfg, scope, req); ok {
		return again
	}
	// An export that was edited is not reproduced. An address outside the Service's pool stays, and is judged as the user's.
	if bare, copied := withoutCopiedAddress(req); copied && req.becomesLoadBalancer() {
		if mutation := translate(cfg, scope, bare).mutation(bare).preferring(req); len(mutation.Preferred) > 0 {
			return mutation
		}
	}
	return translate(cfg, scope, req).mutation(req)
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

// reproduce recognises lbshim's own output, as a reinvocation and /validate see it. The incoming record is
// never trusted: what it lists is taken off, and it stands only if translating the rest gives the same object.
// It returns that translation before and after its addresses are assigned.
func reproduce(cfg *config.Config, scope policy.Scope, req Request) (unassigned, assigned Mutation, ok bool) {
	incoming := req.Service
	text := incoming.Annotations[api.AnnotationApplied]
	if text == "" || !req.becomesLoadBalancer() && text == req.Old.Annotations[api.AnnotationApplied] {
		return Mutation{}, Mutation{}, false
	}
	claimed, err := intent.ParseRecord(text)
	if err != nil {
		return Mutation{}, Mutation{}, false
	}
	bare := req
	bare.Service = without(incoming, claimed)
	unassigned = translate(cfg, scope, bare).mutation(bare).preferring(req)
	assigned, err = unassigned.Assign(unassigned.Preferred...)
	return unassigned, assigned, err == nil && len(Changes(incoming, assigned.Service).Keys()) == 0
}

// without returns a copy that lacks the settings that still have their recorded value.
func without(svc *corev1.Service, record intent.Record) *corev1.Service {
	var keys []string
	for _, entry := range record {
		for key, value := range entry.Wrote {
			if has(svc, key, value) {
				keys = append(keys, key)
			}
		}
	}
	return with(svc, unset(keys...))
}
