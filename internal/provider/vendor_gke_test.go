package provider

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

var (
	gkeInside = Keys{gkeType: "Internal"}
	gkeNew    = Keys{gkeBackendService: "enabled"}
)

func gkeFinalized(name string) func(*corev1.Service) {
	return func(svc *corev1.Service) { svc.Finalizers = []string{gkeFinalizer + name} }
}

func TestGKEReading(t *testing.T) {
	subnets := gkeInside.and(Keys{gkeSubnet: "new", gkeInternalSubnet: "old"})
	runReadCases(t, GKE, []readCase{
		{name: "Local keeps the client", svc: Fixture{Local: true}, want: "pass-through 8000 client-ip"},
		{name: "a name is a request", svc: Fixture{Keys: Keys{gkeAddressNames: "front"}}, want: "pass-through 8000 by=[ip-addresses]"},
		{name: "the newer controller's subnet", svc: Fixture{Keys: subnets, Tweak: gkeFinalized("ilb-v2")}, want: "pass-through 8000 pool=new"},
		{name: "the older one's", svc: Fixture{Keys: subnets, Tweak: ofClass(gkeInternalClass + gkeLegacySuffix)}, want: "pass-through 8000 pool=old"},
		{name: "either's", svc: Fixture{Keys: subnets}, want: "pass-through 8000 pool=new,old"},
	})
}

