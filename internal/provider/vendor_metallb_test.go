package provider

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestMetalLBReading(t *testing.T) {
	both := Fixture{Keys: Keys{mlbPool.current: "new", mlbPool.old: "old"}}
	runReadCases(t, MetalLB, []readCase{
		{name: "the old prefix still works", svc: Fixture{Keys: Keys{mlbPool.old: "old"}}, want: "pass-through 8000 pool=old"},
		{name: "the new one wins", svc: both, want: "pass-through 8000 pool=new"},
		{name: "even when empty", svc: Fixture{Keys: Keys{mlbPool.current: "", mlbPool.old: "old"}}, want: "pass-through 8000"},
		{name: "an old MetalLB knows one prefix", version: "v0.14.8", svc: both, want: "pass-through 8000 pool=old"},
		{name: "Local keeps the client", svc: Fixture{Local: true}, want: "pass-through 8000 client-ip"},
		{name: "two families", svc: Fixture{Keys: Keys{"loadBalancerIPs": "192.0.2.1 , 2001:DB8::1"}}, want: "pass-through 8000 addresses=[192.0.2.1 2001:db8::1] by=[loadBalancerIPs]"},
		{name: "an unreadable request is still one", svc: Fixture{Keys: Keys{"loadBalancerIPs": "x"}}, want: "pass-through 8000 by=[loadBalancerIPs]"},
	})
}

func TestMetalLBFindings(t *testing.T) {
	const dual = "192.0.2.1,2001:db8::1"
	ips := func(list string) Keys { return Keys{mlbAddresses.current: list} }
	runFindingCases(t, MetalLB, []findingCase{
		{name: "the old prefix is deprecated", svc: Fixture{Keys: Keys{mlbPool.old: "a", mlbAllocated.old: "a"}}, want: "warning deprecated-key " + mlbPool.old, says: "v0.14.9"},
		{name: "not where it is the only one", version: "v0.14.8", svc: Fixture{Keys: Keys{mlbPool.old: "a"}}},
		{name: "there the new one does nothing", version: "v0.14.8", svc: Fixture{Keys: Keys{mlbPool.current: "a"}}, want: "warning key-too-new address-pool"},
		{name: "prefixes disagree", svc: Fixture{Keys: Keys{mlbPool.old: "a", mlbPool.current: ""}}, want: "warning deprecated-key " + mlbPool.old + "; warning no-effect " + mlbPool.old},
		{name: "two of one family", svc: Fixture{Keys: ips("192.0.2.1,192.0.2.2")}, want: "error invalid-value loadBalancerIPs"},
		{name: "key and field", svc: Fixture{Keys: ips("192.0.2.1"), IP: "192.0.2.1"}, want: "error invalid-combination spec.loadBalancerIP"},
		{name: "two families on one stack", svc: Fixture{Keys: ips(dual)}, want: "error address-family-mismatch loadBalancerIPs"},
		{name: "two families on two", svc: Fixture{Keys: ips(dual), Tweak: withFamilies(corev1.IPFamilyPolicyRequireDualStack)}},
		{name: "the wrong family", svc: Fixture{IP: liveIP, Tweak: withFamilies(corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol)}, want: "error address-family-mismatch spec.loadBalancerIP"},
		{name: "one address where two are preferred", svc: Fixture{IP: liveIP, Tweak: withFamilies(corev1.IPFamilyPolicyPreferDualStack)}, want: "warning address-family-mismatch spec.loadBalancerIP"},
		{name: "Local needs a pod beside the IP", svc: Fixture{Local: true}, want: "note local-policy-needs-pod spec.externalTrafficPolicy", says: "ready pod"},

		{name: "another pool", old: &Fixture{Keys: Keys{mlbPool.current: "a"}}, svc: Fixture{Keys: Keys{mlbPool.current: "b"}}, want: "error disruptive-change address-pool"},
		{name: "naming the pool it is in", old: &Fixture{Keys: Keys{mlbAllocated.current: "a"}}, svc: Fixture{Keys: Keys{mlbPool.current: "a"}}},
		{name: "moving to the new prefix", old: &Fixture{Keys: Keys{mlbPool.old: "a", mlbAddresses.old: liveIP}}, svc: Fixture{Keys: Keys{mlbPool.current: "a", mlbAddresses.current: liveIP}}},
		{name: "dropping the pool", old: &Fixture{Keys: Keys{mlbPool.current: "a"}}},
		{name: "another address", old: &Fixture{}, svc: Fixture{IP: "192.0.2.1"}, want: "error disruptive-change spec.loadBalancerIP"},
		{name: "pinning what it has", old: &Fixture{Status: "2001:db8::1 192.0.2.1"}, svc: Fixture{Keys: ips(dual)}},
		{name: "requesting a second family beside it", old: &Fixture{Status: "192.0.2.1"}, svc: Fixture{Keys: ips(dual), Tweak: withFamilies(corev1.IPFamilyPolicyRequireDualStack)}},
		{name: "keeping one of two", old: &Fixture{Keys: ips(dual), Status: "192.0.2.1 2001:db8::1"}, svc: Fixture{Keys: ips("192.0.2.1")}},
		{name: "replacing one of two", old: &Fixture{Status: "192.0.2.1 2001:db8::2"}, svc: Fixture{Keys: ips(dual)}, want: "error disruptive-change loadBalancerIPs"},
		{name: "requiring a second family", old: &Fixture{}, svc: Fixture{Tweak: withFamilies(corev1.IPFamilyPolicyRequireDualStack)}, want: "error disruptive-change spec.ipFamilyPolicy"},
		{name: "preferring one", old: &Fixture{}, svc: Fixture{Tweak: withFamilies(corev1.IPFamilyPolicyPreferDualStack)}},
		{name: "preferring one beside a pinned address", old: &Fixture{IP: liveIP}, svc: Fixture{IP: liveIP, Tweak: withFamilies(corev1.IPFamilyPolicyPreferDualStack)}, want: "warning risky-change spec.ipFamilyPolicy"},
	})
}

