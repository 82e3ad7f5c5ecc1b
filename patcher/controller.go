package patcher

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/ipmode"
)

// workers bounds the load on the API server.
const workers = 4

// controller is one term of leadership.
type controller struct {
	*patcher
	queue   workqueue.TypedRateLimitingInterface[cache.ObjectName]
	events  *events
	history histories
	syncs   *cluster.Syncs
	edits   edits
}

func newController(ctx context.Context, p *patcher) *controller {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](50*time.Millisecond, 15*time.Second)
	return &controller{
		patcher: p,
		queue:   workqueue.NewTypedRateLimitingQueue(retries),
		events:  newEvents(ctx, p.Client, p.Log),
		history: histories{byName: map[cache.ObjectName]*history{}},
		edits:   edits{byUID: map[types.UID]edit{}},
	}
}

func (c *controller) run(ctx context.Context) {
	var err error
	if c.syncs, err = cluster.NewSyncs(c.Client, c.syncChanged); err != nil {
		c.Log.Error("cannot watch Events", "error", err)
		return
	}
	detected, seesSyncs := c.View.Detected(), false
	if _, err := c.View.OnServiceChange(ctx, c.serviceChanged); err != nil && ctx.Err() == nil {
		c.Log.Error("cannot watch Services", "error", err)
	}
	var running sync.WaitGroup
	running.Go(func() { c.syncs.Run(ctx) })
	for range workers {
		running.Go(func() {
			for c.processNext(ctx) {
			}
		})
	}
	// None of these changes shows in an event of the Services that it affects.
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		before, sawSyncs := detected, seesSyncs
		detected, seesSyncs = c.View.Detected(), c.syncs.Ready()
		if c.support.regained(ctx, c.Client, c.View) || detected != before || seesSyncs != sawSyncs {
			for _, svc := range c.View.LoadBalancers() {
				c.queue.Add(cache.MetaObjectToName(svc))
			}
		}
	}, time.Second)
	c.queue.ShutDown()
	running.Wait()
}

func (c *controller) serviceChanged(old, svc *corev1.Service) {
	c.noteEdit(old, svc)
	switch {
	case svc == nil:
		c.queue.Add(cache.MetaObjectToName(old))
	case svc.Spec.Type == corev1.ServiceTypeLoadBalancer || ipmode.HasAnyCondition(svc) || old != nil && old.Spec.Type != svc.Spec.Type:
		c.queue.Add(cache.MetaObjectToName(svc))
	}
	if old != nil && svc != nil && old.UID == svc.UID {
		c.events.reportChange(old, svc, c.decide)
	}
}

// noteEdit sees every revision, where a worker sees only the latest.
func (c *controller) noteEdit(old, svc *corev1.Service) {
	if old != nil && (svc == nil || svc.UID != old.UID || svc.Spec.Type != corev1.ServiceTypeLoadBalancer) {
		c.edits.forget(old.UID)
		old = nil
	}
	switch {
	case svc == nil || svc.Spec.Type != corev1.ServiceTypeLoadBalancer:
	case old == nil:
		c.edits.add(svc, time.Time{}, c.syncs.Latest(svc.UID), nil)
	case isEdit(old, svc):
		c.edits.add(svc, time.Now(), c.syncs.Latest(svc.UID), ipmode.Triggers(old, c.View.Select(old)))
	default:
		c.edits.update(svc.UID, func(e *edit) { e.stillLatestAt = svc.ResourceVersion })
	}
}

func (c *controller) syncChanged(service *corev1.ObjectReference) {
	if c.edits.update(service.UID, func(e *edit) { e.lastEventAt = time.Now() }) {
		c.queue.AddAfter(cache.NewObjectName(service.Namespace, service.Name), quietFor)
	}
}

// decide words an Event. It goes by the Service alone.
func (c *controller) decide(svc *corev1.Service) ipmode.Decision {
	return ipmode.Decide(c.Config, svc, c.View.Select(svc), ipmode.Sync{})
}

func (c *controller) processNext(ctx context.Context) bool {
	name, stopped := c.queue.Get()
	if stopped {
		return false
	}
	defer c.queue.Done(name)
	if ctx.Err() != nil {
		return false
	}
	err := c.sync(ctx, name)
	if err == nil || apierrors.IsNotFound(err) || ctx.Err() != nil {
		c.queue.Forget(name)
		return true
	}
	// A first failure is most often a cache that is one event behind.
	if !apierrors.IsConflict(err) && c.queue.NumRequeues(name) > 0 {
		c.Log.Error("cannot update the status; will retry", "service", name.String(), "error", err)
	}
	c.queue.AddRateLimited(name)
	return true
}
