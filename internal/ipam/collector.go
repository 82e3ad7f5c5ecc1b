package ipam

import (
	"context"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/config"
)

const (
	// DefaultGracePeriod is twice the time for which an API server works on a request by default.
	DefaultGracePeriod = 2 * time.Minute
	// sweepGap turns a burst of events into one sweep.
	sweepGap = 100 * time.Millisecond
	// longestWait bounds the delay before a failed call is tried again.
	longestWait = 10 * time.Second
)

// CollectorOptions are what a Collector needs.
type CollectorOptions struct {
	Config    *config.Config
	Client    kubernetes.Interface
	Namespace string
	Services  Services
	// GracePeriod is how long a claim waits for its Service. It must outlast any write to a Service.
	GracePeriod time.Duration
	Log         *slog.Logger
}

// Collector frees claims that no Service needs, and rebuilds those that are missing.
type Collector struct {
	CollectorOptions
	store *Store
	wake  chan struct{}
	// claims is nil unless Run is running.
	claims atomic.Pointer[claimCache]

	// orphans belongs to Run.
	orphans map[netip.Addr]orphanedSince

	mu      sync.Mutex
	deleted map[types.UID]time.Time
	pruned  time.Time
}

// orphanedSince is when one version of a claim was first seen without its Service. This process's own clock
// measures it, so neither skew between nodes nor a change of leader can shorten the grace period.
type orphanedSince struct {
	version version
	time    time.Time
}

// NewCollector returns a collector that wants to be told of changes through ServiceChanged.
func NewCollector(options CollectorOptions) *Collector {
	return &Collector{
		CollectorOptions: options,
		store:            NewStore(options.Client, options.Namespace),
		wake:             make(chan struct{}, 1),
		deleted:          map[types.UID]time.Time{},
	}
}

// ServiceChanged takes the Service cache's events: old is nil for a new Service, and svc for a deleted one.
// A standby takes them too, so that it knows of the deletions during a change of leader.
func (c *Collector) ServiceChanged(old, svc *corev1.Service) {
	// A Service of any type may have a claim, from its time as a LoadBalancer.
	if old != nil && (svc == nil || svc.UID != old.UID) {
		c.noteDeleted(old.UID, time.Now())
		c.sweepSoon()
	}
	if svc == nil || !Needed(c.Config) || c.claims.Load() == nil {
		return
	}
	for _, address := range usedBy(svc, c.Services.Select(svc)) {
		if c.Config.PoolWith(address) != nil {
			c.sweepSoon()
		}
	}
}

func (c *Collector) sweepSoon() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Run collects until the context ends. It is for the leader, and may be called again for a new term.
// It also runs without pools, to free the claims of removed ones as their Services go.
func (c *Collector) Run(ctx context.Context) {
	claims := newClaimCache(c.Client, c.Namespace, c.sweepSoon)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { claims.informer.RunWithContext(ctx) })
	c.orphans = nil
	c.claims.Store(claims)
	defer c.claims.Store(nil)

	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepGap):
		}
		if !claims.synced() || !c.Services.Synced() {
			continue
		}
		c.sweep(ctx, claims.snapshot(), time.Now())
		select {
		case <-ctx.Done():
		case <-c.wake:
		case <-time.After(min(c.GracePeriod/4, longestWait)):
		}
	}
}

// Claims returns those in the cache, which only the leader fills.
func (c *Collector) Claims() (all []Claim, known bool) {
	claims := c.claims.Load()
	if claims == nil || !claims.synced() {
		return nil, false
	}
	return slices.Collect(maps.Values(claims.snapshot())), true
}

// noteDeleted also forgets, once in each grace period, the deletions that are older than that.
func (c *Collector) noteDeleted(uid types.UID, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Sub(c.pruned) > c.GracePeriod {
		maps.DeleteFunc(c.deleted, func(_ types.UID, at time.Time) bool { return now.Sub(at) > c.GracePeriod })
		c.pruned = now
	}
	c.deleted[uid] = now
}

func (c *Collector) seenDeleted(uid types.UID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, seen := c.deleted[uid]
	return seen
}
