package provider

import "testing"

func TestCivoReading(t *testing.T) {
	runReadCases(t, Civo, []readCase{
		{name: "PROXY hides the IP", svc: Fixture{Keys: Keys{civoProxy: "send-proxy"}}, want: "proxying 8000:v1 hostname-only client-ip"},
		{name: "false is not off", svc: Fixture{Keys: Keys{civoProxy: "false"}}, want: "proxying 8000:true hostname-only client-ip"},
		{name: "HTTP keeps the IP", svc: Fixture{Keys: Keys{"protocol": "HTTP"}}, want: "proxying 8000:http client-ip"},
		{name: "an address by name", svc: Fixture{Keys: Keys{"ipv4-address": "shop"}}, want: "proxying 8000 by=[ipv4-address]"},
	})
}

func TestCivoFindings(t *testing.T) {
	proxy := Keys{civoProxy: "send-proxy-v2"}
	runFindingCases(t, Civo, []findingCase{
		{name: "what the controller writes back is clean", svc: Fixture{Keys: Keys{
			civoProxy: "", "server-timeout": "", "client-timeout": "60s", "max-concurrent-requests": "0", "loadbalancer-algorithm": "",
			"firewall-id": "f", "cluster-id": "c", "loadbalancer-id": "l", "loadbalancer-name": "n",
		}}},
		{name: "PROXY is no boolean", svc: Fixture{Keys: Keys{civoProxy: "true"}}, want: "warning invalid-value loadbalancer-enable-proxy-protocol"},
		{name: "tcp catches UDP", svc: Fixture{Ports: "53/UDP", Keys: Keys{"protocol": "tcp"}}, want: "error unsupported-port protocol"},
		{name: "a size with a unit", svc: Fixture{Keys: Keys{"max-concurrent-requests": "10k"}}, want: "error invalid-value max-concurrent-requests"},

		{name: "PROXY on", old: &Fixture{}, svc: Fixture{Keys: proxy}, want: "warning risky-change loadbalancer-enable-proxy-protocol"},
		{name: "PROXY off", old: &Fixture{Keys: proxy}, want: "warning change-ignored loadbalancer-enable-proxy-protocol"},
		{name: "giving up the address", old: &Fixture{Keys: Keys{"ipv4-address": "shop"}}, want: "error disruptive-change ipv4-address"},
		{name: "spelling it as an IP", old: &Fixture{Keys: Keys{"ipv4-address": "shop"}}, svc: Fixture{Keys: Keys{"ipv4-address": liveIP}}},
		{name: "another ID", old: &Fixture{Keys: Keys{"loadbalancer-id": "a"}}, svc: Fixture{Keys: Keys{"loadbalancer-id": "b"}}, want: "error disruptive-change loadbalancer-id"},
		{name: "the name does not matter beside an ID", old: &Fixture{Keys: Keys{"loadbalancer-id": "a", "loadbalancer-name": "x"}}, svc: Fixture{Keys: Keys{"loadbalancer-id": "a", "loadbalancer-name": "y"}}},
		{name: "a replace drops both, and the default name finds it", old: &Fixture{Keys: Keys{"loadbalancer-id": "a", "loadbalancer-name": "x"}}},
		{name: "a resize", old: &Fixture{Keys: Keys{"max-concurrent-requests": "10000"}}, svc: Fixture{Keys: Keys{"max-concurrent-requests": "20000"}}, want: "warning risky-change max-concurrent-requests"},

		{name: "one address for two", svc: Fixture{Keys: Keys{"ipv4-address": "shop"}}, peers: []Fixture{{Keys: Keys{"ipv4-address": "shop"}}}, want: "error address-in-use ipv4-address"},
	})
}

func TestCivoWrites(t *testing.T) {
	runWriteCases(t, Civo, []writeCase{
		{name: "v1", write: askProxy(ProxyV1), want: "loadbalancer-enable-proxy-protocol=send-proxy"},
		{name: "off is empty, never false", write: askProxy(ProxyNone), want: "loadbalancer-enable-proxy-protocol="},
		{name: "PROXY on UDP", svc: Fixture{Ports: "53/UDP"}, write: askProxy(ProxyOn), refused: "UDP"},
		{name: "L4", write: askL4(true), want: "protocol=tcp"},
		{name: "L4 does not turn UDP into TCP", svc: Fixture{Ports: "80 53/UDP", Keys: Keys{"protocol": "http"}}, write: askL4(true), want: "-protocol"},
		{name: "HTTP on UDP", svc: Fixture{Ports: "53/UDP"}, write: askL4(false), refused: "UDP"},
		{name: "an address", write: askAddress("192.0.2.1"), want: "ipv4-address=192.0.2.1"},
		{name: "two addresses", write: askAddress("192.0.2.1", "2001:db8::1"), refused: "one reserved IPv4"},
	})
}