func TestGKEFindings(t *testing.T) {
	const mixed = "601 514/UDP"
	names, dual := Keys{gkeAddressNames: "front"}, withFamilies(corev1.IPFamilyPolicyRequireDualStack)
	strong := gkeNew.and(Keys{gkeStrongAffinity: "enabled"})
	runFindingCases(t, GKE, []findingCase{
		{name: "INTERNAL is public", svc: Fixture{Keys: Keys{gkeType: "INTERNAL"}}, want: "error ignored-value type", says: "is public"},
		{name: "under the old key too", svc: Fixture{Keys: Keys{gkeOldType: "Internal "}}, want: "error ignored-value " + gkeOldType},
		{name: "External is meant", svc: Fixture{Keys: Keys{gkeType: "External"}}},
		{name: "an empty key hides the old one", svc: Fixture{Keys: Keys{gkeType: "", gkeOldType: "Internal"}}, want: "error invalid-combination type; warning no-effect " + gkeOldType},
		{name: "a class beats the key", svc: Fixture{Keys: gkeInside, Tweak: ofClass(gkeExternalClass)}, want: "error invalid-combination type"},
		{name: "a misspelt key", svc: Fixture{Keys: Keys{gkeDomain + "loadbalancer-type": "Internal"}}, want: "warning unknown-key " + gkeDomain + "loadbalancer-type", says: gkeType},
		{name: "a made-up key", svc: Fixture{Keys: Keys{gkeOldDomain + "internal": "true"}}, want: "warning unknown-key " + gkeOldDomain + "internal", says: "is public"},
		{name: "another", svc: Fixture{Keys: Keys{gkeDomain + "internal-load-balancer": "true"}}, want: "warning unknown-key " + gkeDomain + "internal-load-balancer"},
		{name: "is harmless beside the real one", svc: Fixture{Keys: gkeInside.and(Keys{gkeOldDomain + "internal": "true"})}},
		{name: "or when off, or not Google's", svc: Fixture{Keys: Keys{gkeOldDomain + "internal": "false", "example.com/internal": "true"}}},
		{name: "keys that are not the load balancer's", svc: Fixture{Keys: Keys{
			gkeOldDomain + "neg": "{}", gkeOldDomain + "neg-status": "{}", gkeOldDomain + "backend-config": "{}", gkeOldDomain + "app-protocols": "{}",
			gkeDomain + "max-rate-per-endpoint": "1", "service.kubernetes.io/topology-mode": "Auto", "service.kubernetes.io/firewall-rule-ipv6": "a",
			"example.com/type": "a", "example.com/healthcheck": "a",
		}}},
		{name: "a tier in capitals", svc: Fixture{Keys: Keys{gkeTier: "STANDARD"}}, want: "error ignored-value " + gkeTier},
		{name: "true is not enabled", svc: Fixture{Keys: Keys{gkeBackendService: "true"}}, want: "error ignored-value " + gkeBackendService},
		{name: "global access outside", svc: Fixture{Keys: Keys{gkeGlobalAccess: "true"}}, want: "warning no-effect " + gkeGlobalAccess},
		{name: "a range for a subnet", svc: Fixture{Keys: gkeInside.and(Keys{gkeInternalSubnet: "10.0.0.0/24"})}, want: "warning invalid-value " + gkeInternalSubnet},
		{name: "two protocols", svc: Fixture{Ports: mixed}, want: "warning unsupported-port spec.ports[1].protocol"},
		{name: "under the older controller", svc: Fixture{Ports: mixed, Tweak: gkeFinalized("netlb-v1")}, want: "error unsupported-port spec.ports[1].protocol"},
		{name: "a private address outside", svc: Fixture{IP: "10.0.0.5"}, want: "error invalid-combination spec.loadBalancerIP"},
		{name: "and inside", svc: Fixture{IP: "10.0.0.5", Tweak: ofClass(gkeInternalClass)}},
		{name: "an address for a name", svc: Fixture{Keys: gkeNew.and(Keys{gkeAddressNames: liveIP})}, want: "error ignored-value ip-addresses"},
		{name: "names may go unread", svc: Fixture{Keys: names}, want: "note no-effect ip-addresses"},
		{name: "and do under the older controller", svc: Fixture{Keys: names.and(gkeInside), Tweak: gkeFinalized("ilb-v1")}, want: "warning no-effect ip-addresses"},
		{name: "an Ingress's key", svc: Fixture{Keys: Keys{"kubernetes.io/ingress.global-static-ip-name": "a"}}, want: "warning no-effect kubernetes.io/ingress.global-static-ip-name"},
		{name: "weights with Cluster", svc: Fixture{Keys: gkeNew.and(Keys{gkeWeighted: "pods-per-node"})}, want: "warning no-effect " + gkeWeighted},
		{name: "strong affinity alone", svc: Fixture{Keys: strong}, want: "error invalid-combination " + gkeStrongAffinity},
		{name: "with ClientIP", svc: Fixture{Keys: strong, Tweak: func(svc *corev1.Service) { svc.Spec.SessionAffinity = corev1.ServiceAffinityClientIP }}},
		{name: "IPv6 in the cheap tier", svc: Fixture{Keys: gkeNew.and(Keys{gkeTier: "Standard"}), Tweak: dual}, want: "error invalid-combination " + gkeTier},
		{name: "a collection with IPv4", svc: Fixture{Keys: gkeNew.and(Keys{gkeCollection: "c"})}, want: "warning invalid-combination " + gkeCollection},
		{name: "ranges of one family", svc: Fixture{Keys: Keys{corev1.AnnotationLoadBalancerSourceRangesKey: "192.0.2.0/24"}, Tweak: dual},
			want: "warning invalid-combination " + corev1.AnnotationLoadBalancerSourceRangesKey},
		{name: "standalone without a rule", svc: Fixture{Tweak: ofClass(gkeStandaloneClass)}, want: "error missing-key " + gkeOwnRules},

		{name: "going public", old: &Fixture{Keys: Keys{gkeOldType: "Internal"}}, want: "error disruptive-change " + gkeOldType},
		{name: "moving to the new key", old: &Fixture{Keys: Keys{gkeOldType: "internal"}}, svc: Fixture{Keys: gkeInside}},
		{name: "another subnet", old: &Fixture{Keys: gkeInside.and(Keys{gkeInternalSubnet: "a"})}, svc: Fixture{Keys: gkeInside.and(Keys{gkeSubnet: "b"})}, want: "error disruptive-change subnet"},
		{name: "another address", old: &Fixture{}, svc: Fixture{IP: "192.0.2.1"}, want: "error disruptive-change spec.loadBalancerIP"},
		{name: "pinning what it has", old: &Fixture{Keys: names}, svc: Fixture{IP: liveIP}},
		{name: "naming an address", old: &Fixture{}, svc: Fixture{Keys: names}, want: "warning risky-change ip-addresses"},
		{name: "a second family's name", old: &Fixture{Keys: names}, svc: Fixture{Keys: Keys{gkeAddressNames: "front, front6"}}},
		{name: "another name", old: &Fixture{Keys: names}, svc: Fixture{Keys: Keys{gkeAddressNames: "back"}}, want: "error disruptive-change ip-addresses"},
		{name: "another tier", old: &Fixture{}, svc: Fixture{Keys: Keys{gkeTier: "Standard"}}, want: "error disruptive-change " + gkeTier},
		{name: "stating the default one", old: &Fixture{}, svc: Fixture{Keys: Keys{gkeTier: "Premium"}}},
		{name: "a target pool stays", old: &Fixture{}, svc: Fixture{Keys: gkeNew}, want: "warning change-ignored " + gkeBackendService},
		{name: "where it has none", old: &Fixture{Tweak: gkeFinalized("netlb-v3")}, svc: Fixture{Keys: gkeNew}},

		{name: "one address and port", svc: Fixture{IP: liveIP}, peers: []Fixture{{Status: liveIP}}, want: "warning address-in-use spec.loadBalancerIP"},
		{name: "one name and port", svc: Fixture{Keys: names}, peers: []Fixture{{Keys: names}}, want: "warning address-in-use ip-addresses"},
		{name: "TCP beside UDP", svc: Fixture{IP: liveIP, Ports: "8000/UDP"}, peers: []Fixture{{Status: liveIP}}},
	})
	runFindingCases(t, Linode, []findingCase{
		{name: "endpoint groups are not foreign", svc: Fixture{Keys: Keys{gkeOldDomain + "neg": "{}", gkeOldDomain + "neg-status": "{}"}}},
		{name: "the type is", svc: Fixture{Keys: gkeInside}, want: "warning foreign-key " + gkeType},
	})
}

func TestGKEEdits(t *testing.T) {
	runWriteCases(t, GKE, []writeCase{
		{name: "a subnet, where both controllers read it", svc: Fixture{Keys: gkeInside}, write: askPool("apps"), want: gkeInternalSubnet + "=apps"},
		{name: "beside another", svc: Fixture{Keys: gkeInside.and(Keys{gkeSubnet: "b"})}, write: askPool("apps"), want: gkeInternalSubnet + "=apps -subnet"},
		{name: "not outside", write: askPool("apps"), refused: "internal"},
		{name: "a public address", write: askAddress(liveIP), want: "ip=" + liveIP},
		{name: "a private one inside", svc: Fixture{Keys: gkeInside}, write: askAddress("10.0.0.5"), want: "ip=10.0.0.5"},
		{name: "never IPv6", write: askAddress("2001:db8::1"), refused: "by its name"},
	})
}
