package admission

import (
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
)

// declared reports whether the user's applied manifest states a setting. That is the only sign that a user
// has replaced a neutral annotation by the very key that lbshim wrote for it, which must then stay on.
// A manifest that has lbshim.io/applied too is an export of the live object, and says nothing.
func declared(svc *corev1.Service, key string) bool {
	if manifest, ok := svc.Annotations[corev1.LastAppliedConfigAnnotation]; ok {
		value, _ := provider.Setting(svc, key)
		stated := gjson.Get(manifest, pathOf(key, ""))
		if stated.Exists() && stated.Str == value && !gjson.Get(manifest, pathOf(api.AnnotationApplied, "")).Exists() {
			return true
		}
	}
	for _, manager := range svc.ManagedFields {
		if manager.Operation != metav1.ManagedFieldsOperationApply || manager.FieldsV1 == nil {
			continue
		}
		// Many charts state externalTrafficPolicy Cluster, and so own the field whatever lbshim made of it.
		fields, err := manager.FieldsV1.MarshalJSON()
		if err == nil && key != fieldTrafficPolicy &&
			gjson.GetBytes(fields, pathOf(key, "f:")).Exists() && !gjson.GetBytes(fields, pathOf(api.AnnotationApplied, "f:")).Exists() {
			return true
		}
	}
	return false
}

// pathOf locates a setting in a manifest, or with the mark f: in a set of managed fields.
func pathOf(key, mark string) string {
	if provider.IsField(key) {
		return mark + "spec." + mark + key[len("spec."):]
	}
	return mark + "metadata." + mark + "annotations." + mark + gjson.Escape(key)
}
