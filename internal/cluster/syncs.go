package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/lbshim/lbshim/internal/ipmode"
)

// ServiceEvents is the field selector for Events about Services.
const ServiceEvents = "involvedObject.kind=Service"

const serviceIndex = "service"

// Syncs caches the Events with which cloud controllers start and end their syncs.
type Syncs struct {
	client                 kubernetes.Interface
	events                 cache.SharedIndexInformer
	forbidden, sharesOrder atomic.Bool
}

// NewSyncs calls changed with the Service of each such Event that comes or goes. Run fills the cache.
func NewSyncs(client kubernetes.Interface, changed func(service *corev1.ObjectReference)) (*Syncs, error) {
	s, events := &Syncs{client: client}, client.CoreV1().Events("")
	list := func(ctx context.Context, options metav1.ListOptions) (*corev1.EventList, error) {
		options.FieldSelector = ServiceEvents
		page, err := events.List(ctx, options)
		s.forbidden.Store(apierrors.IsForbidden(err))
		return page, err
	}
	follow := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.FieldSelector = ServiceEvents
		return events.Watch(ctx, options)
	}
	s.events = newInformer(client, &corev1.Event{}, list, follow, trimEvent)
	if err := s.events.AddIndexers(cache.Indexers{serviceIndex: indexByService}); err != nil {
		return nil, fmt.Errorf("index Events: %w", err)
	}
	_, err := s.events.AddEventHandler(HandlerFor(func(old, event *corev1.Event) {
		if event = cmp.Or(event, old); ipmode.IsSyncEvent(event) {
			changed(&event.InvolvedObject)
		}
	}))
	return s, err
}

// Run keeps the cache current until the context ends.
func (s *Syncs) Run(ctx context.Context) {
	s.sharesOrder.Store(versionsInterleave(ctx, s.client))
	s.events.RunWithContext(ctx)
}

// SharesOrder reports whether an Event's resourceVersion can be compared with a Service's.
// That holds unless the cluster keeps Events in an etcd of their own.
func (s *Syncs) SharesOrder() bool { return s.sharesOrder.Load() }

func versionsInterleave(ctx context.Context, client kubernetes.Interface) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	core, none := client.CoreV1(), metav1.ListOptions{FieldSelector: "metadata.name=none"}
	before, beforeErr := core.Services(metav1.NamespaceDefault).List(ctx, none)
	events, eventsErr := core.Events(metav1.NamespaceDefault).List(ctx, none)
	after, afterErr := core.Services(metav1.NamespaceDefault).List(ctx, none)
	return errors.Join(beforeErr, eventsErr, afterErr) == nil &&
		!ipmode.Newer(before.ResourceVersion, events.ResourceVersion) && !ipmode.Newer(events.ResourceVersion, after.ResourceVersion)
}

// Ready reports whether Latest can answer. Without the right to list Events, no sync is ever on record.
func (s *Syncs) Ready() bool { return s.events.HasSynced() || s.forbidden.Load() }

// Latest is the latest sync of a Service.
func (s *Syncs) Latest(service types.UID) ipmode.Sync {
	if !s.Ready() {
		return ipmode.Sync{Outcome: ipmode.SyncUnseen}
	}
	// The only error is an unknown index.
	items, _ := s.events.GetIndexer().ByIndex(serviceIndex, string(service))
	return ipmode.LatestSync(typed[corev1.Event](items))
}

func indexByService(item any) ([]string, error) {
	if event := item.(*corev1.Event); ipmode.IsSyncEvent(event) {
		return []string{string(event.InvolvedObject.UID)}, nil
	}
	return nil, nil
}

func trimEvent(event *corev1.Event) {
	trimmed := corev1.Event{ObjectMeta: identity(&event.ObjectMeta)}
	if about := &event.InvolvedObject; ipmode.IsSyncEvent(event) {
		trimmed.InvolvedObject = corev1.ObjectReference{Namespace: about.Namespace, Name: about.Name, UID: about.UID}
		trimmed.Reason, trimmed.LastTimestamp = event.Reason, event.LastTimestamp
	}
	*event = trimmed
}
