package admission

import (
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
)

const addressPools = `pools: [{name: a, addresses: [192.0.2.0/28]}, {name: b, addresses: [198.51.100.0/28]}]`

func withDefaults(name, defaults string) string {
	return "provider: " + name + "\npolicy: {rules: [{defaults: " + defaults + "}]}\n" + addressPools
}

func asClusterIP(svc *corev1.Service) { svc.Spec.Type = corev1.ServiceTypeClusterIP }

func asLoadBalancer(svc *corev1.Service) { svc.Spec.Type = corev1.ServiceTypeLoadBalancer }

func TestIntents(t *testing.T) {
	tell(t, map[string]story{
		"a changed intent swaps the keys and a removed one takes them back": {"provider: scaleway", []step{
			{replace: settings{proxy: "v1"}, want: settings{scwV1: "true"}},
			{patch: settings{proxy: "v2"}, want: settings{scwV2: "true"}},
			{replace: settings{proxy: "v1"}, want: settings{scwV1: "true"}},
			{patch: settings{proxy: gone}, want: settings{}, warned: "intent-taken-back"},
		}},
		"a key whose removal would not turn PROXY off is set to off, and stays lbshim's": {"provider: hetzner", []step{
			{replace: settings{proxy: "true"}, want: settings{hzProxy: "true"}},
			{patch: settings{proxy: gone}, want: settings{hzProxy: "false"}, warned: "intent-taken-back"},
			{replace: settings{}, want: settings{hzProxy: "false"}},
			{patch: settings{proxy: "true"}, want: settings{hzProxy: "true"}},
		}},
		"a vendor key that agrees stays the user's": {"provider: hetzner", []step{
			{replace: settings{proxy: "true", hzProxy: "1"}, want: settings{hzProxy: "1"}},
			{patch: settings{proxy: gone}, want: settings{hzProxy: "1"}},
		}},
		"the intent takes over when the user's agreeing key goes": {"provider: hetzner", []step{
			{replace: settings{proxy: "true", hzProxy: "1"}},
			{patch: settings{hzProxy: gone}, want: settings{hzProxy: "true"}},
		}},
		"a key that client-side apply now declares survives the intent's removal": {"provider: hetzner", []step{
			{replace: settings{proxy: "true"}},
			{
				patch: settings{proxy: gone, corev1.LastAppliedConfigAnnotation: `{"metadata":{"annotations":{"` + hzProxy + `":"true"}}}`},
				want:  settings{hzProxy: "true"},
			},
		}},
		"a key that server-side apply now declares survives the intent's removal": {"provider: hetzner", []step{
			{replace: settings{proxy: "true"}},
			{patch: settings{proxy: gone}, want: settings{hzProxy: "true"}, shape: func(svc *corev1.Service) {
				fields := &metav1.FieldsV1{}
				_ = fields.UnmarshalJSON([]byte(`{"f:metadata":{"f:annotations":{"f:` + hzProxy + `":{}}}}`))
				svc.ManagedFields = []metav1.ManagedFieldsEntry{{Operation: metav1.ManagedFieldsOperationApply, FieldsV1: fields}}
			}},
		}},
		"a deleted key comes back with a warning": {"provider: hetzner", []step{
			{replace: settings{proxy: "true"}},
			{patch: settings{hzProxy: gone}, want: settings{hzProxy: "true"}, warned: "applied-restored"},
		}},
		"the traffic policy is written, kept and taken back": {"provider: metallb", []step{
			{replace: settings{clientIP: "true"}, want: settings{fieldTrafficPolicy: "Local"}, warned: "*"},
			{replace: settings{clientIP: "true"}, want: settings{fieldTrafficPolicy: "Local"}, warned: "*"},
			{patch: settings{clientIP: gone}, want: settings{}, warned: "intent-taken-back"},
		}},
		"an intent older than the install does not change the live load balancer": {"provider: hetzner", []step{
			{unseen: settings{proxy: "true", l4: "yes"}},
			{patch: settings{"note": "x"}, want: settings{"note": "x"}, warned: "intent-malformed intent-not-in-effect"},
		}},
		"keys of an earlier load balancer are not the user's": {"provider: scaleway", []step{
			{replace: settings{proxy: "v1"}},
			{patch: settings{proxy: "v2"}, shape: asClusterIP, want: settings{scwV1: "true"}},
			{patch: settings{}, shape: asLoadBalancer, want: settings{scwV2: "true"}},
		}},
	})
}

