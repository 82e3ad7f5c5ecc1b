package provider

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// IsField tells the two fields that lbshim may write from annotations. Both kinds are settings, named by a key.
func IsField(key string) bool { return key == FieldTrafficPolicy || key == FieldLoadBalancerIP }

// Setting reads an annotation, an item or a field. externalTrafficPolicy Cluster is unset, because the API server fills it in.
func Setting(svc *corev1.Service, key string) (value string, ok bool) {
	switch key {
	case FieldTrafficPolicy:
		policy := svc.Spec.ExternalTrafficPolicy
		return string(policy), policy != "" && policy != corev1.ServiceExternalTrafficPolicyCluster
	case FieldLoadBalancerIP:
		return svc.Spec.LoadBalancerIP, svc.Spec.LoadBalancerIP != ""
	}
	if annotation, _, isItem := cutItemKey(key); isItem {
		value, ok = Items(annotation, svc.Annotations[annotation])[key]
		return value, ok
	}
	value, ok = svc.Annotations[key]
	return value, ok
}

// IsSet reports whether the Service has a setting.
func IsSet(svc *corev1.Service, key string) bool {
	_, ok := Setting(svc, key)
	return ok
}

// Edit is a change to a Service's settings. Set wins over Remove.
type Edit struct {
	Set    map[string]string
	Remove []string
}

// Keys lists the settings that the edit touches, sorted.
func (e Edit) Keys() []string {
	keys := slices.AppendSeq(slices.Clone(e.Remove), maps.Keys(e.Set))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Apply changes the Service in place.
func (e Edit) Apply(svc *corev1.Service) {
	for _, key := range e.Keys() {
		switch value, set := e.Set[key]; {
		case key == FieldLoadBalancerIP:
			svc.Spec.LoadBalancerIP = value
		case key == FieldTrafficPolicy:
			svc.Spec.ExternalTrafficPolicy = cmp.Or(corev1.ServiceExternalTrafficPolicy(value), corev1.ServiceExternalTrafficPolicyCluster)
		case AnnotationOf(key) != key:
			editItem(svc, key, value, set).Apply(svc)
		case set:
			metav1.SetMetaDataAnnotation(&svc.ObjectMeta, key, value)
		default:
			delete(svc.Annotations, key)
		}
	}
}

// Only returns the part of the edit whose keys pass the test.
func (e Edit) Only(keep func(key string) bool) Edit {
	e = Edit{maps.Clone(e.Set), slices.Clone(e.Remove)}
	maps.DeleteFunc(e.Set, func(key, _ string) bool { return !keep(key) })
	e.Remove = slices.DeleteFunc(e.Remove, func(key string) bool { return !keep(key) })
	return e
}

// ChangesTo returns the part of the edit that would really change the Service.
func (e Edit) ChangesTo(svc *corev1.Service) Edit {
	return e.Only(func(key string) bool {
		current, present := Setting(svc, key)
		value, set := e.Set[key]
		return present != set || present && current != value
	})
}

// setKey is the edit that sets one key.
func setKey(name, value string) Edit { return Edit{Set: map[string]string{name: value}} }

// with returns the edit with one more key set.
func (e Edit) with(name, value string) Edit {
	e.Set = maps.Collect(maps.All(e.Set))
	e.Set[name] = value
	return e
}

// without returns the edit that also removes those of the keys that the Service has.
func (e Edit) without(s service, names ...string) Edit {
	for _, name := range names {
		if _, ok := s.Annotations[name]; ok {
			e.Remove = append(slices.Clip(e.Remove), name)
		}
	}
	return e
}
