package webhook

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/ipmode"
)

// mutateStatus corrects a status write in flight, so that the cloud controller's VIP is never stored.
func (r *reviewer) mutateStatus(_ context.Context, req *request) (verdict, error) {
	if req.Old == nil {
		return verdict{}, nil
	}
	change := ipmode.PlanInFlight(r.decide, req.Old, req.Service)
	return verdict{patch: change.Patch(time.Now())}, nil
}

func (r *reviewer) decide(svc *corev1.Service, sync ipmode.Sync) ipmode.Decision {
	if !r.View.Synced() {
		return ipmode.NotSynced(svc, sync)
	}
	return ipmode.Decide(r.Config, svc, r.View.Select(svc), sync)
}