func TestAnIntentIsNotRefusedForWhatTheSameWriteClearsAway(t *testing.T) {
	const (
		protocol = "service.beta.kubernetes.io/linode-loadbalancer-default-protocol"
		header   = "service.beta.kubernetes.io/linode-loadbalancer-default-proxy-protocol"
	)
	http := step{replace: settings{l4: "false"}, want: settings{protocol: "http"}}
	tell(t, map[string]story{
		"another intent changes": {"provider: linode", []step{
			http,
			{patch: settings{proxy: "v2"}, denied: "intent-unsupported"},
			{patch: settings{proxy: "v2", l4: "true"}, want: settings{protocol: "tcp", header: "v2"}},
		}},
		"another intent goes": {"provider: linode", []step{
			http,
			{replace: settings{proxy: "v2"}, want: settings{header: "v2"}, warned: "*"},
		}},
		"an annotation default arrives or returns": {defaulting("vultr", vultrProxy, "true"), []step{
			{replace: settings{clientIP: "true", vultrProxy: "false"}, denied: "intent-unsupported"},
			{replace: settings{clientIP: "true"}, want: settings{vultrProxy: "true"}, warned: "default-proxy-protocol"},
			{replace: settings{vultrProxy: "false"}, want: settings{vultrProxy: "false"}},
			{replace: settings{clientIP: "true"}, want: settings{vultrProxy: "true"}, warned: "default-restored"},
		}},
	})
}

func TestAPortWithBothProxyVersionsMeetsNeither(t *testing.T) {
	own := settings{scwV2: "true"}
	tell(t, map[string]story{"whichever comes first": {"provider: scaleway", []step{
		{replace: settings{scwV2: "true", proxy: "v1"}, denied: "intent-contradiction"},
		{replace: own},
		{patch: settings{proxy: "v1"}, denied: "intent-contradiction", want: own},
		{patch: settings{proxy: "v1", scwV2: gone}, want: settings{scwV1: "true"}},
		{patch: settings{scwV2: "true"}, denied: "intent-contradiction", warned: "invalid-combination"},
	}}})
}

func TestRefusalsDenyEvenInAuditMode(t *testing.T) {
	audit := func(name string) string { return "provider: " + name + "\npolicy: {mode: audit}\n" + addressPools }
	refused := func(name string, with settings, code string) story {
		return story{audit(name), []step{{replace: with, denied: code}}}
	}
	tell(t, map[string]story{
		"malformed":                    refused("hetzner", settings{proxy: "yes"}, "intent-malformed"),
		"malformed ip-mode":            refused("hetzner", settings{api.AnnotationIPMode: "proxy"}, "intent-malformed"),
		"no PROXY on Cloud Director":   refused("vcd", settings{proxy: "v2"}, "intent-unsupported"),
		"client IP without PROXY":      refused("hetzner", settings{clientIP: "true"}, "intent-unsupported"),
		"a pool that is nowhere":       refused("hetzner", settings{ipPool: "c"}, "intent-unsupported"),
		"addresses that nothing reads": refused("hetzner", settings{ipPool: "a"}, "intent-unsupported"),
		"Proxy on a pass-through":      refused("metallb", settings{api.AnnotationIPMode: "Proxy"}, "intent-unsupported"),
		"no provider":                  refused("auto", settings{proxy: "v2"}, "intent-no-provider"),
		"a contradicting key":          refused("hetzner", settings{proxy: "true", hzProxy: "false"}, "intent-contradiction"),
		"a contradicting port list":    refused("scaleway", settings{proxy: "v2", scwV2: "80"}, "intent-contradiction"),
		"a contradicting field":        refused("metallb", settings{clientIP: "false", fieldTrafficPolicy: "Local"}, "intent-contradiction"),
		"an address outside the pool":  refused("vcd", settings{ipPool: "a", fieldAddress: "198.51.100.1"}, "intent-contradiction"),
		"the vendor's ipMode key": refused("scaleway",
			settings{api.AnnotationIPMode: "VIP", "service.beta.kubernetes.io/scw-loadbalancer-ip-mode": "Proxy"}, "intent-contradiction"),
		"an edit of lbshim's key": {audit("hetzner"), []step{
			{replace: settings{proxy: "true"}},
			{patch: settings{hzProxy: "false"}, denied: "intent-contradiction"},
		}},
		"removing the PROXY header that carries the client's address": {audit("hetzner"), []step{
			{replace: settings{proxy: "true", clientIP: "true"}},
			{patch: settings{proxy: gone}, denied: "intent-unsupported"},
		}},
		"another kind than the live one": {audit("digitalocean"), []step{
			{unseen: settings{doType: "REGIONAL_NETWORK"}},
			{patch: settings{proxy: "true"}, denied: "intent-unsupported"},
			{replace: settings{proxy: "true"}, denied: "intent-unsupported"},
		}},
	})
}

