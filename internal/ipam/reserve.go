package ipam

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

// spread is how many free addresses a request chooses among once it has lost a race.
// Replicas that all took the lowest would keep colliding.
const spread = 256

// Reserve picks the Service's addresses from a pool, one for each family that it can use.
// It keeps a preferred address that no other Service has claimed, and replaces one that is taken with the highest
// free one. It returns none when the pool has none to give; Unmet then says why.
func (a *Allocator) Reserve(ctx context.Context, req Request, pool *config.Pool, preferred []netip.Addr) ([]netip.Addr, error) {
	families, err := a.familiesFor(ctx, req, pool.Range())
	if err != nil {
		return nil, err
	}
	known, err := a.ledger(ctx)
	if err != nil {
		return nil, err
	}
	var addresses []netip.Addr
	for _, family := range families {
		address, err := (&reservation{a, req, pool, family, preferred, known}).findAddress(ctx)
		if err != nil || !address.IsValid() {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// reservation is the search for one address.
type reservation struct {
	*Allocator
	Request
	pool      *config.Pool
	family    corev1.IPFamily
	preferred []netip.Addr
	known     ledger
}

func (r *reservation) findAddress(ctx context.Context) (netip.Addr, error) {
	// A live load balancer stays where it is when it joins the pool that its address is in.
	held := r.heldBefore(r.Request)
	if at := slices.IndexFunc(held, r.fits); at >= 0 {
		return held[at], nil
	}
	if address, ok := r.fromConfig(); ok {
		return address, nil
	}
	for _, address := range r.earlierChoices() {
		if won, err := r.reserveAgain(ctx, address); won || err != nil {
			return address, err
		}
	}
	all, afterLoss := r.pool.Range().All(r.family), spread
	if slices.ContainsFunc(r.preferred, r.fits) {
		// In a restore the low addresses that are still free belong to the Services that come next.
		all, afterLoss = r.pool.Range().Backward(r.family), 1
	}
	lost := map[netip.Addr]bool{}
	free := filter(all, func(address netip.Addr) bool { return r.known.isFree(r.pool, address) && !lost[address] })
	for few := 1; ; few = afterLoss {
		address, ok := r.offers.fresh(free, few, !r.DryRun)
		if !ok {
			break
		}
		if won, err := r.write(ctx, Claim{Address: address}); won || err != nil {
			return address, err
		}
		lost[address] = true
	}
	// Nothing is free. Offer an address that is only reserved or in line for a quota, and let binding decide:
	// creates that were denied after their reservation then cannot drain the pool.
	known, err := r.ledger(ctx)
	if err != nil {
		return netip.Addr{}, err
	}
	unbound := filter(all, func(address netip.Addr) bool {
		claim := known.claim(address)
		if claim.waitingFor != "" {
			claim.State = Reserved
		}
		return known.bindable(r.pool, claim, r.Request)
	})
	address, _ := r.offers.stalest(unbound, !r.DryRun)
	return address, nil
}

func (r *reservation) fits(address netip.Addr) bool {
	return provider.FamilyOf(address) == r.family && r.pool.Range().Contains(address)
}

// fromConfig finds the address that the config reserves for the Service. No other request picks it, so it needs no
// claim before binding. A Service that kept an address of the pool through a change of type stays with that one.
func (r *reservation) fromConfig() (netip.Addr, bool) {
	own := r.pool.Reservation(r.Service.Namespace, r.Service.Name)
	at := slices.IndexFunc(own, r.fits)
	if at < 0 || r.Old != nil && slices.ContainsFunc(r.preferred, func(address netip.Addr) bool {
		return r.fits(address) && r.known.claim(address).grantedTo(r.Service)
	}) {
		return netip.Addr{}, false
	}
	return own[at], true
}

// earlierChoices lists what an earlier pass may have chosen: the preferred address, which comes from a
// reinvocation or a backup, then the claims of this name, which come from a retry or a predecessor.
func (r *reservation) earlierChoices() []netip.Addr {
	var named []netip.Addr
	for address, claim := range r.known.claims {
		if claim.Name != "" && claim.isFor(r.Service) {
			named = append(named, address)
		}
	}
	slices.SortFunc(named, netip.Addr.Compare)
	return slices.DeleteFunc(slices.Concat(r.preferred, named), func(address netip.Addr) bool {
		return !r.fits(address) || r.known.usedByOther(address, r.Service) || r.barredFrom(r.pool, r.known.claim(address))
	})
}

// reserveAgain reads past the cache, because the earlier pass may have gone to another replica a moment ago.
func (r *reservation) reserveAgain(ctx context.Context, address netip.Addr) (bool, error) {
	for {
		claim, err := r.store.get(ctx, address)
		if err != nil || claim.stored() && !claim.isFor(r.Service) {
			return false, err
		}
		if claim.State == Reserved {
			return true, nil
		}
		if won, err := r.write(ctx, claim); won || err != nil {
			return won, err
		}
	}
}

func (r *reservation) write(ctx context.Context, claim Claim) (bool, error) {
	if r.DryRun {
		return true, nil
	}
	claim.Pool = r.pool.Name
	return r.store.swap(ctx, new(claim.reservedFor(r.Service)))
}
