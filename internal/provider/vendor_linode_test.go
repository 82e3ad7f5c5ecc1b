package provider

import (
	"slices"
	"testing"
)

const linodeHTTPS = `{"protocol":"https","tls-secret-name":"shop"}`

func TestLinodeReading(t *testing.T) {
	runReadCases(t, Linode, []readCase{
		{name: "the key for all ports takes any case", svc: Fixture{Keys: Keys{"default-proxy-protocol": "V2"}, Ports: "80 443"}, want: "proxying 80:v2 443:v2 client-ip"},
		{name: "the deprecated key still counts", svc: Fixture{Keys: Keys{"proxy-protocol": "v1"}}, want: "proxying 8000:v1 client-ip"},
		{name: "the new key beats the deprecated one", svc: Fixture{Keys: Keys{"proxy-protocol": "v1", "default-proxy-protocol": "none"}}, want: "proxying 8000"},
		{name: "a port's field beats both, and an empty one inherits", svc: Fixture{Ports: "22 80 443", Keys: Keys{
			"default-proxy-protocol": "v2", "port-22": `{"Proxy-Protocol":"none"}`, "port-80": `{"proxy-protocol":""}`,
		}}, want: "proxying 22 80:v2 443:v2"},
		{name: "a key for another port is not read", svc: Fixture{Keys: Keys{"port-81": `{"proxy-protocol":"v2"}`}}, want: "proxying 8000"},
		{name: "https terminates TLS", svc: Fixture{Ports: "80 443", Keys: Keys{"default-protocol": "HTTP", "port-443": linodeHTTPS}}, want: "proxying 80:http 443:tls+http client-ip"},
		{name: "the controller's environment can hide the IP", defaults: Keys{"hostname-only-ingress": "true"}, want: "proxying 8000 hostname-only"},
		{name: "the Service can show it again", defaults: Keys{"hostname-only-ingress": "true"}, svc: Fixture{Keys: Keys{"hostname-only-ingress": "false"}}, want: "proxying 8000"},
		{
			name: "an address and an ID", svc: Fixture{IP: "192.0.2.9", Keys: Keys{"reserved-ipv4": "192.0.2.1", "nodebalancer-id": "7"}},
			want: "proxying 8000 addresses=[192.0.2.1] by=[reserved-ipv4] adopts=[nodebalancer-id]",
		},
		{name: "an old controller reserves nothing", version: "v0.9.1", svc: Fixture{Keys: Keys{"reserved-ipv4": "192.0.2.1"}}, want: "proxying 8000"},
	})
}