func TestDefaults(t *testing.T) {
	hetzner := withDefaults("hetzner", "{proxyProtocol: true}")
	tell(t, map[string]story{
		"a default survives a replace": {hetzner, []step{
			{replace: settings{}, want: settings{hzProxy: "true"}, warned: "default-proxy-protocol"},
			{replace: settings{"note": "x"}, want: settings{hzProxy: "true", "note": "x"}},
		}},
		"a vendor key's false skips it": {hetzner, []step{{replace: settings{hzProxy: "false"}, want: settings{hzProxy: "false"}}}},
		"a neutral false skips it":      {hetzner, []step{{replace: settings{proxy: "false"}, want: settings{hzProxy: "false"}}}},
		"a live load balancer gets none": {hetzner, []step{
			{unseen: settings{}},
			{patch: settings{"note": "x"}, want: settings{"note": "x"}},
		}},
		"a change of type gets it, whatever the record claims": {hetzner, []step{
			{unseen: settings{api.AnnotationApplied: `{"intents":{"proxy-protocol":{"default":"none","value":"none"}},"version":1}`}, shape: asClusterIP},
			{patch: settings{}, shape: asLoadBalancer, want: settings{hzProxy: "true"}, warned: "default-proxy-protocol"},
		}},
		"it gives way to the user's key and returns on a rollback": {withDefaults("scaleway", "{proxyProtocol: v2}"), []step{
			{replace: settings{}, want: settings{scwV2: "true"}, warned: "default-proxy-protocol"},
			{patch: settings{scwV1: "true"}, want: settings{scwV1: "true"}, warned: "intent-taken-back"},
			{patch: settings{scwV1: gone}, want: settings{scwV2: "true"}, warned: "default-restored"},
			{patch: settings{proxy: "none"}},
			{patch: settings{proxy: gone}, want: settings{scwV2: "true"}, warned: "default-restored"},
		}},
		"it gives way to an edit of its own key": {hetzner, []step{
			{replace: settings{}, warned: "default-proxy-protocol"},
			{patch: settings{hzProxy: "false"}, want: settings{hzProxy: "false"}},
			{patch: settings{"note": "x"}, want: settings{hzProxy: "false", "note": "x"}},
			{replace: settings{}, want: settings{hzProxy: "true"}, warned: "default-restored"},
		}},
		"it never causes the refusal of an intent": {hetzner, []step{
			{replace: settings{clientIP: "false"}, want: settings{}, warned: "default-skipped"},
		}},
		"one that the provider cannot honour is skipped": {withDefaults("vcd", "{proxyProtocol: v2}"), []step{
			{replace: settings{}, want: settings{}, warned: "default-skipped"},
		}},
		"without a provider it is skipped": {withDefaults("auto", "{l4Mode: true}"), []step{
			{replace: settings{}, want: settings{}, warned: "default-skipped"},
		}},
		"Cluster counts as unset": {withDefaults("metallb", "{preserveClientIP: true}"), []step{
			{replace: settings{}, want: settings{fieldTrafficPolicy: "Local"}, warned: "*"},
		}},
		"pinning the address does not leave the default pool": {withDefaults("metallb", "{ipPool: own}"), []step{
			{replace: settings{}, want: settings{mlbPool: "own"}},
			{patch: settings{mlbIPs: "203.0.113.1"}, want: settings{mlbPool: "own", mlbIPs: "203.0.113.1"}},
		}},
		"the first rule's default wins": {"provider: scaleway\npolicy: {rules: [{namespaces: [other], defaults: {proxyProtocol: none}}, " +
			"{defaults: {proxyProtocol: v1}}, {defaults: {proxyProtocol: v2}}]}", []step{
			{replace: settings{}, want: settings{scwV1: "true"}, warned: "default-proxy-protocol"},
		}},
	})
}

