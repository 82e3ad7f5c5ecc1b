package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

const codeIPPool finding.Code = "policy-ip-pool"

// source is one thing on a Service that decides where its address comes from.
type source struct {
	// pool is empty when the source is in no pool that lbshim knows.
	pool string
	// stray describes such a source, and fact gives it in full.
	stray, fact string
}

// ipPool needs every source to be allowed, since which of them wins is the controller's business.
func (j *judge) ipPool() {
	allowed := j.rule.Allow.IPPool
	if allowed == nil {
		return
	}
	for _, from := range j.sources() {
		if from.pool != "" && slices.Contains(allowed, from.pool) {
			continue
		}
		if from.pool != "" {
			from.stray, from.fact = "pool "+finding.Quote(from.pool), from.pool
		}
		field, fix := j.blame(provider.IntentIPPool)
		j.report(codeIPPool, field, []string{from.fact},
			"allows ip-pool %s, and this load balancer would use %s; %s", list(allowed), from.stray, fix)
	}
}

func (j *judge) sources() []source {
	var sources []source
	aliases := j.aliases()
	for _, alias := range aliases {
		sources = append(sources, source{pool: alias.Name})
	}
	if j.PendingPool != nil {
		sources = append(sources, source{pool: j.PendingPool.Name})
	}
	sources = append(sources, j.fixedAddresses(aliases)...)

	own := j.reading.Pool
	if own != "" && !slices.ContainsFunc(aliases, func(alias *config.Pool) bool { return j.providerPoolOf(alias) == own }) {
		// The config's pool hides a provider's pool of the same name, which may hold other addresses.
		if _, hidden := j.scope.cfg.Pool(own); !hidden {
			sources = append(sources, source{pool: own})
		} else if !slices.Contains(sources, source{pool: own}) {
			sources = append(sources, source{stray: "the provider's pool " + finding.Quote(own) +
				", which is not lbshim's pool of that name", fact: "provider " + own})
		}
	}
	if len(sources) == 0 {
		return []source{j.unselected()}
	}
	return sources
}

// unselected is the controller's own choice of address, which a pool of no annotations gives a name.
func (j *judge) unselected() source {
	name, asked := j.Service.Annotations[intent.Key(provider.IntentIPPool)]
	if !asked {
		name = string(j.scope.Default(provider.IntentIPPool))
	}
	pool, ok := j.scope.cfg.Pool(name)
	if ok && !pool.Allocates() && len(pool.Annotations) == 0 && len(j.served.KeysFor(provider.IntentIPPool)) == 0 {
		return source{pool: name}
	}
	return source{stray: "whatever address the provider picks, as it names no pool that lbshim can read", fact: "no pool"}
}

// aliases are the config's annotation pools that the Service selects. One that another includes does not count.
func (j *judge) aliases() []*config.Pool {
	var found []*config.Pool
	for i := range j.scope.cfg.Pools {
		alias := &j.scope.cfg.Pools[i]
		if len(alias.Annotations) == 0 || !intent.Includes(j.Service.Annotations, alias.Annotations) {
			continue
		}
		// Another key can outrank the alias's, even with an empty value.
		if own := j.providerPoolOf(alias); own == "" || own == j.reading.Pool {
			found = append(found, alias)
		}
	}
	return slices.DeleteFunc(slices.Clone(found), func(alias *config.Pool) bool {
		return slices.ContainsFunc(found, func(other *config.Pool) bool {
			wider := len(other.Annotations) > len(alias.Annotations)
			// Two names for the same annotations are one pool: either may be the allowed one.
			preferred := slices.Contains(j.rule.Allow.IPPool, other.Name) && !slices.Contains(j.rule.Allow.IPPool, alias.Name)
			return (wider || preferred) && intent.Includes(other.Annotations, alias.Annotations)
		})
	})
}

func (j *judge) providerPoolOf(alias *config.Pool) string {
	return j.served.Provider.Read(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: alias.Annotations}}).Pool
}

// fixedAddresses places the addresses that the Service requests, except through an alias's own keys.
func (j *judge) fixedAddresses(aliases []*config.Pool) []source {
	fields := slices.DeleteFunc(slices.Clone(j.reading.AddressFields), func(field string) bool {
		return slices.ContainsFunc(aliases, func(alias *config.Pool) bool { return alias.Annotations[field] != "" })
	})
	if len(fields) == 0 {
		return nil
	}
	var sources []source
	if len(fields) > len(j.reading.Addresses) {
		fact := j.Service.Spec.LoadBalancerIP
		for _, field := range fields {
			fact += " " + field + "=" + j.Service.Annotations[field]
		}
		sources = append(sources, source{stray: "an address that lbshim cannot place in a pool, asked for by " + list(fields), fact: fact})
	}
	for _, address := range j.reading.Addresses {
		if pool := j.scope.cfg.PoolWith(address); pool != nil {
			sources = append(sources, source{pool: pool.Name})
		} else {
			sources = append(sources, source{stray: finding.Plain(address.String()) +
				", which is in no pool of lbshim's config", fact: address.String()})
		}
	}
	return sources
}
