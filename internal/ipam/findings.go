package ipam

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	codePoolFull        finding.Code = "pool-full"
	codePoolFamily      finding.Code = "pool-family"
	codePoolUnavailable finding.Code = "pool-unavailable"
	codeAddressTaken    finding.Code = "pool-address-taken"
)

// Unmet says why a Service that needs an address from a pool has come to validation without one.
func (a *Allocator) Unmet(ctx context.Context, req Request, pool *config.Pool) finding.Finding {
	families, err := a.familiesFor(ctx, req, pool.Range())
	if err != nil {
		return unavailable(pool, err)
	}
	if !slices.ContainsFunc(req.Service.Spec.IPFamilies, pool.Range().Has) {
		return finding.New(finding.Error, codePoolFamily, "spec.ipFamilies",
			"pool %s has no address of this Service's IP family %v; choose another pool or family",
			finding.Quote(pool.Name), req.Service.Spec.IPFamilies)
	}
	return a.fullOr(ctx, pool, families, errors.New("none was reserved, and the webhook's log says why"))
}

// taken does not name the holder, who may be another tenant. A user who named no address hears of none.
func (a *Allocator) taken(ctx context.Context, svc *corev1.Service, pool *config.Pool, address netip.Addr) finding.Finding {
	field := addressField(svc, a.services.Select(svc))
	if reservedForOther(pool, address, svc) {
		return notYours(field, pool, address)
	}
	if _, reserved := pool.ReservedFor(address); reserved {
		return finding.New(finding.Error, codeAddressTaken, field,
			"%s in pool %s is reserved for this Service, but another Service had it first and keeps it; "+
				"have that one moved or the reservation changed, or name a free address", address, finding.Quote(pool.Name))
	}
	record, _ := intent.ParseRecord(svc.Annotations[api.AnnotationApplied])
	if _, chosen := record[provider.IntentIPPool].Wrote[field]; chosen {
		return a.fullOr(ctx, pool, []corev1.IPFamily{provider.FamilyOf(address)},
			errors.New("another request was first to the one that lbshim chose"))
	}
	return finding.New(finding.Error, codeAddressTaken, field,
		"%s in pool %s is taken by another Service; name a free address, or name none and set %s",
		address, finding.Quote(pool.Name), api.AnnotationIPPool)
}

func addressField(svc *corev1.Service, selected provider.Selection) string {
	if selected.Provider != nil {
		if fields := selected.Provider.Read(svc).AddressFields; len(fields) > 0 {
			return fields[0]
		}
	}
	return provider.FieldLoadBalancerIP
}

// fullOr reads the claims past the cache before it says that the pool has room, since a burst outruns the cache.
func (a *Allocator) fullOr(ctx context.Context, pool *config.Pool, families []corev1.IPFamily, otherwise error) finding.Finding {
	known, err := a.ledger(ctx)
	if err != nil {
		return unavailable(pool, err)
	}
	isFull := func(family corev1.IPFamily) bool { return known.isFull(pool, family) }
	if !slices.ContainsFunc(families, isFull) {
		claims, err := a.store.List(ctx)
		if err != nil {
			return unavailable(pool, err)
		}
		known.claims = make(map[netip.Addr]Claim, len(claims))
		for _, claim := range claims {
			known.claims[claim.Address] = claim
		}
	}
	full := slices.IndexFunc(families, isFull)
	if full < 0 {
		return unavailable(pool, otherwise)
	}
	return finding.New(finding.Error, codePoolFull, api.AnnotationIPPool,
		"pool %s is full: it has no free %s address; delete a Service that uses it, choose another pool, or have it enlarged",
		finding.Quote(pool.Name), families[full])
}

func (l ledger) isFull(pool *config.Pool, family corev1.IPFamily) bool {
	for range filter(pool.Range().All(family), func(address netip.Addr) bool { return l.isFree(pool, address) }) {
		return false
	}
	return true
}

func unavailable(pool *config.Pool, cause error) finding.Finding {
	return finding.New(finding.Error, codePoolUnavailable, api.AnnotationIPPool,
		"no address could be claimed in pool %s: %v; try again", finding.Quote(pool.Name), cause)
}
