package admission

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/provider"
)

// A setting is something that lbshim may write: an annotation, or one of these fields.
const (
	fieldTrafficPolicy = provider.FieldTrafficPolicy
	fieldAddress       = provider.FieldLoadBalancerIP
)

func isField(key string) bool { return key == fieldTrafficPolicy || key == fieldAddress }

// get counts externalTrafficPolicy Cluster as unset, because the API server fills it in.
func get(svc *corev1.Service, key string) (value string, ok bool) {
	switch key {
	case fieldTrafficPolicy:
		policy := svc.Spec.ExternalTrafficPolicy
		return string(policy), policy != "" && policy != corev1.ServiceExternalTrafficPolicyCluster
	case fieldAddress:
		return svc.Spec.LoadBalancerIP, svc.Spec.LoadBalancerIP != ""
	}
	value, ok = svc.Annotations[key]
	return value, ok
}

func has(svc *corev1.Service, key, value string) bool {
	got, ok := get(svc, key)
	return ok && got == value
}

func sameSetting(a, b *corev1.Service, key string) bool {
	inA, okA := get(a, key)
	inB, okB := get(b, key)
	return okA == okB && (!okA || inA == inB)
}

// Change is one setting that is written or removed.
type Change struct {
	// Key is an annotation key, or with Field set spec.externalTrafficPolicy or spec.loadBalancerIP.
	Key, Value     string
	Field, Removed bool
}

func set(key, value string) Change { return Change{Key: key, Value: value, Field: isField(key)} }

func unset(key string) Change { return Change{Key: key, Field: isField(key), Removed: true} }

func (c Change) apply(svc *corev1.Service) {
	switch {
	case !c.Field && c.Removed:
		delete(svc.Annotations, c.Key)
	case !c.Field && svc.Annotations == nil:
		svc.Annotations = map[string]string{c.Key: c.Value}
	case !c.Field:
		svc.Annotations[c.Key] = c.Value
	case c.Key == fieldAddress:
		svc.Spec.LoadBalancerIP = c.Value
	default:
		svc.Spec.ExternalTrafficPolicy = cmp.Or(corev1.ServiceExternalTrafficPolicy(c.Value), corev1.ServiceExternalTrafficPolicyCluster)
	}
}

// changesOf lists what an edit would really change on the Service, sorted by key.
func changesOf(edit provider.Edit, svc *corev1.Service) []Change {
	var changes []Change
	add := func(change Change) {
		if current, ok := get(svc, change.Key); ok == change.Removed || ok && current != change.Value {
			changes = append(changes, change)
		}
	}
	for key, value := range edit.Set {
		add(set(key, value))
	}
	for _, key := range edit.Remove {
		if _, alsoSet := edit.Set[key]; !alsoSet {
			add(unset(key))
		}
	}
	switch edit.TrafficPolicy {
	case corev1.ServiceExternalTrafficPolicyLocal:
		add(set(fieldTrafficPolicy, string(edit.TrafficPolicy)))
	case corev1.ServiceExternalTrafficPolicyCluster:
		add(unset(fieldTrafficPolicy))
	}
	if edit.LoadBalancerIP != "" {
		add(set(fieldAddress, edit.LoadBalancerIP))
	}
	return sorted(changes)
}

// Changes lists what Mutate did to a Service, sorted by key.
func Changes(before, after *corev1.Service) []Change {
	var changes []Change
	for key, value := range after.Annotations {
		if was, ok := before.Annotations[key]; !ok || was != value {
			changes = append(changes, Change{Key: key, Value: value})
		}
	}
	for key := range before.Annotations {
		if _, ok := after.Annotations[key]; !ok {
			changes = append(changes, Change{Key: key, Removed: true})
		}
	}
	if !sameSetting(before, after, fieldTrafficPolicy) {
		changes = append(changes, set(fieldTrafficPolicy, string(after.Spec.ExternalTrafficPolicy)))
	}
	if address := after.Spec.LoadBalancerIP; address != before.Spec.LoadBalancerIP {
		changes = append(changes, Change{Key: fieldAddress, Value: address, Field: true, Removed: address == ""})
	}
	return sorted(changes)
}

func sorted(changes []Change) []Change {
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Key, b.Key) })
	return changes
}

// fork copies a Service deeply enough for its settings to be changed.
func fork(svc *corev1.Service) *corev1.Service {
	forked := *svc
	forked.Annotations = maps.Clone(svc.Annotations)
	return &forked
}

// with returns a copy that has the changes, or the Service itself when there are none.
func with(svc *corev1.Service, changes []Change) *corev1.Service {
	if len(changes) == 0 {
		return svc
	}
	changed := fork(svc)
	for _, change := range changes {
		change.apply(changed)
	}
	return changed
}
