package admission

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

// fieldType and fieldPorts stand in a field manager's keys beside the settings.
const fieldType, fieldPorts = "spec.type", "spec.ports"

// manifest is what an update shows of the user's own manifest. A patch alone shows nothing of a key that has its
// value already, so after Helm 3 or kubectl edit lbshim cannot tell whether the user wants a key that it wrote.
type manifest struct {
	// stated holds settings of the request that the manifest is known to have.
	stated sets.Set[string]
	// complete is set when the manifest has no others.
	complete bool
	// addedByOthers holds the stored annotations of field managers that wrote no ports, as a controller's are.
	addedByOthers sets.Set[string]
}

func (r Request) manifest() manifest {
	m := manifest{stated: sets.New[string](), addedByOthers: sets.New[string]()}
	var applied corev1.Service
	if text := r.Service.Annotations[corev1.LastAppliedConfigAnnotation]; text != r.Old.Annotations[corev1.LastAppliedConfigAnnotation] &&
		json.Unmarshal([]byte(text), &applied) == nil {
		m.read(&applied, r.Service)
	}
	// A patch keeps the stored record, so this is a replace, whose request is the manifest.
	replaced := !sameSetting(r.Service, r.Old, api.AnnotationApplied)
	if replaced {
		m.read(r.Service, r.Service)
	}
	m.readManagedFields(r, replaced)
	return m
}

// read skips what the manifest's own record lists: that was exported with it, not chosen.
func (m *manifest) read(source, request *corev1.Service) {
	m.complete = true
	for key, value := range Changes(&corev1.Service{}, without(source, storedRecord(source))).Set {
		if has(request, key, value) {
			m.stated.Insert(key)
		}
		for item, value := range provider.Items(key, value) {
			if has(request, item, value) {
				m.stated.Insert(item)
			}
		}
	}
}

func (m *manifest) readManagedFields(r Request, replaced bool) {
	for _, manager := range r.Old.ManagedFields {
		keys := keysOf(manager)
		if !keys.Has(fieldPorts) {
			m.addedByOthers.Insert(keys.UnsortedList()...)
		}
		m.complete = m.complete || manager.Operation == metav1.ManagedFieldsOperationApply &&
			slices.ContainsFunc(intent.All, func(name provider.Intent) bool {
				return keys.Has(intent.Key(name)) && !sameSetting(r.Service, r.Old, intent.Key(name))
			})
	}
	for _, manager := range r.Service.ManagedFields {
		keys := keysOf(manager)
		if manager.Operation != metav1.ManagedFieldsOperationApply || keys.Has(api.AnnotationApplied) {
			continue
		}
		m.complete = m.complete || r.becomesLoadBalancer() && keys.Has(fieldType)
		for key := range keys {
			// Many charts state a field as Cluster or "", and so own it whatever lbshim made of it.
			// Only their own apply shows the value that they state.
			if provider.IsSet(r.Service, key) && (!provider.IsField(key) || m.complete && !replaced) {
				m.stated.Insert(key)
			}
		}
	}
}

// keysOf returns the annotations and the fields of the spec that a field manager owns.
func keysOf(manager metav1.ManagedFieldsEntry) sets.Set[string] {
	var owned struct {
		Metadata struct {
			Annotations map[string]struct{} `json:"f:annotations"`
		} `json:"f:metadata"`
		Spec map[string]struct{} `json:"f:spec"`
	}
	keys := sets.New[string]()
	if text, err := json.Marshal(manager.FieldsV1); err != nil || json.Unmarshal(text, &owned) != nil {
		return keys
	}
	for key := range owned.Metadata.Annotations {
		keys.Insert(strings.TrimPrefix(key, "f:"))
	}
	for field := range owned.Spec {
		keys.Insert("spec." + strings.TrimPrefix(field, "f:"))
	}
	return keys
}
