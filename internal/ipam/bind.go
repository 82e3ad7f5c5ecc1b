package ipam

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
)

// Bind gives the Service each pool address that the request newly asks for. Its findings deny in every mode.
// A request that asks for none costs no call to the API server.
func (a *Allocator) Bind(ctx context.Context, req Request) []finding.Finding {
	for _, address := range a.newlyRequested(req) {
		pool, _ := poolOf(a.cfg, address)
		known, err := a.ledger(ctx)
		if err != nil {
			return []finding.Finding{unavailable(pool, err)}
		}
		won, err := a.bind(ctx, req, pool, address, known)
		if err != nil {
			return []finding.Finding{unavailable(pool, err)}
		}
		if !won {
			return []finding.Finding{a.taken(ctx, req.Service, pool, address)}
		}
	}
	return nil
}

// bind tries the cached claim first, which saves a read. Only a live read may refuse.
// It writes even when nothing changes, so that a collector that is about to free the claim fails its precondition.
func (a *Allocator) bind(ctx context.Context, req Request, pool *config.Pool, address netip.Addr, known ledger) (bool, error) {
	claim := known.claim(address)
	cacheWillDo := !req.DryRun && claim.stored() && known.bindable(claim, req.Service)
	for ; ; cacheWillDo = false {
		if !cacheWillDo {
			var err error
			if claim, err = a.store.get(ctx, address); err != nil {
				return false, err
			}
		}
		if bindable := known.bindable(claim, req.Service); !bindable || req.DryRun {
			return bindable, nil
		}
		claim.Pool = pool.Name
		if won, err := a.store.swap(ctx, claim.boundTo(req.Service)); won || err != nil {
			return won, err
		}
	}
}

// Abandon drops the reservations of a request that is being denied. The collector would, a grace period later.
func (a *Allocator) Abandon(ctx context.Context, req Request) error {
	if req.DryRun {
		return nil
	}
	var errs []error
	for _, address := range a.newlyRequested(req) {
		claim, err := a.store.get(ctx, address)
		if err == nil && claim.State == Reserved && claim.isFor(req.Service) {
			err = a.store.Delete(ctx, claim)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (a *Allocator) newlyRequested(req Request) []netip.Addr {
	if !Needed(a.cfg) || req.Service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	before := a.heldBefore(req)
	return slices.DeleteFunc(requestedBy(req.Service, a.services.Select), func(address netip.Addr) bool {
		_, pooled := poolOf(a.cfg, address)
		return !pooled || slices.Contains(before, address)
	})
}

// heldBefore is empty for a Service of another type: admission never saw the address that it named.
func (a *Allocator) heldBefore(req Request) []netip.Addr {
	if req.Old == nil || req.Old.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	return usedBy(req.Old, a.services.Select)
}
