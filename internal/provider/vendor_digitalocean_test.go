package provider

import (
	"maps"
	"strings"
	"testing"
)

func doRegionalWith(keys Keys) Keys {
	all := Keys{doType: doRegional}
	maps.Copy(all, keys)
	return all
}

func TestDigitalOceanKindOfBalancer(t *testing.T) {
	const proxying, passThrough = "proxying 8000:v1 client-ip", "pass-through 8000"
	typed := func(kind string) Fixture { return Fixture{Keys: Keys{doProxy: "true", doType: kind}} }
	untyped := Fixture{Keys: Keys{doProxy: "true"}}
	runReadCases(t, DigitalOcean, []readCase{
		{name: "the newest default passes through", svc: untyped, want: passThrough},
		{name: "from v0.1.61", version: "v0.1.61", svc: untyped, want: passThrough},
		{name: "up to v0.1.60 it proxies", version: "0.1.60", svc: untyped, want: proxying},
		{name: "the controller's default type", defaults: Keys{doType: doRegional}, svc: untyped, want: proxying},
		{name: "an empty type takes that default", defaults: Keys{doType: doRegional}, svc: typed(""), want: proxying},
		{name: "the Service's type beats it", defaults: Keys{doType: doRegional}, svc: typed(doRegionalNetwork), want: passThrough},
		{name: "and beats an old version", version: "v0.1.55", svc: typed(doRegionalNetwork), want: passThrough},
		{name: "unless that has no types", version: "v0.1.50", svc: typed(doRegionalNetwork), want: proxying},
		{name: "a bad type is not guessed at", svc: typed("regional"), want: "unknown 8000:v1 client-ip"},
		{name: "nor is a disowned balancer", svc: Fixture{Keys: doRegionalWith(Keys{doDisown: "true"})}, want: "unknown 8000"},
		{name: "Local keeps the client", svc: Fixture{Local: true}, want: "pass-through 8000 client-ip"},
	})
}

func TestDigitalOceanForwardingRules(t *testing.T) {
	on := func(keys Keys) Fixture { return Fixture{Keys: doRegionalWith(keys), Ports: "80 443 53/UDP"} }
	runReadCases(t, DigitalOcean, []readCase{
		{name: "a certificate takes 443 under tcp", svc: on(Keys{doCertificateName: "c", doProtocol: "tcp"}), want: "proxying 80 443:tls+http 53"},
		{name: "unless TLS ports are listed", svc: on(Keys{doCertificateID: "c", doTLSPorts: "80"}), want: "proxying 80:tls+http 443 53"},
		{name: "passthrough is transparent", svc: on(Keys{doPassThrough: "true", doProtocol: "http"}), want: "proxying 80:http 443 53"},
		{name: "a list beats the protocol", svc: on(Keys{doProtocol: "http2", doHTTPPorts: "80", doCertificateID: "c"}), want: "proxying 80:http 443:tls+http 53"},
		{name: "HTTP/3 ends TLS on its UDP port", svc: on(Keys{doHTTP3Port: "53", doCertificateID: "c"}), want: "proxying 80 443:tls+http 53:tls+http"},
	})
}