func TestLinodeFindings(t *testing.T) {
	const allowList = `{"allowList":{"ipv4":["192.0.2.0/24"]}}`
	runFindingCases(t, Linode, []findingCase{
		{name: "true is no version", svc: Fixture{Keys: Keys{"default-proxy-protocol": "true"}}, want: "error invalid-value default-proxy-protocol"},
		{name: "a bad default that every port overrides is never parsed", svc: Fixture{Keys: Keys{"default-proxy-protocol": "true", "port-8000": `{"proxy-protocol":"v2"}`}}, want: "warning ignored-value default-proxy-protocol"},
		{name: "an old controller minds the case", version: "v0.6.3", svc: Fixture{Keys: Keys{"default-proxy-protocol": "V2"}}, want: "error invalid-value default-proxy-protocol"},
		{name: "an old controller has no UDP", version: "v0.6.3", svc: Fixture{Ports: "53/UDP"}, want: "error unsupported-port spec.ports[0].protocol"},
		{name: "the deprecated key", svc: Fixture{Keys: Keys{"proxy-protocol": "v2"}}, want: "warning deprecated-key proxy-protocol"},
		{name: "a UDP port inherits PROXY", svc: Fixture{Ports: "80 53/UDP", Keys: Keys{"default-proxy-protocol": "v2"}}, want: "error proxy-protocol-on-udp default-proxy-protocol", says: "port-53"},
		{name: "unless it opts out", svc: Fixture{Ports: "80 53/UDP", Keys: Keys{"default-proxy-protocol": "v2", "port-53": `{"proxy-protocol":"none"}`}}},
		{name: "tcp for all ports catches UDP", svc: Fixture{Ports: "53/UDP", Keys: Keys{"default-protocol": "tcp"}}, want: "error unsupported-port default-protocol"},
		{name: "one number twice", svc: Fixture{Ports: "53 53/UDP"}, want: "error unsupported-port spec.ports[1].port"},
		{name: "SCTP", svc: Fixture{Ports: "9/SCTP"}, want: "error unsupported-port spec.ports[0].protocol"},
		{name: "a field that is no string", svc: Fixture{Keys: Keys{"port-8000": `{"udp-check-port":80}`}}, want: "error invalid-value port-8000"},
		{name: "a bad field", svc: Fixture{Keys: Keys{"port-8000": `{"protocol":"grpc"}`}}, want: "error invalid-value port-8000"},
		{name: "a misspelt field", svc: Fixture{Keys: Keys{"port-8000": `{"proxy_protocol":"v2"}`}}, want: "warning unknown-key port-8000", says: "proxy_protocol"},
		{name: "broken JSON for a port that is not there", svc: Fixture{Keys: Keys{"port-81": "{"}}, want: "warning no-effect port-81"},
		{name: "https without a certificate", svc: Fixture{Ports: "443", Keys: Keys{"default-protocol": "https"}}, want: "error missing-key port-443"},
		{name: "a certificate on UDP", svc: Fixture{Ports: "53/UDP", Keys: Keys{"port-53": `{"tls-secret-name":"x"}`}}, want: "error invalid-combination port-53"},
		{name: "a certificate on TCP", svc: Fixture{Ports: "443", Keys: Keys{"port-443": `{"tls-secret-name":"x"}`}}, want: "warning no-effect port-443"},
		{name: "PROXY on https", svc: Fixture{Ports: "443", Keys: Keys{"default-proxy-protocol": "v2", "port-443": linodeHTTPS}}, want: "warning invalid-combination default-proxy-protocol"},
		{name: "HTTP on the TLS port names the key that set it", svc: Fixture{Ports: "80 443", Keys: Keys{"port-80": `{"protocol":"http"}`, "default-protocol": "http"}}, want: "warning http-on-tls-port default-protocol"},
		{name: "an algorithm of UDP on TCP", svc: Fixture{Keys: Keys{"default-algorithm": "ring_hash"}}, want: "error invalid-value default-algorithm"},
		{name: "TCP never parses stickiness", svc: Fixture{Keys: Keys{"default-stickiness": "cookie"}}, want: "warning ignored-value default-stickiness"},
		{name: "a body check without a body", svc: Fixture{Keys: Keys{"check-type": "http_body"}}, want: "error missing-key check-body"},
		{name: "a throttle past the limit is clamped", svc: Fixture{Keys: Keys{"throttle": "500"}}},
		{name: "half a private front end", svc: Fixture{Keys: Keys{"frontend-vpc-name": "prod"}}, want: "error missing-key frontend-subnet-id"},
		{name: "two lists", svc: Fixture{Keys: Keys{"firewall-acl": `{"allowList":{},"denyList":{}}`}}, want: "error invalid-value firewall-acl"},
		{name: "a firewall's ID beats the list", svc: Fixture{Keys: Keys{"firewall-acl": allowList, "firewall-id": "1"}}, want: "warning no-effect firewall-acl"},

		{name: "an ID of 0 creates nothing", svc: Fixture{Keys: Keys{linodeID: "0"}}, want: "error invalid-value nodebalancer-id"},
		{name: "a live Service ignores it", svc: Fixture{Keys: Keys{linodeID: "0"}, Status: liveIP}, want: "warning ignored-value nodebalancer-id"},
		{name: "so it moves nothing", old: &Fixture{Keys: Keys{linodeID: "7"}}, svc: Fixture{Keys: Keys{linodeID: "0"}}},
		{name: "nor does the same ID in another form", old: &Fixture{Keys: Keys{linodeID: "7"}}, svc: Fixture{Keys: Keys{linodeID: "07"}}},
		{name: "another ID", old: &Fixture{Keys: Keys{"nodebalancer-id": "1"}}, svc: Fixture{Keys: Keys{"nodebalancer-id": "2"}}, want: "error disruptive-change nodebalancer-id", says: "deletes"},
		{name: "another ID, preserving", old: &Fixture{}, svc: Fixture{Keys: Keys{"nodebalancer-id": "2", "preserve": "true"}}, want: "error disruptive-change nodebalancer-id", says: "moves"},
		{name: "the status replaces a removed ID", old: &Fixture{Keys: Keys{"nodebalancer-id": "1"}}},
		{name: "another front-end subnet", old: &Fixture{Keys: Keys{"frontend-subnet-id": "1"}}, svc: Fixture{Keys: Keys{"frontend-subnet-id": "2"}}, want: "error disruptive-change frontend-subnet-id"},
		{name: "another reserved address", old: &Fixture{}, svc: Fixture{Keys: Keys{"reserved-ipv4": "192.0.2.1"}}, want: "warning change-ignored reserved-ipv4"},

		{name: "one NodeBalancer for two", svc: Fixture{Keys: Keys{"nodebalancer-id": "1"}}, peers: []Fixture{{Keys: Keys{"nodebalancer-id": "1"}}}, want: "error shared-load-balancer nodebalancer-id"},
		{name: "an address that a peer holds", svc: Fixture{Keys: Keys{"reserved-ipv4": liveIP}}, peers: []Fixture{{Status: liveIP}}, want: "error address-in-use reserved-ipv4"},
		{name: "the holder is not at fault", svc: Fixture{Keys: Keys{"reserved-ipv4": liveIP}, Status: liveIP}, peers: []Fixture{{Keys: Keys{"reserved-ipv4": liveIP}}}},
	})
}

