package cluster

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/policy"
)

// digestLength is that of 16 bytes in hexadecimal.
const digestLength = 32

// trimmer cuts objects down to what lbshim reads, so that a tenant cannot fill its memory with anything else.
// It builds new maps and slices, because those that it took entries out of would keep their size.
type trimmer struct {
	cfg *config.Config
	// The keys that the config names.
	annotations, serviceLabels, namespaceLabels sets.Set[string]
}

func newTrimmer(cfg *config.Config) *trimmer {
	t := &trimmer{cfg: cfg, annotations: sets.New[string](), namespaceLabels: sets.New[string]()}
	t.serviceLabels = sets.New(policy.ServiceLabels(cfg)...)
	for i := range cfg.Pools {
		t.annotations.Insert(slices.Collect(maps.Keys(cfg.Pools[i].Annotations))...)
	}
	for i := range cfg.Policy.Rules {
		rule := &cfg.Policy.Rules[i]
		t.namespaceLabels.Insert(config.SelectorKeys(rule.NamespaceSelector)...)
		t.annotations.Insert(rule.AnnotationKeys()...)
	}
	return t
}

func identity(object *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion,
	}
}

// service keeps a Service's identity, its type and the labels that rules read. Of a LoadBalancer, or one that has a
// condition of ours, it also keeps the spec, the status, and the annotations and finalizers that are read.
// Two revisions that differ in any annotation or in the spec still differ afterwards.
func (t *trimmer) service(svc *corev1.Service) {
	if isAbridged(svc) {
		return
	}
	whole := svc.ObjectMeta
	svc.ObjectMeta = identity(&whole)
	svc.Labels = only(whole.Labels, t.serviceLabels)
	if svc.Spec.Type != corev1.ServiceTypeLoadBalancer && !slices.ContainsFunc(svc.Status.Conditions, isOurs) {
		svc.Spec, svc.Status = corev1.ServiceSpec{Type: svc.Spec.Type}, corev1.ServiceStatus{}
		return
	}
	svc.CreationTimestamp, svc.DeletionTimestamp = whole.CreationTimestamp, whole.DeletionTimestamp
	svc.Annotations = t.foldUnread(whole.Annotations)
	for _, name := range whole.Finalizers {
		if name == api.CleanupFinalizer || t.reads(name) {
			svc.Finalizers = append(svc.Finalizers, name)
		}
	}
	// Others' conditions keep their places, since a patch names ours by its index.
	for i, condition := range svc.Status.Conditions {
		if !isOurs(condition) {
			svc.Status.Conditions[i] = metav1.Condition{Type: condition.Type, Status: condition.Status}
		}
	}
	abridgeIfLarge(svc)
}

func isOurs(condition metav1.Condition) bool { return strings.HasPrefix(condition.Type, api.Prefix) }

func (t *trimmer) reads(key string) bool {
	return strings.HasPrefix(key, api.Prefix) || t.annotations.Has(key) || t.cfg.Providers().MayRead(key)
}

// foldUnread replaces the annotations that nothing reads with their digest. It goes under the first of their keys,
// and under the first that each rule forbids, so that the Service still breaks the same rules.
func (t *trimmer) foldUnread(annotations map[string]string) map[string]string {
	unread := slices.DeleteFunc(slices.Sorted(maps.Keys(annotations)), t.reads)
	if len(unread) > 0 && len(t.cfg.Policy.Rules) > 0 {
		// A rule may forbid a key that was a default once, and only its value shows that lbshim wrote it.
		record, _ := intent.ParseRecord(annotations[api.AnnotationApplied])
		unread = slices.DeleteFunc(unread, func(key string) bool { return record.Wrote(key, annotations[key]) })
	}
	if len(unread) == 0 {
		return annotations
	}
	kept := sets.New(unread[0])
	for i := range t.cfg.Policy.Rules {
		if forbidden := t.cfg.Policy.Rules[i].ForbidAnnotations; len(forbidden) > 0 {
			kept.Insert(unread[max(0, slices.IndexFunc(unread, forbidden.Match))])
		}
	}
	isLong := func(key string) bool { return len(annotations[key]) > digestLength }
	if len(kept) == len(unread) && !slices.ContainsFunc(unread, isLong) {
		return annotations
	}
	folded, sum := map[string]string{}, digest(annotations, unread, nil)
	for key, value := range annotations {
		if _, isUnread := slices.BinarySearch(unread, key); !isUnread {
			folded[key] = value
		} else if kept.Has(key) {
			folded[key] = sum
		}
	}
	return folded
}

// digest covers the annotations of these keys, in this order, and the further bytes.
func digest(annotations map[string]string, keys []string, further []byte) string {
	hash := sha256.New()
	for _, key := range keys {
		fmt.Fprintf(hash, "%s %d %s", key, len(annotations[key]), annotations[key])
	}
	hash.Write(further)
	return fmt.Sprintf("%x", hash.Sum(nil)[:digestLength/2])
}

func (t *trimmer) namespace(namespace *corev1.Namespace) {
	labels := only(namespace.Labels, t.namespaceLabels)
	*namespace = corev1.Namespace{ObjectMeta: identity(&namespace.ObjectMeta)}
	namespace.Labels = labels
}

// only is nil when none of the keys is there.
func only(labels map[string]string, keys sets.Set[string]) (kept map[string]string) {
	for key := range keys {
		if value, found := labels[key]; found {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

func trimNode(node *corev1.Node) {
	*node = corev1.Node{
		ObjectMeta: identity(&node.ObjectMeta), Spec: corev1.NodeSpec{ProviderID: node.Spec.ProviderID},
		Status: corev1.NodeStatus{Addresses: node.Status.Addresses},
	}
}
