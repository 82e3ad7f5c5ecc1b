package admission

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/provider"
)

const (
	fieldTrafficPolicy = provider.FieldTrafficPolicy
	fieldAddress       = provider.FieldLoadBalancerIP
)

func has(svc *corev1.Service, key, value string) bool {
	got, ok := provider.Setting(svc, key)
	return ok && got == value
}

func sameSetting(a, b *corev1.Service, key string) bool {
	inA, okA := provider.Setting(a, key)
	inB, okB := provider.Setting(b, key)
	return okA == okB && (!okA || inA == inB)
}

// sameSettings ignores the order of a list's items.
func sameSettings(a, b *corev1.Service) bool {
	return !slices.ContainsFunc(Changes(a, b).Keys(), func(key string) bool {
		items := provider.Items(key, a.Annotations[key])
		return items == nil || !maps.Equal(items, provider.Items(key, b.Annotations[key]))
	})
}

func set(key, value string) provider.Edit { return provider.Edit{Set: map[string]string{key: value}} }

func unset(keys ...string) provider.Edit { return provider.Edit{Remove: keys} }

// Changes is the edit that turns one Service's settings into another's.
func Changes(before, after *corev1.Service) provider.Edit {
	edit := provider.Edit{Set: map[string]string{}}
	fields := []string{fieldTrafficPolicy, fieldAddress}
	for _, key := range slices.AppendSeq(slices.AppendSeq(fields, maps.Keys(before.Annotations)), maps.Keys(after.Annotations)) {
		switch value, present := provider.Setting(after, key); {
		case sameSetting(before, after, key):
		case present || key == fieldTrafficPolicy:
			edit.Set[key] = value
		default:
			edit.Remove = append(edit.Remove, key)
		}
	}
	return edit
}

// with returns an edited copy, or the Service itself when the edit is empty.
func with(svc *corev1.Service, edit provider.Edit) *corev1.Service {
	if len(edit.Set)+len(edit.Remove) == 0 {
		return svc
	}
	edited := *svc
	edited.Annotations = maps.Clone(svc.Annotations)
	edit.Apply(&edited)
	return &edited
}
