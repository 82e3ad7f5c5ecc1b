package webhook

import (
	"context"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipam"
)

func (req *request) claim() ipam.Request {
	return ipam.Request{Service: req.Service, Old: req.Old, DryRun: req.dryRun}
}

// assignAddress leaves the Service without one when it fails, and validation then denies it.
// An error would be ignored wherever the registration fails open.
func (r *reviewer) assignAddress(ctx context.Context, req *request, mutation admission.Mutation) admission.Mutation {
	if r.Pools == nil || mutation.Pool == nil {
		return mutation
	}
	addresses, err := r.Pools.Reserve(ctx, req.claim(), mutation.Pool, mutation.Preferred)
	if err == nil {
		mutation, err = mutation.Assign(addresses...)
	}
	if err != nil {
		r.Log.Error("no address reserved", "namespace", finding.Plain(req.Service.Namespace), "name",
			finding.Plain(req.Service.Name), "error", err)
	}
	return mutation
}

// bindAddresses adds the pools' denials to a verdict. Only an otherwise allowed request binds.
// They deny a cloud controller's creates too, which would otherwise come up on a wrong or shared address.
func (r *reviewer) bindAddresses(ctx context.Context, req *request, judged admission.Verdict) admission.Verdict {
	if r.Pools == nil {
		return judged
	}
	claim := req.claim()
	claim.Scope = req.Scope(r.Config)
	if judged.Unserved != nil {
		judged = judged.WithPoolDenials(r.Pools.Unmet(ctx, claim, judged.Unserved))
	}
	if !judged.Denied() {
		judged = r.Pools.Bind(ctx, claim).AddTo(judged)
	} else if judged.AddressInUse() {
		onlyAsking := claim
		onlyAsking.DryRun = true
		judged = r.Pools.Bind(ctx, onlyAsking).AddTo(judged)
	}
	if judged.Denied() {
		if err := r.Pools.Abandon(ctx, claim); err != nil {
			r.Log.Warn("reservation left for the collector", "error", err)
		}
	}
	return judged
}
