package ipam

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/policy"
)

// abandonTimeout bounds the clean-up after a request that may itself have run out of time.
const abandonTimeout = 5 * time.Second

// Outcome is what the pools say to a request.
type Outcome struct {
	// Denials hold in every mode.
	Denials []finding.Finding
	// OverQuota has the quotas that the request exceeds. If one is enforced, no address was granted.
	OverQuota []policy.Violation
}

// AddTo files the outcome in a verdict.
func (o Outcome) AddTo(verdict admission.Verdict) admission.Verdict {
	for _, violation := range o.OverQuota {
		if violation.Mode == config.ModeEnforce {
			verdict = verdict.WithPoolDenials(violation.Finding)
		} else {
			verdict = verdict.WithViolation(violation)
		}
	}
	return verdict.WithPoolDenials(o.Denials...)
}

// Bind gives the Service each pool address that the request newly asks for. After a denial, call Abandon.
// A request that asks for none costs no call to the API server.
func (a *Allocator) Bind(ctx context.Context, req Request) Outcome {
	addresses := a.newlyRequested(req)
	if len(addresses) == 0 {
		return Outcome{}
	}
	b := &binding{Allocator: a, Request: req, addresses: addresses}
	var err error
	b.known, err = a.ledger(ctx)
	for cached := !req.DryRun; err == nil; cached = false {
		var outcome Outcome
		if outcome, err = b.attempt(ctx, cached); err == nil {
			return outcome
		}
		if errors.Is(err, errOvertaken) {
			err = nil
		}
	}
	return Outcome{Denials: []finding.Finding{unavailable(b.cfg.PoolWith(addresses[0]), err)}}
}

var errOvertaken = errors.New("another write to the claim came first")

// binding is one request's claim to its new addresses.
type binding struct {
	*Allocator
	Request
	addresses []netip.Addr
	known     ledger
}

// attempt writes a claim even when nothing changes, so that a collector that is about to free it fails its precondition.
func (b *binding) attempt(ctx context.Context, cached bool) (Outcome, error) {
	claims, err := b.read(ctx, cached)
	if err != nil {
		return Outcome{}, err
	}
	refused := slices.IndexFunc(claims, func(claim Claim) bool { return !b.bindable(claim) })
	overQuota, err := b.judgeQuotas(ctx, claims, refused >= 0)
	outcome := Outcome{OverQuota: overQuota}
	switch {
	case err != nil || denies(overQuota):
		return outcome, err
	case refused >= 0:
		address := claims[refused].Address
		outcome.Denials = []finding.Finding{b.taken(ctx, b.Service, b.cfg.PoolWith(address), address)}
	case !b.DryRun:
		// A place in line stands for all of the request's addresses, so it goes last.
		slices.SortStableFunc(claims, func(x, y Claim) int { return cmp.Compare(x.waitingFor, y.waitingFor) })
		for _, claim := range claims {
			if err := b.write(ctx, new(claim.boundTo(b.cfg, b.Service))); err != nil {
				return outcome, err
			}
		}
	}
	return outcome, nil
}

// read may take a claim from the cache, which saves a call. Only a live read may refuse.
func (b *binding) read(ctx context.Context, cached bool) (claims []Claim, err error) {
	for _, address := range b.addresses {
		claim := b.known.claim(address)
		if !cached || !claim.stored() || !b.bindable(claim) {
			if claim, err = b.store.get(ctx, address); err != nil {
				return nil, err
			}
		}
		claim.Pool = b.cfg.PoolWith(address).Name
		claims = append(claims, claim)
	}
	return claims, nil
}

func (b *binding) write(ctx context.Context, claim *Claim) error {
	won, err := b.store.swap(ctx, claim)
	if err == nil && !won {
		return errOvertaken
	}
	return err
}

func (b *binding) bindable(claim Claim) bool {
	return b.known.bindable(b.cfg.PoolWith(claim.Address), claim, b.Request)
}

// Abandon drops the claims that a denied request was not granted. The collector would, a grace period later.
func (a *Allocator) Abandon(ctx context.Context, req Request) error {
	if req.DryRun {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTimeout)
	defer cancel()
	var errs []error
	for _, address := range a.newlyRequested(req) {
		claim, err := a.store.get(ctx, address)
		if err == nil && claim.isFor(req.Service) && !claim.granted() {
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
	return slices.DeleteFunc(requestedBy(req.Service, a.services.Select(req.Service)), func(address netip.Addr) bool {
		return a.cfg.PoolWith(address) == nil || slices.Contains(before, address)
	})
}

// heldBefore is empty for a Service of another type: admission never saw the address that it named.
func (a *Allocator) heldBefore(req Request) []netip.Addr {
	if req.Old == nil || req.Old.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	return usedBy(req.Old, a.services.Select(req.Old))
}
