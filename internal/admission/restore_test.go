package admission

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
)

const (
	doProxy = "service.beta.kubernetes.io/do-loadbalancer-enable-proxy-protocol"
	doID    = "kubernetes.digitalocean.com/load-balancer-id"

	vultrProxy = "service.beta.kubernetes.io/vultr-loadbalancer-proxy-protocol"
)

func TestARestoreGetsNoNewDefaultThatChangesTheBytes(t *testing.T) {
	stories := map[string]story{}
	for name, sign := range map[string]func(*corev1.Service){
		"a status": func(svc *corev1.Service) {
			svc.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "203.0.113.1"}}
		},
		"the finalizer":  func(svc *corev1.Service) { svc.Finalizers = []string{api.CleanupFinalizer} },
		"Velero's label": func(svc *corev1.Service) { svc.Labels = settings{"velero.io/restore-name": "monday"} },
		"a UID":          func(svc *corev1.Service) { svc.UID = "1" },
		"allocated fields": func(svc *corev1.Service) {
			svc.Spec.ClusterIPs, svc.Spec.IPFamilies = []string{"10.0.0.1"}, []corev1.IPFamily{corev1.IPv4Protocol}
		},
	} {
		stories[name] = story{withDefaults("scaleway", "{proxyProtocol: v2, l4Mode: false, ipPool: a}"), []step{
			{replace: settings{}, shape: sign, want: settings{fieldAddress: "192.0.2.0"}, warned: "default-skipped"},
		}}
	}
	tell(t, stories)
}

func TestARestoreKeepsItsRecord(t *testing.T) {
	for name, tc := range map[string]struct {
		then, now string
		writes    []settings
		writeBack settings
	}{
		"a default that has gone":    {then: withDefaults("hetzner", "{proxyProtocol: true}"), now: "provider: hetzner", writes: []settings{{}}},
		"a default that has changed": {then: withDefaults("scaleway", "{proxyProtocol: v1}"), now: withDefaults("scaleway", "{proxyProtocol: v2}"), writes: []settings{{}}},
		"the controller's ID":        {then: "provider: digitalocean", now: "provider: digitalocean", writes: []settings{{proxy: "true"}}, writeBack: settings{doID: "1"}},
		"the way back":               {then: "provider: hetzner", now: "provider: hetzner", writes: []settings{{hzProxy: "true"}, {proxy: "true"}}},
		"an unknown provider":        {then: withDefaults("hetzner", "{proxyProtocol: true}"), now: "provider: auto", writes: []settings{{}}},
		"an intent that rests on an annotation default": {
			then: defaulting("vultr", vultrProxy, "true"), now: defaulting("vultr", vultrProxy, "true"), writes: []settings{{}, {clientIP: "true"}},
		},
	} {
		first, second := &cluster{cfg: parseConfig(t, tc.then)}, &cluster{cfg: parseConfig(t, tc.now)}
		for _, manifest := range tc.writes {
			first.write(t, newService(manifest))
		}
		export := edited(first.stored, tc.writeBack)
		if verdict := second.write(t, export); verdict.Denied() || !maps.Equal(second.stored.Annotations, export.Annotations) {
			t.Errorf("%s: exported %v, got %v, denied for %v", name, export.Annotations, second.stored, verdict.Denials)
		}
	}
}

func TestAnExportKeepsThePartOfItsRecordThatHolds(t *testing.T) {
	first, second := &cluster{cfg: parseConfig(t, "provider: hetzner")}, &cluster{cfg: parseConfig(t, "provider: hetzner")}
	first.write(t, newService(settings{proxy: "true", l4: "false"}))
	second.write(t, edited(first.stored, settings{l4: gone}))
	if record := storedRecord(second.stored); !record.Wrote(hzProxy, "true") || record.Wrote(hzProtocol, "http") || second.stored.Annotations[hzProtocol] != "http" {
		t.Errorf("got %v", second.stored.Annotations)
	}
}

func TestDigitalOceansKindAndID(t *testing.T) {
	limited := enforcing("digitalocean", "{allow: {l4Mode: [true]}}")
	roundTrip := func(config string, back step) story {
		back.patch, back.shape = settings{}, asLoadBalancer
		return story{config, []step{
			{replace: settings{proxy: "true"}},
			{user: controller, patch: settings{doID: "1"}},
			{patch: settings{}, shape: asClusterIP},
			back,
		}}
	}
	tell(t, map[string]story{
		"a leftover ID fixes no kind": roundTrip("provider: digitalocean", step{want: settings{doID: "1", doType: "REGIONAL", doProxy: "true"}}),
		"and goes where it is denied": roundTrip(limited, step{want: settings{doType: "REGIONAL", doProxy: "true"}, warned: "leftover-removed"}),
		"another field manager's ID is a leftover too": {limited, []step{
			{unseen: settings{doID: "1"}, shape: func(svc *corev1.Service) {
				fields := &metav1.FieldsV1{}
				_ = fields.UnmarshalJSON([]byte(`{"f:metadata":{"f:annotations":{"f:` + doID + `":{}}}}`))
				svc.Spec.Type, svc.ManagedFields = corev1.ServiceTypeClusterIP, []metav1.ManagedFieldsEntry{{FieldsV1: fields}}
			}},
			{patch: settings{}, shape: asLoadBalancer, want: settings{}, warned: "leftover-removed"},
		}},
		"a leftover type gives way to an applied intent": {"provider: digitalocean", []step{
			{unseen: settings{doID: "1", doType: "REGIONAL_NETWORK"}, shape: asClusterIP},
			{patch: settings{proxy: "true", corev1.LastAppliedConfigAnnotation: "{}"}, shape: asLoadBalancer,
				want: settings{doID: "1", doType: "REGIONAL", doProxy: "true"}},
		}},
		"the intent replaces the type and the PROXY key, and back": {limited, []step{
			{replace: settings{doType: "REGIONAL", doProxy: "true"}},
			{patch: settings{doType: gone, doProxy: gone, proxy: "true"}, want: settings{doType: "REGIONAL", doProxy: "true"}},
			{patch: settings{proxy: gone}, want: settings{doType: "REGIONAL", doProxy: "true"}, warned: kept},
		}},
	})
}

func TestAKeyThatTwoIntentsNeedOutlastsOne(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, "provider: digitalocean")}
	c.write(t, newService(settings{l4: "false"}))
	c.stored.Status = corev1.ServiceStatus{}
	if c.write(t, newService(settings{proxy: "true"})); c.stored.Annotations[doType] != "REGIONAL" {
		t.Errorf("got %v", c.stored.Annotations)
	}
}
