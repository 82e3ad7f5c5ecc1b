package provider

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestHostnameHazards(t *testing.T) {
	runFindingCases(t, Hetzner, []findingCase{
		{name: "ipMode replaces the workaround", svc: Fixture{Keys: Keys{hzProxy: "true", hzHostname: "a.example", hzLocation: "fsn1"}}, want: "note hostname-workaround hostname"},
		{name: "DNS would point at itself", svc: Fixture{Keys: Keys{hzHostname: "a.example", externalDNSHostname: "b.example, A.example."}}, want: "warning hostname-dns-loop hostname"},
		{name: "another name can be a CNAME", svc: Fixture{Keys: Keys{hzHostname: "a.example", externalDNSHostname: "b.example", hzUsePrivateIP: "true"}}},
		{name: "a private address in DNS", svc: Fixture{Keys: Keys{hzPrivateIP: "10.0.0.5", externalDNSHostname: "a"}}, want: "warning private-address-in-dns disable-private-ingress"},
		{name: "not once it is hidden", defaults: Keys{hzNoPrivateStatus: "true"}, svc: Fixture{Keys: Keys{hzUsePrivateIP: "true", externalDNSHostname: "a"}}},
		{name: "nor when it is the only one", svc: Fixture{Keys: Keys{hzUsePrivateIP: "true", hzNoPublic: "true", externalDNSHostname: "a"}}},
	})
	runFindingCases(t, DigitalOcean, []findingCase{
		{name: "pass-through needs its IP", svc: Fixture{Keys: Keys{doHostname: "a"}}, want: "warning hostname-on-pass-through hostname"},
	})
}

func TestSourceRangeHazards(t *testing.T) {
	const standard = corev1.AnnotationLoadBalancerSourceRangesKey
	runFindingCases(t, Hetzner, []findingCase{
		{name: "ranges that nothing enforces", svc: Fixture{Keys: Keys{hzProxy: "true", standard: "10.0.0.0/8"}}, want: "warning no-effect " + standard},
		{name: "nor needs to", svc: Fixture{Tweak: withRanges("10.0.0.0/8", "::/0")}},
	})
}

func TestPortHazards(t *testing.T) {
	tls := Keys{hzProtocol: "https", hzCertificates: "c"}
	runFindingCases(t, Hetzner, []findingCase{
		{name: "plain text to a TLS port", svc: Fixture{Keys: tls, Ports: "443>websecure 444>web-tls 445>bottles"}, want: "warning plaintext-to-tls-backend spec.ports[0].targetPort; warning plaintext-to-tls-backend spec.ports[1].targetPort"},
		{name: "passing TLS to it is right", svc: Fixture{Ports: "443>https"}},
		{name: "TLS on port 80", svc: Fixture{Keys: tls, Ports: "80 443"}, want: "warning tls-on-http-port protocol"},
		{name: "HTTP on port 443", svc: Fixture{Keys: Keys{hzProtocol: "http"}, Ports: "80 443"}, want: "warning http-on-tls-port protocol"},
		{name: "HTTP on a port named https", svc: Fixture{Keys: Keys{hzProtocol: "http"}, Ports: "https=8443"}, want: "warning http-on-tls-port protocol"},
		{name: "no node port", svc: Fixture{Tweak: func(svc *corev1.Service) { svc.Spec.AllocateLoadBalancerNodePorts = new(false) }}, want: "warning no-node-port spec.allocateLoadBalancerNodePorts"},
	})
	runFindingCases(t, DigitalOcean, []findingCase{
		{name: "PROXY on UDP", svc: Fixture{Keys: doRegionalWith(Keys{doProxy: "true"}), Ports: "443 443/UDP"}, want: "warning proxy-protocol-on-udp enable-proxy-protocol"},
		{name: "the list that is at fault", svc: Fixture{Keys: doRegionalWith(Keys{doHTTPPorts: "443"}), Ports: "443"}, want: "warning http-on-tls-port http-ports"},
	})
}

func TestAddressHazards(t *testing.T) {
	dual := withFamilies(corev1.IPFamilyPolicyRequireDualStack)
	runFindingCases(t, VCD, []findingCase{
		{name: "not an address", svc: Fixture{IP: "10.0.0"}, want: "error invalid-value spec.loadBalancerIP"},
		{name: "one family of two", svc: Fixture{IP: liveIP, Tweak: dual}, want: "warning address-family-mismatch spec.loadBalancerIP"},
	})
	runFindingCases(t, Hetzner, []findingCase{
		{name: "a field that is never read", svc: Fixture{IP: liveIP}, want: "warning no-effect spec.loadBalancerIP"},
		{name: "a private address is an extra", svc: Fixture{Keys: Keys{hzPrivateIP: "10.0.0.5"}, Tweak: dual}},
	})
}

func TestTheVendorsVIPKeyBesideAChangedStreamGetsANote(t *testing.T) {
	runFindingCases(t, Scaleway, []findingCase{
		{name: "PROXY", svc: Fixture{Keys: Keys{scwProxyV2: "true", scwIPMode: "VIP"}}, want: "note vip-bypasses-load-balancer ip-mode"},
		{name: "TLS", svc: Fixture{Keys: Keys{scwCertificates: "c", scwIPMode: "VIP"}}, want: "note vip-bypasses-load-balancer ip-mode"},
	})
	runFindingCases(t, OCI, []findingCase{
		{name: "in any case", svc: Fixture{Keys: Keys{ociProxy: "2", ociIPMode: "vip", ociShape: "100Mbps"}}, want: "note vip-bypasses-load-balancer " + strings.TrimPrefix(ociIPMode, oci.prefixes[0])},
	})
	p := providerAt(t, Scaleway, "", nil)
	for _, keys := range []Keys{{scwIPMode: "VIP"}, {scwIPMode: "Proxy", scwProxyV2: "true"}} {
		if got := p.Check(Fixture{Keys: keys}.Service(p)); len(got) > 0 {
			t.Errorf("%v: got %v", keys, got)
		}
	}
}

func TestAScalewayCertificateForAnAbsentPortIsUnused(t *testing.T) {
	runFindingCases(t, Scaleway, []findingCase{
		{name: "the target port's number", svc: Fixture{Ports: "443>8443", Keys: Keys{scwCertificates: "8443:c"}}, want: "warning no-effect certificate-ids"},
	})
}
