package provider

import "testing"

func TestCloudStackReading(t *testing.T) {
	runReadCases(t, CloudStack, []readCase{
		{name: "PROXY spares UDP", svc: Fixture{Ports: "80 53/UDP", Keys: Keys{"proxy-protocol": "true"}}, want: "proxying 80:v1 53"},
		{name: "only the exact word counts", svc: Fixture{Keys: Keys{"proxy-protocol": "True"}}, want: "proxying 8000"},
		{name: "a hostname hides the IP", svc: Fixture{Keys: Keys{"hostname": "lb.example.com"}}, want: "proxying 8000 hostname-only"},
		{name: "but not on the first release", version: "v1.0.0", svc: Fixture{Keys: Keys{"hostname": "lb.example.com"}}, want: "proxying 8000"},
	})
}

func TestCloudStackFindings(t *testing.T) {
	proxy := Keys{"proxy-protocol": "true"}
	runFindingCases(t, CloudStack, []findingCase{
		{name: "a capital is silently off", svc: Fixture{Keys: Keys{"proxy-protocol": "True"}}, want: "error ignored-value proxy-protocol"},
		{name: "PROXY beside UDP is fine", svc: Fixture{Ports: "443 443/UDP", Keys: proxy}},
		{name: "PROXY with only UDP", svc: Fixture{Ports: "53/UDP", Keys: proxy}, want: "warning no-effect proxy-protocol"},
		{name: "SCTP", svc: Fixture{Ports: "9/SCTP"}, want: "error unsupported-port spec.ports[0].protocol"},
		{name: "ranges are trimmed", svc: Fixture{Keys: Keys{"source-cidrs": "192.0.2.0/24, 198.51.100.0/24"}}},
		{name: "an address is no range", svc: Fixture{Keys: Keys{"source-cidrs": "192.0.2.1"}}, want: "error invalid-value source-cidrs"},

		{name: "toggling PROXY", old: &Fixture{}, svc: Fixture{Keys: proxy}, want: "error disruptive-change proxy-protocol"},
		{name: "toggling PROXY along with every port", old: &Fixture{Ports: "80"}, svc: Fixture{Keys: proxy}},
		{name: "spelling out off", old: &Fixture{}, svc: Fixture{Keys: Keys{"proxy-protocol": "false"}}},
		{name: "dropping the user's own address", old: &Fixture{IP: liveIP}, want: "error disruptive-change spec.loadBalancerIP"},
		{name: "asking for another", old: &Fixture{}, svc: Fixture{IP: "192.0.2.1"}, want: "warning change-ignored spec.loadBalancerIP"},
		{name: "pinning the present one", old: &Fixture{}, svc: Fixture{IP: liveIP}},
		{name: "other ranges", old: &Fixture{}, svc: Fixture{Keys: Keys{"source-cidrs": "192.0.2.0/24"}}, want: "warning risky-change source-cidrs"},

		{name: "an address can be shared", svc: Fixture{IP: liveIP}, peers: []Fixture{{IP: liveIP, Ports: "81"}}},
		{name: "a port on it cannot", svc: Fixture{IP: liveIP}, peers: []Fixture{{Status: liveIP}}, want: "error address-in-use spec.loadBalancerIP"},
	})
}

func TestCloudStackWrites(t *testing.T) {
	runWriteCases(t, CloudStack, []writeCase{
		{name: "v1", write: askProxy(ProxyV1), want: "proxy-protocol=true"},
		{name: "v2", write: askProxy(ProxyV2), refused: "always version 1"},
		{name: "no TCP port", svc: Fixture{Ports: "53/UDP"}, write: askProxy(ProxyOn), refused: "has none"},
		{name: "the client's address on UDP", svc: Fixture{Ports: "80 53/UDP", Keys: Keys{"proxy-protocol": "true"}}, write: askClientIP(true), refused: "some ports get none"},
		{name: "HTTP", write: askL4(false), refused: "always TCP or UDP"},
		{name: "an address", write: askAddress("192.0.2.1"), want: "ip=192.0.2.1"},
	})
}
