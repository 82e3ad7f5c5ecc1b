package admission

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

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

	scope    policy.Scope
	provider *provider.Provider
	record   intent.Record
	creator  string
	refusals []finding.Finding
	// silent are the warnings in audit mode.
	silent []finding.Finding
	// copied are the addresses in a new load balancer's exported manifest.
	copied []netip.Addr
}

// Mutate translates new and changed intents, applies defaults to a Service that becomes a LoadBalancer,
// and restores what a replace or a rollback dropped. It leaves what it cannot translate for Validate to deny.
func Mutate(cfg *config.Config, req Request) Mutation {
	if !isLoadBalancer(req.Service) || Skip(cfg, req) {
		return Mutation{Service: req.Service}
	}
	scope := req.Scope(cfg)
	if bare, reinvoked := withoutEarlierPass(cfg, scope, req); reinvoked {
		return translate(cfg, scope, bare).mutation().withPreferredAddresses(req)
	}
	if again, _, ok := verifyRecord(cfg, scope, req); ok {
		return again
	}
	if req.becomesLoadBalancer() {
		return translateExport(cfg, scope, req)
	}
	return translate(cfg, scope, req).mutation()
}

// withWarnings adds warnings, or keeps them from the user where the policy's findings say so.
func (m Mutation) withWarnings(warnings []finding.Finding) Mutation {
	sorted := Verdict{Warnings: slices.Clip(m.Warnings), Silent: slices.Clip(m.silent)}
	for _, f := range warnings {
		f, mode := m.scope.Weigh(f)
		sorted.add(withoutDenial(mode), f)
	}
	m.Warnings, m.silent = sorted.Warnings, sorted.Silent
	return m
}
