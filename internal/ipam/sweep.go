package ipam

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
)

// sweep touches a claim only once its Service was seen deleted or its grace period is over.
// Until then, the write that it was made for may still reach storage.
func (c *Collector) sweep(ctx context.Context, claims map[netip.Addr]Claim, now time.Time) {
	if len(claims) == 0 && !Needed(c.Config) {
		return
	}
	users := holdersOf(c.Services.LoadBalancers(), c.Services.Select)
	orphans := map[netip.Addr]orphanedSince{}
	for address, claim := range claims {
		inUse := slices.ContainsFunc(users[address], func(svc *corev1.Service) bool { return svc.UID == claim.UID })
		if inUse || claim.State == Unreadable {
			continue
		}
		orphan := c.orphans[address]
		if orphan.version != claim.version {
			orphan = orphanedSince{claim.version, now}
		}
		if c.seenDeleted(claim.UID) || now.Sub(orphan.time) >= c.GracePeriod {
			if c.succeeded(ctx, c.settle(ctx, claim, users)) {
				orphan.time = now
			}
		}
		orphans[address] = orphan
	}
	c.orphans = orphans

	for address, services := range users {
		if pool := c.Config.PoolWith(address); pool != nil && !claims[address].stored() {
			c.succeeded(ctx, c.give(ctx, Claim{Address: address, Pool: pool.Name}, services[0]))
		}
	}
}

// succeeded logs a failure. A conflict is none of note: the claim changed, and the next sweep sees how.
func (c *Collector) succeeded(ctx context.Context, err error) bool {
	if err != nil && ctx.Err() == nil && !apierrors.IsConflict(err) {
		c.Log.Warn("address claim left as it is", "error", err)
	}
	return err == nil
}

// settle gives a claim to the Service that uses its address, or frees it.
func (c *Collector) settle(ctx context.Context, claim Claim, users holders) error {
	if claim.Name != "" {
		svc, err := c.Client.CoreV1().Services(claim.Namespace).Get(ctx, claim.Name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("read the Service that claims %s: %w", claim.Address, err)
		}
		if err == nil && c.stillUses(svc, claim) {
			return c.give(ctx, claim, svc)
		}
	}
	if svc := users.other(claim.Address, claim.Namespace, claim.Name); svc != nil {
		return c.give(ctx, claim, svc)
	}
	if err := c.store.Delete(ctx, claim); err != nil {
		return err
	}
	c.Log.Info("address freed", "address", claim.Address, "pool", claim.Pool, "namespace", claim.Namespace, "name", claim.Name)
	return nil
}

// stillUses also covers a change of type, which empties the status while the load balancer still has the address.
// Admission does not see a Service of another type, so that one keeps only what it was granted.
func (c *Collector) stillUses(svc *corev1.Service, claim Claim) bool {
	uses := slices.Contains(usedBy(svc, c.Services.Select(svc)), claim.Address)
	if svc.Spec.Type == corev1.ServiceTypeLoadBalancer {
		return uses
	}
	return claim.granted() && (uses || slices.Contains(svc.Finalizers, api.CleanupFinalizer))
}

func (c *Collector) give(ctx context.Context, claim Claim, svc *corev1.Service) error {
	if claim.UID == svc.UID {
		return nil
	}
	won, err := c.store.swap(ctx, new(claim.boundTo(c.Config, svc)))
	if won {
		c.Log.Info("address claim rebuilt", "address", claim.Address, "pool", claim.Pool,
			"namespace", svc.Namespace, "name", svc.Name)
	}
	return err
}
