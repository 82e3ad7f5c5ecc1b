package provider

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestCiliumReading(t *testing.T) {
	runReadCases(t, Cilium, []readCase{
		{name: "key and field add up", svc: Fixture{Keys: Keys{"ips": "192.0.2.1, x,192.0.2.2"}, IP: liveIP},
			want: "pass-through 8000 addresses=[192.0.2.1 192.0.2.2 203.0.113.10] by=[ips spec.loadBalancerIP]"},
		{name: "a repeat is one request", svc: Fixture{Keys: Keys{"ips": liveIP}, IP: liveIP}, want: "pass-through 8000 addresses=[203.0.113.10] by=[ips]"},
		{name: "the old name", svc: Fixture{Keys: Keys{ciliumAddresses.old: liveIP}, Local: true},
			want: "pass-through 8000 client-ip addresses=[203.0.113.10] by=[io.cilium/lb-ipam-ips]"},
		{name: "loses to an empty new one", svc: Fixture{Keys: Keys{ciliumAddresses.old: liveIP, "ips": ""}}, want: "pass-through 8000 by=[io.cilium/lb-ipam-ips]"},
	})
}

func TestCiliumFindings(t *testing.T) {
	pair := Keys{"ips": "192.0.2.1,192.0.2.2"}
	runFindingCases(t, Cilium, []findingCase{
		{name: "BGP from the nodes with a pod", svc: Fixture{Keys: Keys{"ips": liveIP}, Local: true, Tweak: ofClass("io.cilium/bgp-control-plane")}},
		{name: "several of a family", svc: Fixture{Keys: pair}},
		{name: "a typo gets any address", svc: Fixture{Keys: Keys{"ips": "192.0.2.999"}}, want: "error ignored-value ips", says: "any free address"},
		{name: "so does a range", svc: Fixture{Keys: Keys{ciliumAddresses.old: "192.0.2.0/30"}}, want: "error ignored-value " + ciliumAddresses.old},
		{name: "two spellings", svc: Fixture{Keys: Keys{"sharing-key": "a", ciliumSharing.old: "b"}}, want: "warning no-effect " + ciliumSharing.old},
		{name: "key and field", svc: Fixture{Keys: pair, IP: liveIP}, want: "warning invalid-combination spec.loadBalancerIP"},
		{name: "true is no namespace", svc: Fixture{Keys: Keys{"sharing-key": "a", "sharing-cross-namespace": "true"}}, want: "warning ignored-value sharing-cross-namespace"},
		{name: "namespaces without a key", svc: Fixture{Keys: Keys{"sharing-cross-namespace": "*"}}, want: "warning no-effect sharing-cross-namespace"},
		{name: "L2 does not share", svc: Fixture{Keys: Keys{"sharing-key": "a"}, Tweak: ofClass(ciliumL2Class)}, want: "warning invalid-combination sharing-key"},
		{name: "or look for pods", svc: Fixture{Local: true, Tweak: ofClass(ciliumL2Class)}, want: "note local-policy-needs-pod spec.externalTrafficPolicy"},
		{name: "no node serves it", svc: Fixture{Keys: Keys{ciliumExposure: "NodePort"}}, want: "warning invalid-combination " + ciliumExposure},
		{name: "keys that are not the load balancer's", svc: Fixture{Keys: Keys{ciliumAgentPrefix + "global": "true", "io.cilium/global-service": "true", "example.com/type": "a"}}},

		{name: "another address", old: &Fixture{}, svc: Fixture{Keys: pair}, want: "error disruptive-change ips"},
		{name: "one more", old: &Fixture{IP: liveIP}, svc: Fixture{Keys: Keys{"ips": "192.0.2.1," + liveIP}}},
		{name: "pinning one family drops the other", old: &Fixture{Status: liveIP + " 2001:db8::1"}, svc: Fixture{IP: liveIP}, want: "error disruptive-change spec.loadBalancerIP"},
		{name: "unpinning", old: &Fixture{IP: liveIP}},
	})
	runFindingCases(t, Hetzner, []findingCase{{name: "the agent's keys are at home anywhere", svc: Fixture{Keys: Keys{ciliumExposure: "LoadBalancer"}}}})
}

func TestCiliumSharing(t *testing.T) {
	const inUse = "error address-in-use spec.loadBalancerIP"
	keyed := Keys{"sharing-key": "front"}
	open, permitted := keyed.and(Keys{"sharing-cross-namespace": "*"}), keyed.and(Keys{"sharing-permit-different-pods": "true"})
	neighbour := func(k Keys, local bool) []Fixture {
		return []Fixture{{Name: "team-a/other", Keys: k, Ports: "443", Status: liveIP, Local: local}}
	}
	stranger := func(k Keys) []Fixture { return []Fixture{{Keys: k, Ports: "443", Status: liveIP}} }
	runFindingCases(t, Cilium, []findingCase{
		{name: "one key, other ports", svc: Fixture{Keys: keyed, IP: liveIP, Ports: "443/UDP"}, peers: neighbour(keyed, false)},
		{name: "no key", svc: Fixture{IP: liveIP}, peers: neighbour(keyed, false), want: inUse, says: "same key"},
		{name: "one port, in two namespaces", svc: Fixture{Keys: open, IP: liveIP, Ports: "443"}, peers: stranger(open), want: inUse, says: "port 443"},
		{name: "both list the other", svc: Fixture{Keys: keyed.and(Keys{"sharing-cross-namespace": "team-b"}), IP: liveIP}, peers: stranger(open)},
		{name: "only one does", svc: Fixture{Keys: open, IP: liveIP}, peers: stranger(keyed), want: inUse, says: "cross-namespace"},
		{name: "Local with other pods", svc: Fixture{Keys: permitted, IP: liveIP, Local: true}, peers: neighbour(keyed, true), want: inUse, says: "selector"},
		{name: "which both permit", svc: Fixture{Keys: permitted, IP: liveIP, Local: true}, peers: neighbour(permitted, true)},
		{name: "but not with no selector", svc: Fixture{Keys: permitted, IP: liveIP, Local: true, Tweak: func(svc *corev1.Service) { svc.Spec.Selector = nil }},
			peers: neighbour(permitted, true), want: inUse},
		{name: "a sharer that turns Local", svc: Fixture{Keys: keyed, Status: liveIP, Local: true}, peers: neighbour(keyed, false), want: "error disruptive-change sharing-key"},
		{name: "a holder is not blamed", svc: Fixture{IP: liveIP, Status: liveIP}, peers: []Fixture{{IP: liveIP}}},
		{name: "a follower that cannot join", svc: Fixture{Keys: keyed, Ports: "443"}, peers: neighbour(keyed, false), want: "warning address-in-use sharing-key"},
		{name: "the same key by chance", svc: Fixture{Keys: keyed, Ports: "443"}, peers: stranger(keyed)},
		{name: "a follower joins one address", svc: Fixture{Keys: keyed, Status: liveIP}, peers: neighbour(keyed.and(Keys{"ips": liveIP + ",192.0.2.1"}), false), want: "warning missing-key ips"},
	})
}

func TestCiliumEdits(t *testing.T) {
	runWriteCases(t, Cilium, []writeCase{
		{name: "two addresses", write: askAddress("192.0.2.1", "2001:db8::1"), want: "ips=192.0.2.1,2001:db8::1"},
		{name: "never beside another", svc: Fixture{IP: liveIP}, write: askAddress("192.0.2.1"), refused: "both"},
		{name: "no pool by name", write: askPool("blue"), refused: "labels"},
	})
}