func TestDigitalOceanFindings(t *testing.T) {
	on := func(keys Keys) Fixture { return Fixture{Keys: doRegionalWith(keys), Ports: "80 443"} }
	runFindingCases(t, DigitalOcean, []findingCase{
		{name: "PROXY on a stated network balancer", svc: Fixture{Keys: Keys{doType: doRegionalNetwork, doProxy: "true"}}, want: "error wrong-kind-of-load-balancer enable-proxy-protocol"},
		{name: "a certificate on an assumed one", svc: Fixture{Keys: Keys{doCertificateID: "c"}}, want: "warning wrong-kind-of-load-balancer certificate-id", says: doType},
		{name: "a certificate that no port uses", svc: Fixture{Keys: doRegionalWith(Keys{doCertificateName: "c"})}, want: "warning no-effect certificate-name"},
		{name: "passthrough is what it does anyway", svc: Fixture{Keys: Keys{doType: doRegionalNetwork, doProtocol: "https", doTLSPorts: "443", doPassThrough: "true"}}},
		{name: "the type is exact", svc: Fixture{Keys: Keys{doType: "regional"}}, want: "error invalid-value type"},
		{name: "so is the protocol", svc: on(Keys{doProtocol: "TCP"}), want: "error invalid-value protocol"},
		{name: "empty means default where the controller says so", svc: Fixture{Keys: Keys{doType: "", doNetwork: "", doSizeUnit: "", doAllowRules: ""}}},
		{name: "port lists take no spaces", svc: on(Keys{doHTTPPorts: "80, 81"}), want: "error invalid-value http-ports"},
		{name: "a port in two lists", svc: on(Keys{doHTTPPorts: "80,443", doTLSPorts: "443", doCertificateID: "c"}), want: "error invalid-combination tls-ports"},
		{name: "TLS without a certificate", svc: on(Keys{doTLSPorts: "443"}), want: "error missing-key certificate-id"},
		{name: "TLS with both ways", svc: on(Keys{doCertificateID: "c", doPassThrough: "true"}), want: "error invalid-combination tls-passthrough"},
		{name: "HTTP/3 with passthrough", svc: on(Keys{doHTTP3Port: "443", doPassThrough: "true"}), want: "error invalid-combination http3-port"},
		{name: "SCTP", svc: Fixture{Ports: "9/SCTP"}, want: "error unsupported-port spec.ports[0].protocol"},
		{name: "two sizes", svc: on(Keys{doSizeSlug: "lb-small", doSizeUnit: "10"}), want: "error invalid-combination size-slug; warning deprecated-key size-slug"},
		{name: "size 0 is unset", svc: on(Keys{doSizeSlug: "lb-small", doSizeUnit: "0"}), want: "warning deprecated-key size-slug"},
		{name: "internal dual stack", svc: on(Keys{doNetwork: "INTERNAL", doNetworkStack: "DUALSTACK"}), want: "error invalid-combination network-stack"},
		{name: "cookies need a TTL", svc: on(Keys{doSticky: "cookies", doCookieName: "c"}), want: "error missing-key sticky-sessions-cookie-ttl"},
		{name: "cookie is not cookies", svc: on(Keys{doSticky: "cookie"}), want: "error ignored-value sticky-sessions-type"},
		{name: "rules are trimmed", svc: on(Keys{doAllowRules: "ip:192.0.2.1, cidr:198.51.100.0/24"})},
		{name: "rules need their kind", svc: on(Keys{"deny-rules": "192.0.2.1"}), want: "warning invalid-value deny-rules"},
		{name: "source ranges beat rules", svc: Fixture{Keys: Keys{doAllowRules: "ip:192.0.2.1"}, Tweak: withRanges("10.0.0.0/8")}, want: "warning no-effect allow-rules"},
		{name: "check keys need the override", svc: on(Keys{doCheckPath: "/"}), want: "warning no-effect healthcheck-path"},
		{name: "false overrides too", svc: on(Keys{doOverrideCheck: "false"}), want: "warning ignored-value override-health-check"},
		{name: "the check port is the Service's", svc: on(Keys{doOverrideCheck: "", doCheckPort: "30080"}), want: "error invalid-value healthcheck-port"},
		{name: "an override needs a TCP port", svc: Fixture{Keys: Keys{doOverrideCheck: ""}, Ports: "53/UDP"}, want: "error invalid-value healthcheck-port"},
		{name: "PROXY broke the checks of v0.1.52", version: "v0.1.52", svc: on(Keys{doProxy: "true"}), want: "warning invalid-combination enable-proxy-protocol"},

		{name: "a type never converts", old: &Fixture{Keys: Keys{doType: doRegionalNetwork}}, svc: on(nil), want: "error change-ignored type"},
		{name: "an assumed type may be wrong", old: &Fixture{}, svc: on(nil), want: "warning change-ignored type", says: "unless it is one already"},
		{name: "the controller restores a dropped type", old: &Fixture{Keys: doRegionalWith(nil)}},
		{name: "another ID", old: &Fixture{Keys: Keys{doID: "1"}}, svc: Fixture{Keys: Keys{doID: "2"}}, want: "error disruptive-change " + doID},
		{name: "a new name renames", old: &Fixture{Keys: Keys{doID: "1", doName: "a"}}, svc: Fixture{Keys: Keys{doID: "1", doName: "b"}}},
		{name: "unless the ID goes too", old: &Fixture{Keys: Keys{doID: "1", doName: "a"}}, svc: Fixture{Keys: Keys{doName: "b"}}, want: "error disruptive-change name"},
		{name: "the default name is always searched", old: &Fixture{Keys: Keys{doID: "1"}}, svc: Fixture{Keys: Keys{doName: "b"}}},
		{name: "going internal", old: &Fixture{}, svc: Fixture{Keys: Keys{doNetwork: "INTERNAL"}}, want: "warning risky-change network"},

		{name: "a copied ID", svc: Fixture{Keys: Keys{doID: "1"}}, peers: []Fixture{{Keys: Keys{doID: "1"}}}, want: "error shared-load-balancer " + doID},
		{name: "a handed-over ID", svc: Fixture{Keys: Keys{doID: "1"}}, peers: []Fixture{{Keys: Keys{doID: "1", doDisown: "true"}}}},
		{name: "one name", svc: Fixture{Keys: Keys{doName: "lb"}}, peers: []Fixture{{Keys: Keys{doName: "lb"}}}, want: "error shared-load-balancer name"},
	})
}

