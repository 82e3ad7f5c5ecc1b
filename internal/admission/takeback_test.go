package admission

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
)

const kept, takenBack = "intent-setting-kept", "intent-taken-back"

func TestTheWayBackFromAnIntent(t *testing.T) {
	migrated := func(config, key, value, name, want string, then ...step) story {
		return story{config, append([]step{
			{replace: settings{key: value}, warned: "*"},
			{patch: settings{key: gone, name: want}, warned: "*"},
		}, then...)}
	}
	tell(t, map[string]story{
		"a patch returns to the user's key, which is then the user's": migrated("provider: hetzner", hzProxy, "true", proxy, "true",
			step{patch: settings{proxy: gone}, want: settings{hzProxy: "true"}, warned: kept},
			step{patch: settings{hzProxy: gone}, want: settings{}, warned: "*"}),
		"in the user's spelling": migrated("provider: scaleway", scwV2, "*", proxy, "v2",
			step{patch: settings{proxy: gone}, want: settings{scwV2: "*"}, warned: kept}),
		"unless that is forbidden by now": migrated("provider: scaleway", scwV2, "*", proxy, "v2",
			step{config: enforcing("scaleway", "{forbidAnnotations: ["+scwV2+"]}"), patch: settings{proxy: gone}, want: settings{}, warned: takenBack}),
		"but never to a key that would turn PROXY on": migrated("provider: hetzner", hzProxy, "true", proxy, "false",
			step{patch: settings{proxy: gone}, want: settings{hzProxy: "false"}}),
		"after other values": migrated("provider: hetzner", hzProxy, "true", proxy, "false",
			step{patch: settings{proxy: "true"}},
			step{patch: settings{proxy: gone}, want: settings{hzProxy: "true"}, warned: kept}),
		"to a field": migrated("provider: metallb", fieldTrafficPolicy, "Local", clientIP, "true",
			step{patch: settings{clientIP: gone}, want: settings{fieldTrafficPolicy: "Local"}, warned: kept}),
		"to a pool": migrated("provider: metallb", mlbPool, "own", ipPool, "own",
			step{patch: settings{ipPool: gone}, want: settings{mlbPool: "own"}, warned: kept}),
		"to the same address in another field": {"provider: metallb\npools: [{name: p, addresses: [192.0.2.1]}]", []step{
			{replace: settings{ipPool: "p"}},
			{replace: settings{fieldAddress: "192.0.2.1"}, want: settings{fieldAddress: "192.0.2.1"}},
		}},
		"to an off that a default would turn on": migrated(withDefaults("hetzner", "{proxyProtocol: true}"), hzProxy, "false", proxy, "false",
			step{patch: settings{proxy: gone}, want: settings{hzProxy: "false"}}),
		"by way of ClusterIP": migrated("provider: hetzner", hzProxy, "true", proxy, "true",
			step{patch: settings{proxy: gone}, shape: asClusterIP},
			step{patch: settings{}, shape: asLoadBalancer, want: settings{hzProxy: "true"}, warned: kept}),
		"a replace that has the key keeps it": {"provider: hetzner", []step{
			{replace: settings{proxy: "true"}},
			{replace: settings{hzProxy: "true"}, want: settings{hzProxy: "true"}},
		}},
		"a replace that lacks it turns PROXY off": migrated("provider: hetzner", hzProxy, "true", proxy, "true",
			step{replace: settings{}, want: settings{hzProxy: "false"}, warned: takenBack}),
		"so does an apply": migrated("provider: hetzner", hzProxy, "true", proxy, "true",
			step{patch: settings{proxy: gone, corev1.LastAppliedConfigAnnotation: "{}"}, want: settings{hzProxy: "false"}, warned: takenBack}),
		"a replace whose key contradicts the new value is denied": {"provider: hetzner", []step{
			{replace: settings{proxy: "true"}},
			{replace: settings{proxy: "false", hzProxy: "true"}, denied: "intent-contradiction"},
		}},
		"a key of an earlier load balancer goes with a warning": {"provider: hetzner", []step{
			{replace: settings{proxy: "true"}},
			{patch: settings{proxy: gone}, shape: asClusterIP},
			{patch: settings{}, shape: asLoadBalancer, want: settings{}, warned: takenBack},
		}},
		"a field that the API server dropped and the user sets again stays": {"provider: metallb", []step{
			{replace: settings{clientIP: "true"}, warned: "*"},
			{patch: settings{clientIP: gone, fieldTrafficPolicy: gone}, shape: asClusterIP},
			{patch: settings{fieldTrafficPolicy: "Local"}, shape: asLoadBalancer, want: settings{fieldTrafficPolicy: "Local"}, warned: "*"},
		}},
		"an intent that went unseen is pointed out": {"provider: hetzner", []step{
			{unseen: settings{hzProxy: "true", api.AnnotationApplied: `{"intents":{"proxy-protocol":{"value":"true","wrote":{"` + hzProxy + `":"true"}}},"version":1}`}},
			{patch: settings{"note": "x"}, want: settings{hzProxy: "true", "note": "x"}, warned: "intent-stranded"},
		}},
	})
}

