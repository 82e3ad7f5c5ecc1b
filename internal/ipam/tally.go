package ipam

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/policy"
)

// share is one address of a pool. One that has yet to be picked is known by its Service and its number.
type share struct {
	pool    string
	address netip.Addr
	service string
	number  int
}

func sharesOf(cfg *config.Config, addresses ...netip.Addr) (shares []share) {
	for _, address := range addresses {
		if pool := cfg.PoolWith(address); pool != nil {
			shares = append(shares, share{pool: pool.Name, address: address})
		}
	}
	return shares
}

// tally holds what counts against each quota.
type tally map[account]sets.Set[share]

type account struct{ namespace, pool string }

func (t tally) add(namespace string, shares []share) {
	for _, one := range shares {
		key := account{namespace, one.pool}
		if t[key] == nil {
			t[key] = sets.New[share]()
		}
		t[key].Insert(one)
	}
}

// exceeded returns the quotas that these further shares would exceed.
func (t tally) exceeded(quotas []policy.Quota, namespace string, shares []share) (over []policy.Violation) {
	for _, quota := range quotas {
		had, more := t[account{namespace, quota.Pool}], 0
		for _, one := range shares {
			if one.pool == quota.Pool && !had.Has(one) {
				more++
			}
		}
		if more > 0 && len(had)+more > quota.Most {
			over = append(over, quota.IfExceeded)
		}
	}
	return over
}

func hasQuotas(cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Policy.Rules, func(rule config.Rule) bool { return len(rule.Quota) > 0 })
}

// OverQuota finds the stored LoadBalancer Services that are beyond a quota, which are their namespace's newest.
// The claims add the addresses that Services of other types have kept.
func OverQuota(cfg *config.Config, claims []Claim, stored []admission.Request) map[*corev1.Service][]policy.Violation {
	if !hasQuotas(cfg) {
		return nil
	}
	loadBalancers := sets.New[types.NamespacedName]()
	for _, req := range stored {
		loadBalancers.Insert(types.NamespacedName{Namespace: req.Service.Namespace, Name: req.Service.Name})
	}
	counted := tally{}
	for _, claim := range claims {
		if claim.granted() && !loadBalancers.Has(types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}) {
			counted.add(cmp.Or(claim.quotaNamespace, claim.Namespace), sharesOf(cfg, claim.Address))
		}
	}
	over := map[*corev1.Service][]policy.Violation{}
	quotas := map[*corev1.Service][]policy.Quota{}
	for _, req := range stored {
		quotas[req.Service] = req.Scope(cfg).Quotas()
	}
	// Times are whole seconds. Within one, a Service that a quota let in came before one that is excepted from it.
	oldestFirst := func(a, b admission.Request) int {
		x, y := a.Service, b.Service
		return cmp.Or(x.CreationTimestamp.Compare(y.CreationTimestamp.Time), cmp.Compare(len(quotas[y]), len(quotas[x])),
			cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	}
	for _, req := range slices.SortedFunc(slices.Values(stored), oldestFirst) {
		namespace, shares := policy.QuotaNamespace(cfg, req.Service), sharesOf(cfg, usedBy(req.Service, req.Selection)...)
		if violations := counted.exceeded(quotas[req.Service], namespace, shares); len(violations) > 0 {
			over[req.Service] = violations
		}
		counted.add(namespace, shares)
	}
	return over
}
