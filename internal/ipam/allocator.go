package ipam

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/policy"
)

// syncTimeout lets a replica that has just started finish filling its caches.
const syncTimeout = 2 * time.Second

var errUnsynced = errors.New("the lists of Services and address claims have not been read yet")

// Allocator is one webhook replica's way to the pools.
type Allocator struct {
	cfg      *config.Config
	client   kubernetes.Interface
	store    *Store
	claims   *claimCache
	services Services
	shared   sharedLedger
	offers   offers

	primaryFamily atomic.Pointer[corev1.IPFamily]
}

// Request is a write to a Service.
type Request struct {
	Service *corev1.Service
	// Old is nil on a create.
	Old    *corev1.Service
	DryRun bool
	// Scope gives Bind the quotas.
	Scope policy.Scope
}

// NewAllocator keeps claims in the given namespace. The client should have no rate limit, as admission waits on it.
func NewAllocator(cfg *config.Config, client kubernetes.Interface, namespace string, services Services) *Allocator {
	claims := newClaimCache(client, namespace, func() {})
	return &Allocator{cfg: cfg, client: client, store: NewStore(client, namespace), claims: claims, services: services}
}

// Run follows the claims until the context ends. Without pools it asks nothing of the API server.
func (a *Allocator) Run(ctx context.Context) error {
	if Needed(a.cfg) {
		a.claims.informer.RunWithContext(ctx)
	}
	return nil
}

func (a *Allocator) ledger(ctx context.Context) (ledger, error) {
	synced := func(context.Context) (bool, error) { return a.claims.synced() && a.services.Synced(), nil }
	if wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, syncTimeout, true, synced) != nil {
		return ledger{}, errUnsynced
	}
	return a.shared.get(func() ledger {
		return ledger{claims: a.claims.snapshot(), holders: holdersOf(a.services.LoadBalancers(), a.services.Select)}
	}), nil
}
