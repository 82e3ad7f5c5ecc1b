// Package cluster keeps the small part of a cluster's state that the core needs as input.
package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

const loadBalancerIndex = "loadBalancer"

// View is a set of caches. The objects that it returns are shared: copy one before changing it.
type View struct {
	client   kubernetes.Interface
	cfg      *config.Config
	services cache.SharedIndexInformer
	// namespaces is nil when no rule selects by label.
	namespaces cache.SharedIndexInformer
	nodes      cache.SharedIndexInformer
	detector   *detector

	informers []cache.SharedIndexInformer
	synced    []cache.InformerSynced
}

// NewView sets up the caches that this config needs. Run fills them.
func NewView(client kubernetes.Interface, cfg *config.Config) (*View, error) {
	core, trim := client.CoreV1(), newTrimmer(cfg)
	view := &View{client: client, cfg: cfg, detector: newDetector(cfg.Providers())}

	services, namespaces := core.Services(metav1.NamespaceAll), core.Namespaces()
	view.services = view.add(newInformer(client, &corev1.Service{}, services.List, services.Watch, trim.service))
	if err := view.services.AddIndexers(cache.Indexers{loadBalancerIndex: indexLoadBalancers}); err != nil {
		return nil, fmt.Errorf("index Services: %w", err)
	}
	if slices.ContainsFunc(cfg.Policy.Rules, func(rule config.Rule) bool { return rule.NamespaceSelector != nil }) {
		view.namespaces = view.add(newInformer(client, &corev1.Namespace{}, namespaces.List, namespaces.Watch, trim.namespace))
	}
	// Nothing waits for the nodes unless they decide the provider: otherwise they only quiet a warning.
	view.nodes = newInformer(client, &corev1.Node{}, core.Nodes().List, core.Nodes().Watch, trimNode)
	view.informers = append(view.informers, view.nodes)
	if cfg.Provider == provider.Auto {
		registration, err := view.nodes.AddEventHandler(HandlerFor(view.detector.observe))
		if err != nil {
			return nil, fmt.Errorf("watch nodes: %w", err)
		}
		view.synced = append(view.synced, registration.HasSynced)
	}
	return view, nil
}

func (v *View) add(informer cache.SharedIndexInformer) cache.SharedIndexInformer {
	v.informers = append(v.informers, informer)
	v.synced = append(v.synced, informer.HasSynced)
	return informer
}

// Run keeps the caches current until the context ends.
func (v *View) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, informer := range v.informers {
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	running.Wait()
}

// Synced reports whether every cache has been filled. Until then, absence proves nothing.
func (v *View) Synced() bool {
	return !slices.ContainsFunc(v.synced, func(synced cache.InformerSynced) bool { return !synced() })
}

// WaitForSync blocks until Synced, and returns false if the context ends first.
func (v *View) WaitForSync(ctx context.Context) bool {
	return cache.WaitForCacheSync(ctx.Done(), v.Synced)
}

// Select finds the provider that serves a Service.
func (v *View) Select(svc *corev1.Service) provider.Selection {
	return v.cfg.Providers().Select(svc, v.Detected())
}

// Detected is the provider that the nodes show under provider: auto, or empty.
func (v *View) Detected() provider.Name { return v.detector.current() }

// Service returns a Service as trimmer.service leaves it. Pass it through Whole before acting on it.
func (v *View) Service(name cache.ObjectName) (*corev1.Service, bool) {
	item, _, _ := v.services.GetStore().GetByKey(name.String())
	svc, found := item.(*corev1.Service)
	return svc, found
}

// Whole returns a cached Service as it is, unless it was too large to cache: that one it reads from the API server.
func (v *View) Whole(ctx context.Context, cached *corev1.Service) (*corev1.Service, error) {
	if !isAbridged(cached) {
		return cached, nil
	}
	svc, err := v.client.CoreV1().Services(cached.Namespace).Get(ctx, cached.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read the Service, which is too large to cache: %w", err)
	}
	return svc, nil
}

// LoadBalancers returns the Services of type LoadBalancer, in no order.
func (v *View) LoadBalancers() []*corev1.Service {
	// The only error is an unknown index.
	items, _ := v.services.GetIndexer().ByIndex(loadBalancerIndex, loadBalancerIndex)
	return typed[corev1.Service](items)
}

// Nodes returns the nodes with their addresses, or nil until all are known.
func (v *View) Nodes() []*corev1.Node {
	if !v.nodes.HasSynced() {
		return nil
	}
	return typed[corev1.Node](v.nodes.GetStore().List())
}

// OnServiceChange calls back for every cached Service and then for every change, until the context ends.
// old is nil for a Service seen for the first time, and svc is nil for a deleted one.
func (v *View) OnServiceChange(ctx context.Context, changed func(old, svc *corev1.Service)) (cache.InformerSynced, error) {
	registration, err := v.services.AddEventHandler(HandlerFor(changed))
	if err != nil {
		return nil, fmt.Errorf("watch Services: %w", err)
	}
	// This fails only for a registration from another informer.
	context.AfterFunc(ctx, func() { _ = v.services.RemoveEventHandler(registration) })
	return registration.HasSynced, nil
}

// NamespaceLabels returns at least those of a namespace's labels that a rule selects by.
func (v *View) NamespaceLabels(ctx context.Context, name string) (map[string]string, error) {
	if labels, known := v.CachedNamespaceLabels(name); known {
		return labels, nil
	}
	// A Service often follows its namespace faster than the watch does.
	namespace, err := v.client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read namespace %q: %w", name, err)
	}
	return namespace.Labels, nil
}

// CachedNamespaceLabels is NamespaceLabels for a caller that will ask again soon, and so needs no request.
// known is false for a namespace that does not exist, or that the cache has yet to see.
func (v *View) CachedNamespaceLabels(name string) (labels map[string]string, known bool) {
	if v.namespaces == nil {
		return nil, true
	}
	if item, found, _ := v.namespaces.GetStore().GetByKey(name); found {
		return item.(*corev1.Namespace).Labels, true
	}
	return nil, false
}

// GatewayNamespaceLabels is NamespaceLabels for the namespace of a Service's Gateway. A forged label may name one that
// does not exist, and must not fail the review: that would get the Service past an entry that fails open.
func (v *View) GatewayNamespaceLabels(ctx context.Context, svc *corev1.Service) (map[string]string, error) {
	name := policy.GatewayNamespace(svc)
	if name == "" {
		return nil, nil
	}
	labels, err := v.NamespaceLabels(ctx, name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return labels, err
}

func indexLoadBalancers(item any) ([]string, error) {
	if item.(*corev1.Service).Spec.Type == corev1.ServiceTypeLoadBalancer {
		return []string{loadBalancerIndex}, nil
	}
	return nil, nil
}