func TestAKeptSettingSaysHowToTurnItOff(t *testing.T) {
	for name, tc := range map[string]struct{ key, advice string }{
		"hetzner":  {hzProxy, "set " + hzProxy + `: "false"`},
		"scaleway": {scwV2, "remove " + scwV2},
	} {
		c := &cluster{cfg: parseConfig(t, "provider: "+name)}
		c.write(t, newService(settings{tc.key: "true"}))
		c.write(t, newService(settings{proxy: "true"}))
		got := c.write(t, edited(c.stored, settings{proxy: gone})).Warnings
		if len(got) != 1 || !strings.HasSuffix(got[0].Message, "to turn that off, "+tc.advice) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAnUnknownProviderLiftsAndLosesNothing(t *testing.T) {
	const limit = "{allow: {proxyProtocol: [none]}}"
	classed := func(svc *corev1.Service) { svc.Spec.LoadBalancerClass = new("example.com/other") }
	tell(t, map[string]story{
		"a limit holds": {enforcing("auto", limit), []step{
			{unseen: settings{scwPrivate: "true"}},
			{patch: settings{hzProxy: "true"}, denied: "policy-unknown-provider"},
			{patch: settings{scwPrivate: gone}, denied: "policy-unknown-provider"},
			{patch: settings{fieldAddress: "192.0.2.1"}, denied: "policy-unknown-provider"},
			{patch: settings{}, shape: withUDP, denied: "policy-unknown-provider"},
			{patch: settings{"meta.helm.sh/release-name": "web"}, warned: "policy-unknown-provider"},
			{patch: settings{}, shape: func(svc *corev1.Service) { svc.Spec.Selector = settings{"app": "new"} }, warned: "policy-unknown-provider"},
			{user: controller, patch: settings{"example.com/lb-id": "1"}},
		}},
		"also for an unmapped class": {enforcing("hetzner", limit), []step{
			{unseen: settings{}, shape: classed},
			{patch: settings{"example.com/proxy": "on"}, denied: "policy-unmapped-class"},
		}},
		"an intent cannot go until it can be taken back": {"provider: hetzner", []step{
			{replace: settings{proxy: "true"}},
			{config: "provider: auto", patch: settings{proxy: gone}, denied: "intent-no-provider"},
			{replace: settings{}, denied: "intent-no-provider"},
			{config: "provider: hetzner", patch: settings{proxy: gone}, want: settings{hzProxy: "false"}, warned: takenBack},
		}},
		"or its keys become the user's": {"provider: hetzner", []step{
			{replace: settings{proxy: "true"}},
			{config: "provider: auto", patch: settings{proxy: gone, api.AnnotationApplied: gone}, want: settings{hzProxy: "true"}},
			{patch: settings{hzProxy: gone}, want: settings{}},
		}},
		"a default outlasts a change of type": {withDefaults("hetzner", "{l4Mode: false}"), []step{
			{replace: settings{}, want: settings{hzProtocol: "http"}},
			{config: "provider: auto", patch: settings{}, shape: asClusterIP},
			{patch: settings{}, shape: asLoadBalancer, want: settings{hzProtocol: "http"}},
			{replace: settings{}, want: settings{hzProtocol: "http"}},
		}},
	})
}