func TestPools(t *testing.T) {
	tell(t, map[string]story{
		"an address stays until the pool changes": {"provider: vcd\n" + addressPools, []step{
			{replace: settings{ipPool: "a"}, want: settings{fieldAddress: "192.0.2.0"}},
			{replace: settings{}, want: settings{fieldAddress: "192.0.2.0"}},
			{replace: settings{ipPool: "a"}, want: settings{fieldAddress: "192.0.2.0"}},
			{patch: settings{ipPool: "b"}, want: settings{fieldAddress: "198.51.100.0"}, warned: "*"},
		}},
		"a chart's empty loadBalancerIP is no cause for a warning": {"provider: vcd\n" + addressPools, []step{
			{replace: settings{ipPool: "a"}},
			{patch: settings{fieldAddress: ""}, want: settings{fieldAddress: "192.0.2.0"}},
		}},
		"a named address in the pool is kept": {"provider: vcd\n" + addressPools, []step{
			{replace: settings{ipPool: "a", fieldAddress: "192.0.2.7"}, want: settings{fieldAddress: "192.0.2.7"}},
		}},
		"a named address skips the default": {withDefaults("vcd", "{ipPool: a}"), []step{
			{replace: settings{fieldAddress: "203.0.113.9"}, want: settings{fieldAddress: "203.0.113.9"}},
		}},
		"a pool may stand for annotations": {"provider: scaleway\npools: [{name: inner, annotations: {" + scwPrivate + ": 'true'}}]", []step{
			{replace: settings{ipPool: "inner", scwPrivate: "false"}, denied: "intent-contradiction"},
			{replace: settings{ipPool: "inner"}, want: settings{scwPrivate: "true"}, warned: "*"},
		}},
	})
}

func TestARemovedPoolMovesNoService(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, withDefaults("vcd", "{ipPool: a}"))}
	c.write(t, newService(settings{ipPool: "b"}))
	c.cfg = parseConfig(t, "provider: vcd\npolicy: {mode: enforce}")
	if verdict := c.write(t, newService(settings{ipPool: "b"})); verdict.Denied() || c.stored.Spec.LoadBalancerIP != "198.51.100.0" {
		t.Errorf("address %q, denials %v", c.stored.Spec.LoadBalancerIP, verdict.Denials)
	}
}

func TestAnExportedManifestOnlyPrefersItsAddress(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, withDefaults("vcd", "{ipPool: a}"))}
	own := netip.MustParseAddr("192.0.2.9")
	exported, err := Mutate(c.cfg, c.request(newService(nil))).Assign(own)
	if err != nil {
		t.Fatal(err)
	}
	copied := Mutate(c.cfg, c.request(exported.Service))
	if copied.Pool == nil || !slices.Equal(copied.Preferred, []netip.Addr{own}) || copied.Service.Spec.LoadBalancerIP != "" {
		t.Errorf("pool %v, preferred %v, address %q", copied.Pool, copied.Preferred, copied.Service.Spec.LoadBalancerIP)
	}
}

func TestAStoredRecordAddsNothing(t *testing.T) {
	const newer = `{"version":2}`
	tell(t, map[string]story{
		"a key that the old object lacks is not restored": {"provider: hetzner", []step{
			{unseen: settings{api.AnnotationApplied: `{"intents":{"l4-mode":{"value":"false","wrote":{"` + hzProtocol + `":"http"}}},"version":1}`}},
			{patch: settings{"note": "x"}, want: settings{"note": "x"}},
		}},
		"an unreadable one is dropped": {"provider: hetzner", []step{
			{unseen: settings{api.AnnotationApplied: "{", hzProxy: "true"}},
			{patch: settings{"note": "x"}, want: settings{hzProxy: "true", "note": "x"}, warned: "applied-unreadable"},
			{patch: settings{"note": "y"}},
		}},
		"a newer one is kept": {"provider: hetzner", []step{
			{unseen: settings{api.AnnotationApplied: newer}},
			{replace: settings{"note": "x"}, warned: "applied-unreadable"},
			{patch: settings{"note": "y"}, warned: "applied-unreadable"},
		}},
	})
}
