package provider

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func kubeVIPAt(list string) Keys { return Keys{kubeVIPAddresses: list} }

func TestKubeVIPReading(t *testing.T) {
	runReadCases(t, KubeVIP, []readCase{
		{name: "the field", svc: Fixture{IP: liveIP, Local: true}, want: "pass-through 8000 client-ip addresses=[203.0.113.10] by=[spec.loadBalancerIP]"},
		{name: "the key beats it", svc: Fixture{Keys: kubeVIPAt("192.0.2.1, 2001:db8::1"), IP: liveIP}, want: "pass-through 8000 addresses=[192.0.2.1 2001:db8::1] by=[loadbalancerIPs]"},
		{name: "a hostname does not hide behind an address", svc: Fixture{Keys: kubeVIPAt("192.0.2.1,lb.example.com")}, want: "pass-through 8000 addresses=[192.0.2.1 0.0.0.0] by=[loadbalancerIPs]"},
		{name: "a hostname is a request too", svc: Fixture{Keys: kubeVIPAt("lb.example.com")}, want: "pass-through 8000 by=[loadbalancerIPs]"},
	})
}

func TestKubeVIPFindings(t *testing.T) {
	labelled := func(svc *corev1.Service) { svc.Labels = map[string]string{"implementation": "kube-vip"} }
	noSelector := func(svc *corev1.Service) { svc.Spec.Selector = nil }
	allocated := &Fixture{Keys: kubeVIPAt(liveIP), IP: liveIP}
	runFindingCases(t, KubeVIP, []findingCase{
		{name: "what both programs write", svc: Fixture{Keys: kubeVIPAt(liveIP).and(Keys{"vipHost": "a", "serviceInterface": "eth0"}), IP: liveIP, Tweak: labelled}},
		{name: "the key beats the field", svc: Fixture{Keys: kubeVIPAt("192.0.2.1"), IP: liveIP}, want: "warning no-effect spec.loadBalancerIP"},
		{name: "which the allocator leaves behind", svc: Fixture{Keys: kubeVIPAt("192.0.2.1"), IP: liveIP, Tweak: labelled}, want: "note no-effect spec.loadBalancerIP"},
		{name: "the field repeats one of two", svc: Fixture{Keys: kubeVIPAt("2001:db8::1," + liveIP), IP: liveIP, Tweak: withFamilies(corev1.IPFamilyPolicyRequireDualStack)}},
		{name: "MetalLB's capital", svc: Fixture{Keys: Keys{"loadBalancerIPs": liveIP}}, want: "warning unknown-key loadBalancerIPs", says: kubeVIPAddresses},
		{name: "a typo is no hostname", svc: Fixture{Keys: kubeVIPAt("192.0.2.999")}, want: "error ignored-value loadbalancerIPs"},
		{name: "nor is a range", svc: Fixture{Keys: kubeVIPAt("192.0.2.1/32")}, want: "error ignored-value loadbalancerIPs"},
		{name: "a space stops the allocator", svc: Fixture{Keys: kubeVIPAt("192.0.2.1, 192.0.2.2")}, want: "warning invalid-value loadbalancerIPs"},
		{name: "a hostname may", svc: Fixture{Keys: kubeVIPAt("lb.example.com")}, want: "note invalid-value loadbalancerIPs"},
		{name: "and does where it runs", svc: Fixture{Keys: kubeVIPAt("lb.example.com"), Tweak: labelled}, want: "warning invalid-value loadbalancerIPs"},
		{name: "DHCP among three", svc: Fixture{Keys: kubeVIPAt("0.0.0.0,192.0.2.1,192.0.2.2")}, want: "error invalid-combination loadbalancerIPs"},
		{name: "a lease with Local", svc: Fixture{Keys: Keys{"leaseName": ""}, Local: true}, want: "error invalid-combination leaseName"},
		{name: "on a Service that it ignores", svc: Fixture{Keys: Keys{"leaseName": "", "ignore": "true"}, Local: true}},
		{name: "Local without a selector", svc: Fixture{Local: true, Tweak: noSelector}, want: "warning local-policy-needs-pod spec.externalTrafficPolicy"},
		{name: "egress with Cluster", svc: Fixture{Keys: Keys{"egress": "true"}}, want: "warning invalid-combination egress"},
		{name: "True is off", svc: Fixture{Keys: Keys{"ignore": "True"}}, want: "error ignored-value ignore"},
		{name: "false is on", svc: Fixture{Keys: Keys{"egress-internal": "false", "egress-no-internal-traffic": "false"}}, want: "error ignored-value egress-internal"},
		{name: "a VLAN without a tag", svc: Fixture{Keys: Keys{"serviceVLAN": "eth1"}}, want: "error invalid-value serviceVLAN"},

		{name: "another address", old: allocated, svc: Fixture{Keys: kubeVIPAt("192.0.2.1"), IP: liveIP}, want: "error disruptive-change loadbalancerIPs"},
		{name: "one more", old: allocated, svc: Fixture{Keys: kubeVIPAt(liveIP + ",2001:db8::1")}},
		{name: "the field alone moves nothing", old: allocated, svc: Fixture{Keys: kubeVIPAt(liveIP), IP: "192.0.2.1"}, want: "warning change-ignored spec.loadBalancerIP"},
		{name: "the field keeps the address", old: allocated, svc: Fixture{IP: liveIP}},
		{name: "a replace drops both", old: allocated, want: "warning risky-change loadbalancerIPs"},
		{name: "going to DHCP", old: allocated, svc: Fixture{Keys: kubeVIPAt("0.0.0.0")}, want: "warning risky-change loadbalancerIPs"},
		{name: "pinning what DHCP gave", old: &Fixture{IP: "0.0.0.0"}, svc: Fixture{Keys: kubeVIPAt(liveIP)}},
		{name: "another interface", old: &Fixture{}, svc: Fixture{Keys: Keys{"serviceInterface": "eth1"}}, want: "warning change-ignored serviceInterface"},
	})
}