func TestMetalLBSharing(t *testing.T) {
	shared := Keys{mlbSharing.current: "dns"}
	holder := []Fixture{{Keys: shared, Ports: "53", Status: liveIP}}
	runFindingCases(t, MetalLB, []findingCase{
		{name: "the same key and other ports", svc: Fixture{Keys: shared, Ports: "53/UDP", IP: liveIP}, peers: holder},
		{name: "the key under the old prefix", svc: Fixture{Keys: Keys{mlbSharing.old: "dns"}, IP: liveIP}, peers: holder},
		{name: "no key", svc: Fixture{IP: liveIP}, peers: holder, want: "error address-in-use spec.loadBalancerIP", says: "allow-shared-ip"},
		{name: "the same port", svc: Fixture{Keys: shared, Ports: "53/TCP", IP: liveIP}, peers: holder, want: "error address-in-use spec.loadBalancerIP", says: "port 53"},
		{name: "a sharer that turns Local loses the IP", svc: Fixture{Keys: shared, Local: true, Status: liveIP}, peers: holder, want: "error disruptive-change allow-shared-ip"},
		{name: "two pending requests", svc: Fixture{IP: liveIP}, peers: []Fixture{{Keys: Keys{mlbAddresses.old: liveIP}}}, want: "error address-in-use spec.loadBalancerIP"},
		{name: "a holder is not blamed for a request", svc: Fixture{IP: liveIP, Status: liveIP}, peers: []Fixture{{IP: liveIP}}},
	})
}

func TestMetalLBEdits(t *testing.T) {
	runWriteCases(t, MetalLB, []writeCase{
		{name: "a pool", write: askPool("a"), want: "address-pool=a"},
		{name: "a pool on an old MetalLB", version: "v0.13.12", write: askPool("a"), want: mlbPool.old + "=a"},
		{name: "the old prefix may agree", svc: Fixture{Keys: Keys{mlbPool.old: "a"}}, write: askPool("a"), want: "address-pool=a"},
		{name: "or conflict", svc: Fixture{Keys: Keys{mlbPool.old: "b"}}, write: askPool("a"), want: "address-pool=a -" + mlbPool.old},
		{name: "client IP", write: askClientIP(true), want: "policy=Local"},
		{name: "no PROXY", write: askProxy(ProxyOn), refused: "not in the data path"},
		{name: "no L7", write: askL4(false), refused: "always L4"},
		{name: "two addresses", write: askAddress("192.0.2.1", "2001:db8::1"), want: "loadBalancerIPs=192.0.2.1,2001:db8::1"},
		{name: "never beside the field", svc: Fixture{IP: liveIP}, write: askAddress("192.0.2.1"), refused: "remove that field"},
		{name: "the field before the key existed", version: "v0.11.0", write: askAddress(liveIP), want: "ip=" + liveIP},
	})
}
