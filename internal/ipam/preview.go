package ipam

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/policy"
)

// Preview is Bind without a cluster: what the pools would say to each request, in this order, if there were no other
// Services. A request's old Service counts from the start.
func Preview(cfg *config.Config, requests []admission.Request) []Outcome {
	outcomes := make([]Outcome, len(requests))
	if !hasQuotas(cfg) && !hasReservations(cfg) {
		return outcomes
	}
	counted, before := tally{}, make([][]share, len(requests))
	for i, req := range requests {
		if req.Old == nil {
			continue
		}
		req.Service, req.Old = req.Old, nil
		// An export shows its addresses. An earlier manifest only shows that it got some.
		if before[i] = sharesOf(cfg, usedBy(req.Service, req.Selection)...); len(before[i]) == 0 {
			before[i] = expectedShares(cfg, req, i)
		}
		counted.add(policy.QuotaNamespace(cfg, req.Service), before[i])
	}
	for i, req := range requests {
		namespace, shares := policy.QuotaNamespace(cfg, req.Service), newShares(expectedShares(cfg, req, i), before[i])
		for _, one := range shares {
			if pool, _ := cfg.Pool(one.pool); reservedForOther(pool, one.address, req.Service) {
				outcomes[i].Denials = append(outcomes[i].Denials, notYours(addressField(req.Service, req.Selection), pool, one.address))
			}
		}
		outcomes[i].OverQuota = counted.exceeded(req.Scope(cfg).Quotas(), namespace, shares)
		if len(outcomes[i].Denials) == 0 && !denies(outcomes[i].OverQuota) {
			counted.add(namespace, shares)
		}
	}
	return outcomes
}

// newShares leaves out what the Service had. An address that is unknown on either side is taken to be the same one.
func newShares(shares, before []share) []share {
	for _, had := range before {
		if at := slices.IndexFunc(shares, func(one share) bool {
			return one.pool == had.pool && (one.address == had.address || !one.address.IsValid() || !had.address.IsValid())
		}); at >= 0 {
			shares = slices.Delete(shares, at, at+1)
		}
	}
	return shares
}

// expectedShares takes the request's position, to tell Services with generated names apart.
func expectedShares(cfg *config.Config, req admission.Request, position int) []share {
	if req.Service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	mutation := admission.Mutate(cfg, req)
	svc, pool := mutation.Service, mutation.Pool
	shares := sharesOf(cfg, requestedBy(svc, req.Selection)...)
	if pool == nil {
		return shares
	}
	pending := share{pool: pool.Name, service: svc.Namespace + "/" + cmp.Or(svc.Name, "#"+strconv.Itoa(position))}
	shares = append(shares, pending)
	if isDualStack(Request{Service: svc}) && takesBothFamilies(svc, req.Selection.Provider) && len(pool.Range().Firsts()) > 1 {
		pending.number++
		shares = append(shares, pending)
	}
	return shares
}