func TestKubeVIPSharing(t *testing.T) {
	leased := func(name, ports string) Fixture {
		return Fixture{Keys: kubeVIPAt(liveIP).and(Keys{"leaseName": name}), Ports: ports, Status: liveIP}
	}
	runFindingCases(t, KubeVIP, []findingCase{
		{name: "one address and port", svc: Fixture{Keys: kubeVIPAt(liveIP), Status: liveIP}, peers: []Fixture{{IP: "0.0.0.0", Status: liveIP}}, want: "error address-in-use loadbalancerIPs"},
		{name: "DHCP twice", svc: Fixture{IP: "0.0.0.0"}, peers: []Fixture{{IP: "0.0.0.0"}}},
		{name: "an ignored Service", svc: Fixture{IP: liveIP}, peers: []Fixture{{Keys: Keys{"ignore": "true"}, IP: liveIP}}},
		{name: "a bare lease in two namespaces", svc: leased("front", "25"), peers: []Fixture{leased("front", "443")}, want: "warning address-in-use leaseName"},
		{name: "one lease", svc: leased("front", "25"), peers: []Fixture{leased("team-a/front", "443")}},
		{name: "no leases", svc: Fixture{IP: liveIP}, peers: []Fixture{{Ports: "443", Status: liveIP}}, want: "note address-in-use leaseName"},
	})
}

func TestKubeVIPEdits(t *testing.T) {
	runWriteCases(t, KubeVIP, []writeCase{
		{name: "addresses go in the key", write: askAddress("192.0.2.1", "2001:db8::1"), want: "loadbalancerIPs=192.0.2.1,2001:db8::1"},
		{name: "before it existed", version: "v0.5.0", write: askAddress(liveIP), want: "ip=" + liveIP},
		{name: "no Local with a lease", svc: Fixture{Keys: Keys{"leaseName": "front"}}, write: askClientIP(true), refused: "lease"},
		{name: "no pool by name", write: askPool("blue"), refused: "by namespace"},
	})
}
