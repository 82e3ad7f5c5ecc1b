package check

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

// assumedIngress has the addresses that the Service requests, or else one empty entry, which says that it is live and no more.
func assumedIngress(svc *corev1.Service, serving *provider.Provider) (ingress []corev1.LoadBalancerIngress) {
	if serving != nil {
		for _, address := range serving.Read(svc).Addresses {
			ingress = append(ingress, corev1.LoadBalancerIngress{IP: address.String()})
		}
	}
	if len(ingress) == 0 {
		return []corev1.LoadBalancerIngress{{}}
	}
	return ingress
}

// lastApplied is the manifest that kubectl apply recorded on a Service, or nil.
func lastApplied(live *corev1.Service) *corev1.Service {
	var last corev1.Service
	if json.Unmarshal([]byte(live.Annotations[corev1.LastAppliedConfigAnnotation]), &last) != nil {
		return nil
	}
	return &last
}

// keepOthersSettings adds to a manifest what an apply leaves of an exported Service: all that no manifest has stated.
// Without kubectl's record of that, the vendor's and lbshim's keys are taken for the manifest's, but for write-backs.
// What lbshim wrote is left out, since admission puts it back.
func keepOthersSettings(cfg *config.Config, svc, live *corev1.Service) {
	last, serving := lastApplied(live), cfg.Providers().Select(live, "")
	isOthers := func(key string) bool {
		switch {
		case last != nil:
			return !provider.IsSet(last, key)
		case provider.IsField(key):
			// An allocator such as kube-vip's writes this field.
			return key == provider.FieldLoadBalancerIP && !serving.Readable()
		}
		return !admission.IsSetting(cfg, key) || serving.Provider != nil && serving.Provider.WritesBack(key)
	}
	record, _ := intent.ParseRecord(live.Annotations[api.AnnotationApplied])
	kept := admission.Changes(svc, live).Set
	maps.DeleteFunc(kept, func(key, value string) bool {
		return provider.IsSet(svc, key) || key == provider.FieldTrafficPolicy && svc.Spec.ExternalTrafficPolicy != "" ||
			key == api.AnnotationApplied || key == corev1.LastAppliedConfigAnnotation || record.Wrote(key, value) || !isOthers(key)
	})
	provider.Edit{Set: kept}.Apply(svc)
	// A class cannot be removed, and a webhook may have set it.
	svc.Spec.LoadBalancerClass = cmp.Or(svc.Spec.LoadBalancerClass, live.Spec.LoadBalancerClass)
}

// keepAllocations fills in what the API server carries over when an update leaves it out.
func keepAllocations(svc, live *corev1.Service) {
	spec, was := &svc.Spec, &live.Spec
	spec.IPFamilyPolicy = cmp.Or(spec.IPFamilyPolicy, was.IPFamilyPolicy)
	if len(spec.IPFamilies) == 0 && was.IPFamilyPolicy != nil && *spec.IPFamilyPolicy == *was.IPFamilyPolicy {
		spec.IPFamilies = was.IPFamilies
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		if at := slices.IndexFunc(was.Ports, func(old corev1.ServicePort) bool { return old.Name == port.Name }); at >= 0 {
			port.NodePort = cmp.Or(port.NodePort, was.Ports[at].NodePort)
		}
	}
}

// asUpdated returns the live Service as the old object of an update to svc.
func asUpdated(live, svc *corev1.Service) *corev1.Service {
	old := live.DeepCopy()
	// Nothing shows that a variable stood for another value than the new one.
	admission.Changes(old, svc).Only(func(key string) bool {
		value, _ := provider.Setting(old, key)
		return strings.Contains(value, "${")
	}).Apply(old)
	// Admission skips an update that changes nothing, and old faults are to be shown too. An apply does change this key.
	metav1.SetMetaDataAnnotation(&old.ObjectMeta, corev1.LastAppliedConfigAnnotation, "")
	return old
}
