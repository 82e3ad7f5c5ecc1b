package provider

import (
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// These tests take a kind of fault through every provider that has it.

func TestAValueThatTheStatusRefuses(t *testing.T) {
	for name, key := range map[Name]string{
		Hetzner: "hostname", DigitalOcean: "hostname", OpenStack: "hostname", CloudStack: "hostname", Vultr: "hostname",
	} {
		for _, value := range []string{"shop.example.com.", "192.0.2.1", "shop_1.example.com"} {
			p := providerAt(t, name, "", nil)
			if got := p.Check(Fixture{Keys: Keys{key: value}}.Service(p)); len(got) == 0 || got[0].Code != codeInvalidValue {
				t.Errorf("%s takes %q: %v", name, value, got)
			}
		}
	}
	runFindingCases(t, Vultr, []findingCase{
		{name: "a label", svc: Fixture{Keys: Keys{"label": "Shop"}}, want: "error invalid-value label"},
		{name: "a label beside a hostname", svc: Fixture{Keys: Keys{"label": "Shop", "hostname": "shop.example"}}, want: "warning ignored-value label"},
	})
}

func TestAKeyThatIsPresentAndEmpty(t *testing.T) {
	empty := func(key, want string) findingCase {
		return findingCase{name: key, svc: Fixture{Keys: Keys{key: ""}}, want: want + " " + key}
	}
	runFindingCases(t, Hetzner, []findingCase{empty("hostname", "error ignored-value"), empty("http-certificates", "error invalid-value")})
	runFindingCases(t, Vultr, []findingCase{empty("id", "error invalid-value"), empty("ssl", "error invalid-value")})
	runFindingCases(t, Civo, []findingCase{empty("loadbalancer-id", "warning invalid-value")})
}

func TestSourceRangesThatNothingEnforces(t *testing.T) {
	const standard = corev1.AnnotationLoadBalancerSourceRangesKey
	annotated, office := Fixture{Keys: Keys{standard: "192.0.2.0/24"}}, withRanges("192.0.2.0/24")
	for _, name := range []Name{DigitalOcean, Scaleway, CloudStack, MetalLB} {
		runFindingCases(t, name, []findingCase{
			{name: string(name) + " annotation", svc: annotated, want: "warning no-effect " + standard, says: "move them"},
			{name: string(name) + " field", svc: Fixture{Tweak: office}},
		})
	}
	unused := "warning no-effect " + fieldSourceRanges
	runFindingCases(t, DigitalOcean, []findingCase{{name: "an old controller", version: "v0.1.50", svc: Fixture{Tweak: office}, want: unused}})
	runFindingCases(t, OCI, []findingCase{
		{name: "lb reads both", svc: annotated},
		{name: "nlb writes no rules", svc: Fixture{Keys: Keys{ociType: "nlb"}, Tweak: office}, want: unused},
		{name: "unless told to", svc: Fixture{Keys: Keys{ociType: "nlb", ociRuleMode: "NSG"}, Tweak: office}},
		{name: "nor does lb when told not to", svc: Fixture{Keys: Keys{ociListMode: "None"}, Tweak: office}, want: unused},
	})
}

func TestAValueOutsideWhatTheVendorDocuments(t *testing.T) {
	outside := func(key, value string) findingCase {
		return findingCase{name: key, svc: Fixture{Keys: Keys{key: value}}, want: "warning invalid-value " + key, says: "vendor documents"}
	}
	runFindingCases(t, DigitalOcean, []findingCase{
		outside("healthcheck-healthy-threshold", "11"), outside("healthcheck-check-interval-seconds", "2"),
		{name: "the bounds", svc: Fixture{Keys: Keys{"healthcheck-healthy-threshold": "2", "healthcheck-check-interval-seconds": "300"}}},
	})
	runFindingCases(t, Hetzner, []findingCase{outside("http-timeout-idle", "29s"), outside("health-check-protocol", "https")})
	runFindingCases(t, OpenStack, []findingCase{outside("default-tls-container-ref", "4f1c")})
}

func TestAKeyThatThisVersionLacks(t *testing.T) {
	proxy := Fixture{Keys: Keys{ociType: "nlb", ociNLBProxy: "true"}}
	runFindingCases(t, OCI, []findingCase{
		{name: "backported", version: "v1.28.2", svc: proxy},
		{name: "released before the backport", version: "v1.29.0", svc: proxy, want: "warning key-too-new " + ociNLBProxy, says: "not in v1.29.0"},
		{name: "and after it", version: "v1.29.1", svc: proxy},
	})
	runFindingCases(t, DigitalOcean, []findingCase{{
		name: "the override", version: "v0.1.51", svc: Fixture{Keys: Keys{doOverrideCheck: ""}}, want: "warning key-too-new override-health-check",
	}})
	runFindingCases(t, VCD, []findingCase{{
		name: "no monitors to lose", version: "1.1.3", svc: Fixture{Local: true}, want: "note client-ip-not-preserved " + FieldTrafficPolicy,
	}})
}

func TestALoadBalancerThatTwoServicesName(t *testing.T) {
	owner, guest := Fixture{Keys: Keys{scwID: "fr-par-1/a"}}, Fixture{Ports: "443", Keys: Keys{scwID: "fr-par-1/a", scwExternal: "true"}}
	runFindingCases(t, Scaleway, []findingCase{
		{name: "an owner deletes a guest's ports", svc: owner, peers: []Fixture{guest}, want: "error shared-load-balancer id"},
		{name: "so a guest cannot join", svc: guest, peers: []Fixture{owner}, want: "error shared-load-balancer id"},
	})
	copied := Fixture{Keys: Keys{civoID: "a"}}
	runFindingCases(t, Civo, []findingCase{{name: "a copy", svc: copied, peers: []Fixture{copied}, want: "error shared-load-balancer loadbalancer-id"}})
	sharer := func(name, port string) Fixture { return Fixture{Name: name, Ports: port, Keys: Keys{octaviaID: "a"}} }
	runFindingCases(t, OpenStack, []findingCase{{
		name: "a third", svc: sharer("", "80"), peers: []Fixture{sharer("b/b", "81"), sharer("c/c", "82")},
		want: "warning shared-load-balancer load-balancer-id",
	}})
}

func TestSettingsThatDefeatEachOther(t *testing.T) {
	with := func(name string, keys Keys, ports, want string) findingCase {
		return findingCase{name: name, svc: Fixture{Keys: keys, Ports: ports}, want: want}
	}
	runFindingCases(t, DigitalOcean, []findingCase{
		with("cookies", Keys{doType: doRegionalNetwork, doSticky: "cookies", doCookieName: "a", doCookieTTL: "9"}, "",
			"warning wrong-kind-of-load-balancer sticky-sessions-type"),
		with("HTTP/3", doRegionalWith(Keys{doCertificateID: "a", doHTTP3Port: "444"}), "443", "warning no-effect http3-port"),
	})
	runFindingCases(t, Hetzner, []findingCase{
		with("no location", nil, "", "note missing-key location"),
		with("an address", Keys{"ipv6": "2001:db8::1"}, "", "warning no-effect ipv6"),
		with("public targets", Keys{hzNoPublic: "true"}, "", "warning missing-key use-private-ip"),
		with("no address", Keys{hzNoPublic: "true", hzUsePrivateIP: "true", hzNoPrivateStatus: "true"}, "",
			"warning invalid-combination disable-private-ingress"),
		with("a redirect", Keys{hzProtocol: "https", hzCertificates: "a", hzRedirect: "true"}, "80",
			"warning invalid-combination http-redirect-http; warning tls-on-http-port protocol"),
		with("a check turns HTTP", Keys{hzProtocol: "http", "health-check-retries": "2"}, "", "warning missing-key health-check-protocol"),
		with("on purpose", Keys{hzProtocol: "http", "health-check-retries": "2", "health-check-http-path": "/up"}, "", ""),
	})
	runFindingCases(t, Linode, []findingCase{
		with("UDP", Keys{linodeACL: `{"allowList":{"ipv4":["192.0.2.0/24"]}}`}, "53/UDP", "error invalid-combination firewall-acl"),
	})
	runFindingCases(t, Scaleway, []findingCase{
		with("a zone", Keys{scwIPs: "fr-par-1/a"}, "", "error invalid-value ip-ids"),
		with("external", Keys{scwID: "fr-par-1/a", scwExternal: "true", scwIPs: "b"}, "", "warning no-effect ip-ids"),
		with("TLS round TCP", Keys{scwBackendTLS: "true"}, "", "warning invalid-combination http-backend-tls"),
	})
	runFindingCases(t, OCI, []findingCase{
		with("six groups", Keys{ociRuleMode: "nsg", "oci-network-security-groups": "a,b,c,d,e"}, "",
			"error invalid-combination oci-network-security-groups"),
		with("two certificates", Keys{ociTLSPorts: "443", ociTLSSecret: "a", ociCertificateMap: "b"}, "443",
			"warning invalid-combination "+ociCertificateMap),
		with("the default shape", nil, "", "note missing-key "+ociShape),
		with("its own backends", Keys{ociType: "nlb", ociNLBProxy: "true"}, "", "note pods-cannot-reach-load-balancer "+ociNLBProxy),
		{name: "an IPv6 address", svc: Fixture{IP: "2001:db8::1", Keys: Keys{ociType: "nlb"},
			Tweak: withFamilies(corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol)}, want: "error invalid-value " + FieldLoadBalancerIP},
		{name: "IPv6 alone", svc: Fixture{Tweak: withFamilies(corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol)},
			want: "error address-family-mismatch spec.ipFamilies"},
	})
	runFindingCases(t, MetalLB, []findingCase{{
		name: "one family listed", svc: Fixture{IP: "192.0.2.1", Tweak: withFamilies(corev1.IPFamilyPolicyPreferDualStack, corev1.IPv4Protocol)},
		want: "warning address-family-mismatch " + FieldLoadBalancerIP,
	}})
}

func TestServicesThatWorkGetNoWarning(t *testing.T) {
	noNodePorts := func(svc *corev1.Service) { svc.Spec.AllocateLoadBalancerNodePorts = new(false) }
	mapped := Fixture{Ports: "443", Keys: Keys{ociTLSPorts: "443", ociCertificateMap: "a", ociProtocol: "HTTP2"}}
	runFindingCases(t, OCI, []findingCase{
		{name: "OKE's certificates and HTTP2", svc: mapped},
		{name: "pods as backends", svc: Fixture{Keys: Keys{ociPodCheck: "{}"}, Tweak: noNodePorts}},
	})
	runReadCases(t, OCI, []readCase{{name: "the map ends TLS", svc: mapped, want: "proxying 443:tls+http client-ip"}})
	runFindingCases(t, OpenStack, []findingCase{
		{name: "OVN with a hostname", defaults: Keys{octaviaDriverOption: "ovn"}, svc: Fixture{Keys: Keys{"hostname": "a.example"}}},
	})
	runFindingCases(t, Vultr, []findingCase{{name: "not the controller's", svc: Fixture{Keys: Keys{"create": "false", "node-count": "4"}}}})
}

func TestIntentsThatTheControllerCannotMeetAreRefused(t *testing.T) {
	oracle, ocean := providerAt(t, OCI, "", nil), providerAt(t, DigitalOcean, "v0.1.54", nil)
	if edit, err := oracle.WriteAddress(Fixture{}.Service(oracle), netip.MustParseAddr("2001:db8::1")); err == nil {
		t.Errorf("a public IPv6 address on OCI: %v", edit)
	}
	if edit, err := ocean.WriteClientIP(Fixture{}.Service(ocean), true); err == nil {
		t.Errorf("a network load balancer behind a closed firewall: %v", edit)
	}
}
