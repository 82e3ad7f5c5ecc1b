package ipam

import (
	"cmp"
	"maps"
	"net/netip"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cluster"
)

// claimCache follows the claims. It may lag, so every write that relies on it has a precondition.
type claimCache struct {
	informer cache.SharedIndexInformer
	synced   cache.InformerSynced

	mu     sync.RWMutex
	claims map[netip.Addr]Claim
}

func newClaimCache(client kubernetes.Interface, namespace string, changed func()) *claimCache {
	onlyClaims := func(options *metav1.ListOptions) { options.LabelSelector = api.LabelClaim }
	c := &claimCache{
		informer: coordinationinformers.NewFilteredLeaseInformer(client, namespace, 0, nil, onlyClaims),
		claims:   map[netip.Addr]Claim{},
	}
	// This fails only on an informer that has stopped.
	registration, _ := c.informer.AddEventHandler(cluster.HandlerFor(func(old, lease *coordinationv1.Lease) {
		c.record(cmp.Or(lease, old), lease != nil)
		changed()
	}))
	c.synced = registration.HasSynced
	return c
}

func (c *claimCache) record(lease *coordinationv1.Lease, exists bool) {
	claim, ok := fromLease(lease)
	if !ok {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if exists {
		c.claims[claim.Address] = claim
	} else {
		delete(c.claims, claim.Address)
	}
}

func (c *claimCache) snapshot() map[netip.Addr]Claim {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.claims)
}
