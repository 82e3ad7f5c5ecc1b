package provider

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// withOctaviaOptions sets options of the controller's config, whose names have no prefix for Keys to add.
func withOctaviaOptions(t *testing.T, options map[string]string) *Provider {
	t.Helper()
	set, err := NewSet(Settings{Default: OpenStack, Defaults: options})
	if err != nil {
		t.Fatal(err)
	}
	p, _ := set.Get(OpenStack)
	return p
}

func TestOpenStackReading(t *testing.T) {
	const ref = "default-tls-container-ref"
	runReadCases(t, OpenStack, []readCase{
		{name: "true is v1", svc: Fixture{Keys: Keys{"proxy-protocol": "true"}}, want: "proxying 8000:v1 native client-ip"},
		{name: "an old controller leaves VIP", version: "v1.29.1", svc: Fixture{Keys: Keys{"proxy-protocol": "true"}}, want: "proxying 8000:v1 client-ip"},
		{name: "v2", version: "v1.31.0", svc: Fixture{Keys: Keys{"proxy-protocol": "v2"}}, want: "proxying 8000:v2 native client-ip"},
		{name: "v2 is off on the release before", version: "v1.30.2", svc: Fixture{Keys: Keys{"proxy-protocol": "v2"}}, want: "proxying 8000"},
		{name: "the config's certificate covers every Service", defaults: Keys{ref: "x"}, want: "proxying 8000:tls+http"},
		{name: "an empty key cancels it", defaults: Keys{ref: "x"}, svc: Fixture{Keys: Keys{ref: ""}}, want: "proxying 8000"},
		{name: "x-forwarded-for is HTTP", svc: Fixture{Keys: Keys{"x-forwarded-for": "true"}}, want: "proxying 8000:http client-ip"},
		{name: "a class is a pool", svc: Fixture{Keys: Keys{"class": "dmz"}}, want: "proxying 8000 pool=dmz"},
		{name: "unless a key may choose another subnet", svc: Fixture{Keys: Keys{"class": "dmz", "floating-subnet-id": "s"}}, want: "proxying 8000"},
		{name: "a port fixes the address", svc: Fixture{Keys: Keys{"port-id": "p"}}, want: "proxying 8000 by=[port-id]"},
		{name: "OVHcloud's old key alone is dead", svc: Fixture{Keys: Keys{ovhProxy: "v2"}}, want: "proxying 8000"},
		{name: "it lives under its old class", defaults: Keys{ovhClass: "iolb"}, svc: Fixture{Keys: Keys{ovhProxy: "v2-ssl"}}, want: "proxying 8000:v2 client-ip"},
		{name: "that class cannot hide the usual key", svc: Fixture{Keys: Keys{ovhClass: "iolb", "proxy-protocol": "true"}}, want: "proxying 8000:v1 native client-ip"},
	})
}

func TestOpenStackOptionsComeOnlyFromTheConfig(t *testing.T) {
	proxy := Keys{"proxy-protocol": "true"}
	for _, tc := range []struct {
		option, value string
		svc           Fixture
		want          string
	}{
		{"lb-provider", "OVN", Fixture{Local: true}, "pass-through 8000 client-ip"},
		{"lb-provider", "ovm", Fixture{}, "unknown 8000"},
		{"lb-provider", "ovn", Fixture{Tweak: func(svc *corev1.Service) { svc.Annotations = map[string]string{"lb-provider": "amphora"} }}, "pass-through 8000"},
		{"enable-ingress-hostname", "true", Fixture{Keys: proxy}, "proxying 8000:v1 hostname-only client-ip"},
		{"enable-ingress-hostname", "true", Fixture{}, "proxying 8000"},
		{"internal-lb", "true", Fixture{Keys: Keys{"class": "dmz", octaviaInternal: "false"}}, "proxying 8000"},
	} {
		p := withOctaviaOptions(t, map[string]string{tc.option: tc.value})
		svc := tc.svc.Service(p)
		if got := describeReading(p, svc, p.Read(svc)); got != tc.want {
			t.Errorf("%s=%s with %v: got %q, want %q", tc.option, tc.value, svc.Annotations, got, tc.want)
		}
	}
}

