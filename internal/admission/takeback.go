package admission

import (
	"slices"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

// takeBack undoes an intent before it gets its next value, which may be unset.
// What has to stay, such as an explicit "off", stays in the record.
func (t *translation) takeBack(name provider.Intent, next intent.Value) {
	if _, recorded := t.record[name]; !recorded {
		return
	}
	addressFields := t.provider.Read(t.svc).AddressFields
	previous, known := t.cfg.Pool(string(t.record[name].Value))
	fromAlias := known && !previous.Allocates()
	var removed []string
	annotations := map[string]string{}
	for key, value := range t.record[name].Wrote {
		isAddress := name == provider.IntentIPPool && !fromAlias && slices.Contains(addressFields, key)
		switch {
		case declared(t.svc, key):
			t.disown(key)
		case isAddress && t.keepsAddress(next):
		case isAddress || provider.IsField(key):
			removed = append(removed, key)
		default:
			annotations[key] = value
		}
	}
	edit := t.provider.Undo(t.svc, annotations)
	edit.Remove = append(edit.Remove, removed...)
	t.commit(name, "", edit.ChangesTo(t.svc))
}

// keepsAddress is true unless the Service moves to another pool or names another address.
func (t *translation) keepsAddress(next intent.Value) bool {
	if next == "" {
		return len(t.provider.Read(t.svc).AddressFields) == 1
	}
	pool, ok := t.cfg.Pool(string(next))
	return ok && pool.Allocates() && t.meets(t.svc, provider.IntentIPPool, next)
}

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