func TestALiveDigitalOceanServiceWithNoTypeKeepsItsKeys(t *testing.T) {
	p := providerAt(t, DigitalOcean, "", nil)
	for name, value := range map[string]string{doProxy: "true", doCertificateID: "c", doHostname: "a.example"} {
		for _, live := range []Fixture{{Keys: Keys{name: value, doID: "1"}}, {Keys: Keys{name: value}, Status: liveIP}} {
			svc := live.Service(p)
			got := p.Check(svc)
			if len(got) != 1 || !strings.Contains(got[0].Message, "providerVersion") || strings.Contains(got[0].Message, "remove") || p.Read(svc).Path != PathPassThrough {
				t.Errorf("%v: got %v", live, got)
			}
		}
	}
}

func TestDigitalOceanEdits(t *testing.T) {
	runWriteCases(t, DigitalOcean, []writeCase{
		{name: "PROXY picks the type", write: askProxy(ProxyOn), want: "enable-proxy-protocol=true type=REGIONAL"},
		{name: "also when the key is there", svc: Fixture{Keys: Keys{doProxy: "true"}}, write: askProxy(ProxyV1), want: "enable-proxy-protocol=true type=REGIONAL"},
		{name: "no type before there were two", version: "v0.1.50", write: askProxy(ProxyOn), want: "enable-proxy-protocol=true"},
		{name: "a live network balancer cannot", svc: Fixture{Status: liveIP}, write: askProxy(ProxyOn), refused: "cannot convert"},
		{name: "nor one that is being built", svc: Fixture{Keys: Keys{doID: "1", doType: doRegionalNetwork}}, write: askProxy(ProxyOn), refused: "cannot convert"},
		{name: "an assumed type is not written on a live one", defaults: Keys{doType: doRegional}, svc: Fixture{Status: liveIP}, write: askProxy(ProxyOn), want: "enable-proxy-protocol=true"},
		{name: "no version 2", write: askProxy(ProxyV2), refused: "version 1"},
		{name: "client IP by pass-through", write: askClientIP(true), want: "type=REGIONAL_NETWORK policy=Local"},
		{name: "also against an old default", version: "v0.1.58", write: askClientIP(true), want: "type=REGIONAL_NETWORK policy=Local"},
		{name: "but not against the user's type", svc: Fixture{Keys: doRegionalWith(nil)}, write: askClientIP(true), refused: "lbshim.io/proxy-protocol"},
		{name: "client IP by PROXY", svc: Fixture{Keys: doRegionalWith(Keys{doProxy: "true"})}, write: askClientIP(true)},
		{name: "L7 picks the type", write: askL4(false), want: "protocol=http type=REGIONAL"},
		{name: "L7 keeps a certificate's ports", svc: Fixture{Keys: Keys{doCertificateID: "c"}, Ports: "443"}, write: askL4(false), want: "type=REGIONAL"},
		{name: "L4 conflicts with a certificate", svc: Fixture{Keys: doRegionalWith(Keys{doCertificateID: "c"}), Ports: "443"}, write: askL4(true), want: "protocol=tcp -certificate-id"},
		{name: "undo keeps a live type", svc: Fixture{Keys: doRegionalWith(Keys{doProxy: "true"}), Status: liveIP}, write: undoAll, want: "-enable-proxy-protocol"},
		{name: "and drops one that built nothing", svc: Fixture{Keys: doRegionalWith(nil)}, write: undoAll, want: "-type"},
	})
}