func TestOVNOnlyForwardsPackets(t *testing.T) {
	p := withOctaviaOptions(t, map[string]string{"lb-provider": "ovn"})
	svc := Fixture{Keys: Keys{"proxy-protocol": "true", "flavor-id": "big"}}.Service(p)
	if got, want := summarise(p, p.Check(svc), false), "error invalid-combination proxy-protocol; warning no-effect flavor-id"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	plain := Fixture{}.Service(p)
	for name, write := range map[string]writer{"PROXY": askProxy(ProxyOn), "HTTP": askL4(false)} {
		if edit, err := write(p, plain); err == nil {
			t.Errorf("%s: got %+v, want a refusal", name, edit)
		}
	}
	edit, err := p.WriteClientIP(plain, true)
	if got, want := describeEdit(p, edit), "enable-health-monitor=true policy=Local"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOpenStackFindings(t *testing.T) {
	proxy, internal, shared := Keys{"proxy-protocol": "true"}, Keys{octaviaInternal: "true"}, Keys{"load-balancer-id": "a"}
	runFindingCases(t, OpenStack, []findingCase{
		{name: "a capital is silently off", svc: Fixture{Keys: Keys{"proxy-protocol": "V2"}}, want: "error ignored-value proxy-protocol"},
		{name: "so is v2 on an old controller", version: "v1.30.0", svc: Fixture{Keys: Keys{"proxy-protocol": "v2"}}, want: "error ignored-value proxy-protocol", says: "v1.31.0"},
		{name: "PROXY with x-forwarded-for", svc: Fixture{Keys: Keys{"proxy-protocol": "true", "x-forwarded-for": "true"}}, want: "error invalid-combination x-forwarded-for"},
		{name: "PROXY on UDP", svc: Fixture{Ports: "443 443/UDP", Keys: proxy}, want: "error proxy-protocol-on-udp proxy-protocol"},
		{name: "HTTP on UDP", svc: Fixture{Ports: "53/UDP", Keys: Keys{"x-forwarded-for": "true"}}, want: "error unsupported-port x-forwarded-for"},
		{name: "TLS on UDP", svc: Fixture{Ports: "53/UDP", Keys: Keys{"default-tls-container-ref": "secrets/x"}}, want: "error unsupported-port default-tls-container-ref"},
		{name: "a bad number falls back", svc: Fixture{Keys: Keys{"timeout-client-data": "50s"}}, want: "warning ignored-value timeout-client-data"},
		{name: "a broken pattern", svc: Fixture{Keys: Keys{"floating-subnet": "!~("}}, want: "error invalid-value floating-subnet"},
		{name: "which an ID makes moot", svc: Fixture{Keys: Keys{"floating-subnet": "~(", "floating-subnet-id": "s"}}, want: "warning ignored-value floating-subnet"},
		{name: "Local may lack a monitor", svc: Fixture{Local: true}, want: "note missing-key enable-health-monitor; note client-ip-not-preserved spec.externalTrafficPolicy"},
		{name: "Local does lack one", svc: Fixture{Local: true, Keys: Keys{"enable-health-monitor": "false"}}, want: "warning missing-key enable-health-monitor"},
		{name: "OVHcloud's leftover key", svc: Fixture{Keys: Keys{ovhProxy: "v2"}}, want: "warning no-effect " + ovhProxy, says: octaviaProxy},
		{name: "is at home under its class", svc: Fixture{Keys: Keys{ovhProxy: "v2", ovhClass: "iolb"}}},

		{name: "toggling PROXY", old: &Fixture{}, svc: Fixture{Keys: proxy}, want: "warning risky-change proxy-protocol"},
		{name: "respelling it", old: &Fixture{Keys: proxy}, svc: Fixture{Keys: Keys{"proxy-protocol": "v1"}}},
		{name: "toggling HTTP", old: &Fixture{}, svc: Fixture{Keys: Keys{"x-forwarded-for": "true"}}, want: "error disruptive-change x-forwarded-for"},
		{name: "dropping TLS", old: &Fixture{Keys: Keys{"default-tls-container-ref": "x"}}, want: "error disruptive-change default-tls-container-ref"},
		{name: "adding TLS on a new port", old: &Fixture{Ports: "80"}, svc: Fixture{Ports: "443", Keys: Keys{"default-tls-container-ref": "x"}}},
		{name: "going internal", old: &Fixture{}, svc: Fixture{Keys: internal}, want: "error disruptive-change " + octaviaInternal},
		{name: "going public with an address", old: &Fixture{Keys: internal}, svc: Fixture{IP: "192.0.2.1"}},
		{name: "going public on a network", old: &Fixture{Keys: internal}, svc: Fixture{Keys: Keys{"floating-network-id": "a"}}},
		{name: "a public one stays on its network", old: &Fixture{}, svc: Fixture{Keys: Keys{"floating-network-id": "a"}}, want: "warning change-ignored floating-network-id"},
		{name: "another address", old: &Fixture{}, svc: Fixture{IP: "192.0.2.1"}, want: "warning change-ignored spec.loadBalancerIP"},
		{name: "another class", old: &Fixture{}, svc: Fixture{Keys: Keys{"class": "dmz"}}, want: "warning change-ignored class"},
		{name: "another ID", old: &Fixture{Keys: shared}, svc: Fixture{Keys: Keys{"load-balancer-id": "b"}}, want: "error disruptive-change load-balancer-id"},
		{name: "leaving OVHcloud's old class", old: &Fixture{Keys: Keys{ovhClass: "iolb"}}, svc: Fixture{Keys: Keys{ovhClass: "octavia"}}, want: "warning risky-change " + ovhClass},

		{name: "sharers have one address", svc: Fixture{Keys: shared, IP: liveIP}, peers: []Fixture{{Keys: shared, IP: liveIP, Ports: "81"}}},
		{name: "but not one port", svc: Fixture{Keys: shared}, peers: []Fixture{{Keys: shared}}, want: "error shared-load-balancer load-balancer-id"},
		{name: "an internal Service cannot join", svc: Fixture{Keys: Keys{"load-balancer-id": "a", octaviaInternal: "true"}}, peers: []Fixture{{Keys: shared, Ports: "81"}}, want: "error shared-load-balancer load-balancer-id", says: "internal"},
		{name: "a floating IP in use", svc: Fixture{IP: liveIP}, peers: []Fixture{{Status: liveIP}}, want: "error address-in-use spec.loadBalancerIP"},
		{name: "internal addresses may repeat", svc: Fixture{Keys: internal, IP: "10.0.0.1"}, peers: []Fixture{{Keys: internal, IP: "10.0.0.1"}}},
	})
}

func TestOpenStackWrites(t *testing.T) {
	runWriteCases(t, OpenStack, []writeCase{
		{name: "v1 is spelt as every version reads it", write: askProxy(ProxyV1), want: "proxy-protocol=true"},
		{name: "v2", write: askProxy(ProxyV2), want: "proxy-protocol=v2"},
		{name: "v2 on an old controller", version: "v1.30.0", write: askProxy(ProxyV2), refused: "v1.31.0"},
		{name: "PROXY on UDP", svc: Fixture{Ports: "443 443/UDP"}, write: askProxy(ProxyOn), refused: "only for TCP"},
		{name: "PROXY in HTTP mode", svc: Fixture{Keys: Keys{"x-forwarded-for": "true"}}, write: askProxy(ProxyOn), refused: "x-forwarded-for"},
		{name: "PROXY under OVHcloud's old class", svc: Fixture{Keys: Keys{ovhClass: "iolb"}}, write: askProxy(ProxyV2), want: ovhProxy + "=v2"},
		{name: "the client's address never turns HTTP on", write: askClientIP(true), refused: "header"},
		{name: "L4 cancels the config's certificate", defaults: Keys{"default-tls-container-ref": "x"}, write: askL4(true), want: "default-tls-container-ref= x-forwarded-for=false"},
		{name: "HTTP", write: askL4(false), want: "x-forwarded-for=true"},
		{name: "HTTP with PROXY", svc: Fixture{Keys: Keys{"proxy-protocol": "true"}}, write: askL4(false), refused: "neither"},
		{name: "a pool displaces other ranges", svc: Fixture{Keys: Keys{"floating-subnet": "x"}}, write: askPool("dmz"), want: "class=dmz -floating-subnet"},
		{name: "a pool on an internal Service", svc: Fixture{Keys: Keys{octaviaInternal: "true"}}, write: askPool("dmz"), refused: "internal"},
	})
}
