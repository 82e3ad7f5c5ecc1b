package doctor

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
)

const (
	// renewalWait covers several of the leader's renewals.
	renewalWait  = 6 * time.Second
	renewalCheck = 250 * time.Millisecond
)

// checkPatcher waits to see the Lease renewed, which holds however wrong this machine's clock is.
func (c *checker) checkPatcher(ctx context.Context) Result {
	if !c.release.HasPatcher {
		return result(Warn, "the release runs no patcher").
			fix("set patcher.enabled; without it, nothing repairs a write that the webhook missed")
	}
	var first, latest *coordinationv1.Lease
	// Reads use the outer context, so that the end of the wait is not taken for a failure to read.
	err := wait.PollUntilContextTimeout(ctx, renewalCheck, renewalWait, true, func(context.Context) (bool, error) {
		var err error
		latest, err = c.client.CoordinationV1().Leases(c.release.Namespace).Get(ctx, c.release.Name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return false, err
		}
		if first == nil {
			first = latest
		}
		return holder(latest) != "" && !latest.Spec.RenewTime.Equal(first.Spec.RenewTime), nil
	})
	const fix = "see that the pods run (%s) and read the log of their patcher container; " +
		"until then, nothing repairs a missed write"
	switch {
	case err == nil:
		return result(Pass, "%s leads and renews its Lease", holder(latest))
	case !wait.Interrupted(err):
		return couldNotCheck(err)
	case holder(latest) == "":
		return result(Fail, "no patcher holds the Lease %s", c.release).fix(fix, c.podsCommand())
	}
	return result(Fail, "the patcher %s has stopped renewing the Lease %s", holder(latest), c.release).fix(fix, c.podsCommand())
}

func holder(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }
