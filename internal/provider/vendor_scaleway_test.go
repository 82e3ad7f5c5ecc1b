package provider

import "testing"

func TestScalewayPortSelectors(t *testing.T) {
	const both, none = "proxying 80:v2 443:v2 native client-ip", "proxying 80 443"
	var cases []readCase
	for selector, want := range map[string]string{
		"true": both, "T": both, "*": both, "80, 443": both, "0x50,443": both,
		"false": none, "": none, "1": none, "0443": none, "yes": none, "30080": none,
		"443": "proxying 80 443:v2", "80,x": "proxying 80:v2 443",
	} {
		cases = append(cases, readCase{name: selector, svc: Fixture{Keys: Keys{scwProxyV2: selector}, Ports: "80 443"}, want: want})
	}
	runReadCases(t, Scaleway, cases)
}

func TestScalewayReading(t *testing.T) {
	runReadCases(t, Scaleway, []readCase{
		{name: "versions by port", svc: Fixture{Keys: Keys{scwProxyV1: "80", scwProxyV2: "443"}, Ports: "80 443"}, want: "proxying 80:v1 443:v2 native client-ip"},
		{name: "false does not cancel the old key", svc: Fixture{Keys: Keys{scwProxyV2: "false", scwSendProxy: "1"}}, want: "proxying 8000:v2 native client-ip"},
		{name: "a UDP port spoils native ipMode", svc: Fixture{Keys: Keys{scwProxyV2: "80"}, Ports: "80 53/UDP"}, want: "proxying 80:v2 client-ip"},
		{name: "a certificate by port", svc: Fixture{Keys: Keys{scwCertificates: "443:a,b", scwHTTP: "80"}, Ports: "80 443"}, want: "proxying 80:http 443:tls"},
		{name: "a bare certificate covers all", svc: Fixture{Keys: Keys{scwCertificates: "fr-par-1/a"}, Ports: "80 443"}, want: "proxying 80:tls 443:tls"},
		{name: "its own ipMode key wins", svc: Fixture{Keys: Keys{scwIPMode: "VIP", scwProxyV1: "*"}}, want: "proxying 8000:v1 asked=VIP client-ip"},
		{name: "an old controller does not read it", version: "v0.32.1", svc: Fixture{Keys: Keys{scwIPMode: "Proxy", scwProxyV1: "*"}}, want: "proxying 8000:v1 client-ip"},
		{name: "nor does a hostname status", svc: Fixture{Keys: Keys{scwIPMode: "Proxy", scwHostname: "true"}}, want: "proxying 8000 hostname-only"},
		{
			name: "addresses and adoption", svc: Fixture{Keys: Keys{scwIPs: "a", scwID: "fr-par-1/b"}, IP: liveIP},
			want: "proxying 8000 addresses=[203.0.113.10] by=[ip-ids spec.loadBalancerIP] adopts=[id]",
		},
	})
}

func TestScalewayFindings(t *testing.T) {
	runFindingCases(t, Scaleway, []findingCase{
		{name: "a word is no selector", svc: Fixture{Keys: Keys{scwProxyV2: "yes"}}, want: "error invalid-value proxy-protocol-v2"},
		{name: "1 is a port", svc: Fixture{Keys: Keys{scwProxyV2: "1"}}, want: "warning no-effect proxy-protocol-v2"},
		{name: "0 fails", svc: Fixture{Keys: Keys{scwProxyV2: "0"}}, want: "error invalid-value proxy-protocol-v2"},
		{name: "0 passed before v0.35", version: "v0.34.0", svc: Fixture{Keys: Keys{scwProxyV2: "0"}}, want: "warning ignored-value proxy-protocol-v2"},
		{name: "junk after the only port is never reached", svc: Fixture{Keys: Keys{scwProxyV2: "8000,x"}}, want: "warning ignored-value proxy-protocol-v2"},
		{name: "a second port reaches it", svc: Fixture{Keys: Keys{scwProxyV2: "8000,x"}, Ports: "8000 81"}, want: "error invalid-value proxy-protocol-v2"},
		{name: "one port in both versions", svc: Fixture{Keys: Keys{scwProxyV1: "*", scwProxyV2: "8000"}}, want: "error invalid-combination proxy-protocol-v2"},
		{name: "the old key takes no star", svc: Fixture{Keys: Keys{scwSendProxy: "*"}}, want: "error invalid-value send-proxy-v2; warning deprecated-key send-proxy-v2"},
		{name: "the old key outlives false", svc: Fixture{Keys: Keys{scwSendProxy: "true", scwProxyV2: "false"}}, want: "warning deprecated-key send-proxy-v2; warning invalid-combination send-proxy-v2"},
		{name: "ip-mode is exact", svc: Fixture{Keys: Keys{scwIPMode: "proxy"}}, want: "error invalid-value ip-mode"},
		{name: "ip-mode needs an IP", svc: Fixture{Keys: Keys{scwIPMode: "Proxy", scwHostname: "true"}}, want: "warning no-effect ip-mode"},
		{name: "a bad use-hostname is silently off", svc: Fixture{Keys: Keys{scwHostname: "lb.example.com"}}, want: "error ignored-value use-hostname"},
		{name: "a bad certificate port", svc: Fixture{Keys: Keys{scwCertificates: "https:a"}}, want: "error invalid-value certificate-ids"},
		{name: "re-encryption suits a TLS backend", svc: Fixture{Keys: Keys{scwCertificates: "a", scwBackendTLS: "443"}, Ports: "443>https"}},
		{name: "cookies need a name", svc: Fixture{Keys: Keys{scwSticky: "cookie"}}, want: "error missing-key sticky-sessions-cookie-name"},
		{name: "an external balancer needs its ID", svc: Fixture{Keys: Keys{scwExternal: "true"}}, want: "error missing-key id"},
		{name: "an ID has a zone", svc: Fixture{Keys: Keys{scwID: "abc"}}, want: "error invalid-value id"},
		{name: "a lone UDP port fails", svc: Fixture{Ports: "80 53/UDP"}, want: "error unsupported-port spec.ports[1].protocol"},
		{name: "before v0.35.3 it fails nothing", version: "v0.35.2", svc: Fixture{Ports: "80 53/UDP"}, want: "warning unsupported-port spec.ports[1].protocol"},
		{name: "one with a TCP twin is dropped", svc: Fixture{Ports: "53 53/UDP"}, want: "warning unsupported-port spec.ports[1].protocol"},
		{name: "health checks by port", svc: Fixture{Keys: Keys{scwCheckType: "80:http;tcp", scwCheckCode: "80:204"}, Ports: "80 443"}},
		{name: "a port without a check type", svc: Fixture{Keys: Keys{scwCheckType: "80:http"}, Ports: "80 443"}, want: "error invalid-value health-check-type", says: "port 443"},
		{name: "the Service's own check needs no type", svc: Fixture{Keys: Keys{scwCheckType: "80:http", scwCheckFromService: "443"}, Ports: "80 443", Local: true}},
		{name: "the Service's own check needs Local", svc: Fixture{Keys: Keys{scwCheckFromService: "*"}}, want: "warning no-effect health-check-from-service"},
		{name: "a URL is not a check URI", svc: Fixture{Keys: Keys{scwCheckType: "http", "health-check-http-uri": "http://a/b"}}, want: "error invalid-value health-check-http-uri"},
	})
}

func TestScalewayAddressesAndNetworks(t *testing.T) {
	runFindingCases(t, Scaleway, []findingCase{
		{name: "private takes no public IP", svc: Fixture{Keys: Keys{scwPrivate: "true"}, IP: liveIP}, want: "error invalid-combination spec.loadBalancerIP"},
		{name: "IDs beat the field", svc: Fixture{Keys: Keys{scwIPs: "a"}, IP: liveIP}, want: "warning no-effect spec.loadBalancerIP"},
		{name: "IDs are not trimmed", svc: Fixture{Keys: Keys{scwIPs: "a, b", scwNetworks: "c, d"}}, want: "error invalid-value ip-ids; error invalid-value pn-ids"},
		{name: "three IDs are too many", svc: Fixture{Keys: Keys{scwIPs: "a,b,c"}}, want: "warning invalid-value ip-ids"},
		{name: "families are trimmed", svc: Fixture{Keys: Keys{scwIPTypes: "IPv6, ipv4"}}},
		{name: "IPv4 is required", svc: Fixture{Keys: Keys{scwIPTypes: "ipv6"}}, want: "error invalid-value flexible-ip-types"},
		{name: "a fixed IP decides the families", svc: Fixture{Keys: Keys{scwIPTypes: "ipv4", scwIPs: "a"}}, want: "warning no-effect flexible-ip-types"},
		{name: "networks need PN_ID", svc: Fixture{Keys: Keys{scwNetworks: "a,b", scwPrivateIPs: "c,d"}}, want: "note private-network pn-ids"},
		{name: "one address a network", svc: Fixture{Keys: Keys{scwPrivateIPs: "c,d"}}, want: "error invalid-combination private-ip-ids"},
		{name: "an external balancer keeps its networks", svc: Fixture{Keys: Keys{scwNetworks: "a", scwExternal: "true", scwID: "z/1"}}, want: "warning no-effect pn-ids"},

		{name: "a copied ID", svc: Fixture{Keys: Keys{scwID: "z/1"}}, peers: []Fixture{{Keys: Keys{scwID: "z/1"}}}, want: "error shared-load-balancer id"},
		{name: "external balancers can be shared", svc: Fixture{Keys: Keys{scwID: "z/1", scwExternal: "true"}}, peers: []Fixture{{Keys: Keys{scwID: "z/1", scwExternal: "true"}}}},
		{name: "an address is held", svc: Fixture{IP: liveIP}, peers: []Fixture{{Status: liveIP}}, want: "error address-in-use spec.loadBalancerIP"},
		{name: "its holder is not at fault", svc: Fixture{IP: liveIP, Status: liveIP}, peers: []Fixture{{IP: liveIP}}},
		{name: "an address ID is taken", svc: Fixture{Keys: Keys{scwIPs: "a,b"}}, peers: []Fixture{{Keys: Keys{scwIPs: "b"}}}, want: "error address-in-use ip-ids"},
	})
}

func TestScalewayEditsThatDeleteTheBalancer(t *testing.T) {
	private := func(networks string) Keys { return Keys{scwPrivate: "true", scwNetworks: networks} }
	runFindingCases(t, Scaleway, []findingCase{
		{name: "another IP", old: &Fixture{}, svc: Fixture{IP: "203.0.113.11"}, want: "error disruptive-change spec.loadBalancerIP"},
		{name: "pinning the present IP", old: &Fixture{}, svc: Fixture{IP: liveIP}},
		{name: "pinning one of two", old: &Fixture{Status: liveIP + " 2001:db8::1"}, svc: Fixture{IP: liveIP}, want: "error disruptive-change spec.loadBalancerIP"},
		{name: "other IDs", old: &Fixture{Keys: Keys{scwIPs: "a"}}, svc: Fixture{Keys: Keys{scwIPs: "b"}}, want: "error disruptive-change ip-ids"},
		{name: "the same IDs reordered", old: &Fixture{Keys: Keys{scwIPs: "a,b"}}, svc: Fixture{Keys: Keys{scwIPs: "b,a"}}},
		{name: "dropping IDs wakes the field", old: &Fixture{Keys: Keys{scwIPs: "a"}, IP: "192.0.2.1"}, svc: Fixture{IP: "192.0.2.1"}, want: "error disruptive-change spec.loadBalancerIP"},
		{name: "unpinning releases the IP later", old: &Fixture{Keys: Keys{scwIPs: "a"}}, want: "warning risky-change ip-ids"},
		{name: "going private", old: &Fixture{}, svc: Fixture{Keys: Keys{scwPrivate: "true"}}, want: "error disruptive-change private"},
		{name: "going public by removal", old: &Fixture{Keys: Keys{scwPrivate: "true"}}, want: "error disruptive-change private"},
		{name: "respelling private", old: &Fixture{Keys: Keys{scwPrivate: "true"}}, svc: Fixture{Keys: Keys{scwPrivate: "1"}}},
		{name: "an external balancer is never deleted", old: &Fixture{Keys: Keys{scwExternal: "true"}}, svc: Fixture{Keys: Keys{scwExternal: "true", scwPrivate: "true"}}},
		{name: "another ID", old: &Fixture{Keys: Keys{scwID: "z/1"}}, svc: Fixture{Keys: Keys{scwID: "z/2"}}, want: "error disruptive-change id"},
		{name: "a region is its first zone", old: &Fixture{Keys: Keys{scwID: "fr-par/1"}}, svc: Fixture{Keys: Keys{scwID: "FR-PAR-1/1"}}},
		{name: "and not its second", old: &Fixture{Keys: Keys{scwID: "fr-par/1"}}, svc: Fixture{Keys: Keys{scwID: "fr-par-2/1"}}, want: "error disruptive-change id"},
		{name: "the controller removes its ID", old: &Fixture{Keys: Keys{scwID: "z/1"}}},
		{name: "a private balancer leaves a network", old: &Fixture{Keys: private("a,b")}, svc: Fixture{Keys: private("a")}, want: "error disruptive-change pn-ids"},
		{name: "or joins one", old: &Fixture{Keys: private("a")}, svc: Fixture{Keys: private("a,b")}},
		{name: "a public one leaves the default network", old: &Fixture{}, svc: Fixture{Keys: Keys{scwNetworks: "a"}}, want: "warning risky-change pn-ids"},
	})
}

func TestScalewayEdits(t *testing.T) {
	runWriteCases(t, Scaleway, []writeCase{
		{name: "true is version 2", write: askProxy(ProxyOn), want: "proxy-protocol-v2=true"},
		{name: "true agrees with version 1", svc: Fixture{Keys: Keys{scwProxyV1: "*"}}, write: askProxy(ProxyOn)},
		{name: "one version replaces the other", svc: Fixture{Keys: Keys{scwProxyV2: "*"}}, write: askProxy(ProxyV1), want: "proxy-protocol-v1=true -proxy-protocol-v2"},
		{name: "a false for the other stays", svc: Fixture{Keys: Keys{scwProxyV2: "false"}}, write: askProxy(ProxyV1), want: "proxy-protocol-v1=true"},
		{name: "off removes the old key too", svc: Fixture{Keys: Keys{scwSendProxy: "8000"}}, write: askProxy(ProxyNone), want: "-send-proxy-v2"},
		{name: "L4 conflicts with a certificate", svc: Fixture{Keys: Keys{scwCertificates: "a"}}, write: askL4(true), want: "protocol-http=false -certificate-ids"},
		{name: "L7", write: askL4(false), want: "protocol-http=true"},
		{name: "a reserved address", write: askAddress(liveIP), want: "ip=" + liveIP},
		{name: "only one", write: askAddress(liveIP, "2001:db8::1"), refused: "one fixed address"},
	})
}