func TestLinodeWrites(t *testing.T) {
	runWriteCases(t, Linode, []writeCase{
		{name: "true is v2", write: askProxy(ProxyOn), want: "default-proxy-protocol=v2"},
		{name: "true keeps the version in use", svc: Fixture{Keys: Keys{"proxy-protocol": "v1"}}, write: askProxy(ProxyOn), want: "default-proxy-protocol=v1"},
		{name: "UDP is spared", svc: Fixture{Ports: "80 53/UDP"}, write: askProxy(ProxyV2), want: `default-proxy-protocol=none port-80={"proxy-protocol":"v2"}`},
		{name: "a port's other fields stay", svc: Fixture{Keys: Keys{"port-8000": `{"proxy-protocol":"v1","algorithm":"source"}`}}, write: askProxy(ProxyNone), want: `default-proxy-protocol=none port-8000={"proxy-protocol":"none","algorithm":"source"}`},
		{name: "a contrary deprecated key goes", svc: Fixture{Keys: Keys{"proxy-protocol": "v1"}}, write: askProxy(ProxyNone), want: "default-proxy-protocol=none -proxy-protocol"},
		{name: "TCP and UDP on one number", svc: Fixture{Ports: "443 443/UDP"}, write: askProxy(ProxyV2), refused: "both ports 443"},
		{name: "an HTTPS port would be left out", svc: Fixture{Ports: "22 443", Keys: Keys{"port-443": linodeHTTPS}}, write: askProxy(ProxyV2), refused: "HTTP mode"},
		{name: "no TCP port", svc: Fixture{Ports: "53/UDP"}, write: askProxy(ProxyV2), refused: "has none"},
		{name: "broken JSON is not overwritten", svc: Fixture{Keys: Keys{"port-8000": "{"}}, write: askProxy(ProxyV2), refused: "correct it first"},
		{name: "L4", write: askL4(true), want: "default-protocol=tcp"},
		{name: "L4 does not turn UDP into TCP", svc: Fixture{Ports: "80 53/UDP"}, write: askL4(true)},
		{name: "L4 takes HTTP off a mixed Service", svc: Fixture{Ports: "80 53/UDP", Keys: Keys{"default-protocol": "http"}}, write: askL4(true), want: "-default-protocol"},
		{name: "L4 reaches a port's own key", svc: Fixture{Keys: Keys{"port-8000": `{"protocol":"http"}`}}, write: askL4(true), want: `default-protocol=tcp port-8000={"protocol":"tcp"}`},
		{name: "HTTP", write: askL4(false), want: "default-protocol=http"},
		{name: "HTTP with PROXY", svc: Fixture{Keys: Keys{"default-proxy-protocol": "v2"}}, write: askL4(false), refused: "neither"},
		{name: "an address", write: askAddress("192.0.2.1"), want: "reserved-ipv4=192.0.2.1"},
		{name: "an IPv6 address", write: askAddress("2001:db8::1"), refused: "IPv4"},
		{name: "an address on an old controller", version: "v0.9.1", write: askAddress("192.0.2.1"), refused: "v0.9.2"},
	})
}

func TestLinodePortKeySpellsOnlyTheIntentsThatItSets(t *testing.T) {
	p := providerAt(t, Linode, "", nil)
	svc := Fixture{Ports: "80 443", Keys: Keys{"port-80": `{"proxy-protocol":"none"}`, "port-443": linodeHTTPS}}.Service(p)
	for intent, want := range map[Intent]string{IntentProxyProtocol: "80", IntentL4: "443"} {
		if got := p.KeysFor(svc, intent); !slices.Equal(got, []string{linodePortPrefix + want}) {
			t.Errorf("%s: got %v, want the key of port %s", intent, got, want)
		}
	}
}
