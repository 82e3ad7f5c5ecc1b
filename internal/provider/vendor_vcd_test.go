package provider

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestVCDProfiles(t *testing.T) {
	const ports = "1 2@tcp 3@HTTP 4@https 5@grpc"
	runReadCases(t, VCD, []readCase{
		{name: "appProtocol alone selects L7", svc: Fixture{Ports: ports}, want: "proxying 1 2 3:http 4:tls+http 5"},
		{name: "SSL ports end TLS", svc: Fixture{Keys: Keys{vcdSSLPorts: "1,3"}, Ports: ports}, want: "proxying 1:tls 2 3:tls+http 4:tls+http 5"},
		{name: "no-termination beats both", svc: Fixture{Keys: Keys{vcdSSLPorts: "1", vcdNoTermination: "TRUE"}, Ports: ports}, want: "proxying 1 2 3 4 5"},
		{name: "1 is not true", svc: Fixture{Keys: Keys{vcdNoTermination: "1"}, Ports: "3@http"}, want: "proxying 3:http"},
		{name: "1.2 has neither it nor a fixed IP", version: "1.2.0", svc: Fixture{Keys: Keys{vcdNoTermination: "true"}, Ports: "3@http", IP: liveIP}, want: "proxying 3:http"},
	})
}

func TestVCDFindings(t *testing.T) {
	l4 := Keys{vcdNoTermination: "true"}
	runFindingCases(t, VCD, []findingCase{
		{name: "1 is silently false", svc: Fixture{Keys: Keys{vcdNoTermination: "1"}}, want: "error ignored-value ssl-no-termination"},
		{name: "0 is false as meant", svc: Fixture{Keys: Keys{vcdNoTermination: "0"}}, want: "warning ignored-value ssl-no-termination"},
		{name: "empty ports fail even without termination", svc: Fixture{Keys: Keys{vcdSSLPorts: "", vcdNoTermination: "true"}}, want: "error invalid-value ssl-ports"},
		{name: "an SSL port without a certificate", svc: Fixture{Keys: Keys{vcdSSLPorts: "8000"}}, want: "warning missing-key ssl-cert-alias"},
		{name: "the controller's own certificate", defaults: Keys{vcdCertificate: "c"}, svc: Fixture{Keys: Keys{vcdSSLPorts: "443"}, Ports: "443@https"}},
		{name: "a certificate without an SSL port", svc: Fixture{Keys: Keys{vcdCertificate: "c"}}, want: "warning no-effect ssl-cert-alias"},
		{name: "a chart's appProtocol", svc: Fixture{Ports: "80@http"}, want: "warning app-protocol-selects-l7 spec.ports[0].appProtocol", says: vcdNoTermination},
		{name: "L7 on purpose", svc: Fixture{Keys: Keys{"lbshim.io/l4-mode": "false"}, Ports: "80@http"}},
		{name: "the monitor needs appProtocol tcp", svc: Fixture{Keys: l4, Ports: "80@http 81@TCP"}, want: "note health-monitor-lost spec.ports[0].appProtocol"},
		{name: "1.1 knows three appProtocols", version: "1.1.3", svc: Fixture{Ports: "80@grpc"}, want: "error invalid-value spec.ports[0].appProtocol"},
		{name: "UDP fails", svc: Fixture{Ports: "53/UDP"}, want: "error unsupported-port spec.ports[0].protocol"},
		{name: "names at the limit", svc: Fixture{Name: "a/" + strings.Repeat("n", 48), Ports: "http=80"}},
		{name: "names over it", svc: Fixture{Name: "a/" + strings.Repeat("n", 49), Ports: "http=80"}, want: "warning name-too-long spec.ports[0].name"},

		{name: "the only port is renamed", old: &Fixture{Ports: "a=80"}, svc: Fixture{Ports: "b=80"}, want: "error disruptive-change spec.ports[0].name", says: "new IP"},
		{name: "one of two is renamed", old: &Fixture{Ports: "a=80 k=81"}, svc: Fixture{Ports: "b=80 k=81"}, want: "error disruptive-change spec.ports[0].name", says: "fails"},
		{name: "every port is replaced", old: &Fixture{Ports: "a=80"}, svc: Fixture{Ports: "b=81"}, want: "error disruptive-change spec.ports"},
		{name: "a port is removed", old: &Fixture{Ports: "a=80 k=81"}, svc: Fixture{Ports: "k=81"}, want: "warning port-left-behind spec.ports"},
		{name: "ports are renumbered and added", old: &Fixture{Ports: "a=80"}, svc: Fixture{Ports: "n=1@http a=81"}},
		{name: "a profile never changes", old: &Fixture{Ports: "80@http"}, svc: Fixture{Keys: l4, Ports: "80@http"}, want: "warning change-ignored spec.ports[0].port"},
		{name: "another address", old: &Fixture{}, svc: Fixture{IP: "192.0.2.1"}, want: "error disruptive-change spec.loadBalancerIP"},
		{name: "pinning the present one", old: &Fixture{}, svc: Fixture{IP: liveIP}},

		{name: "a namesake with the port's name", svc: Fixture{Ports: "web=80"}, peers: []Fixture{{Name: "b/edge", Ports: "web=81"}}, want: "error name-collision metadata.name"},
		{name: "a namesake with other ports", svc: Fixture{Ports: "web=80"}, peers: []Fixture{{Name: "b/edge", Ports: "api=80"}, {Ports: "web=80"}}},
		{name: "an address and port in use", svc: Fixture{IP: liveIP}, peers: []Fixture{{Status: liveIP}, {IP: liveIP, Name: "c/d"}}, want: "error address-in-use spec.loadBalancerIP"},
		{name: "the address on another port", svc: Fixture{IP: liveIP, Ports: "81"}, peers: []Fixture{{Status: liveIP}}},
	})
}

func TestVCDCollisionKeepsTheOtherTenantPrivate(t *testing.T) {
	p := providerAt(t, VCD, "", nil)
	other := Fixture{Name: "secret-tenant/edge", Status: liveIP}.Service(p)
	got := p.CheckPeers(Fixture{IP: liveIP}.Service(p), []*corev1.Service{other})
	if len(got) != 2 || strings.Contains(fmt.Sprint(got), other.Namespace) {
		t.Errorf("want two findings that do not name the namespace, got %v", got)
	}
}

func TestVCDEdits(t *testing.T) {
	runWriteCases(t, VCD, []writeCase{
		{name: "L4 overrules a chart's appProtocol", svc: Fixture{Ports: "80@http"}, write: askL4(true), want: "ssl-no-termination=true"},
		{name: "L4 conflicts with SSL ports", svc: Fixture{Keys: Keys{vcdSSLPorts: "8000"}}, write: askL4(true), want: "ssl-no-termination=true -ssl-ports"},
		{name: "a live port keeps its mode", svc: Fixture{Ports: "80@http", Status: liveIP}, write: askL4(true), refused: "recreate"},
		{name: "1.2 has no key for it", version: "1.2.0", svc: Fixture{Ports: "80@http"}, write: askL4(true), refused: "appProtocol: tcp"},
		{name: "L7 needs appProtocol", write: askL4(false), refused: "appProtocol: http"},
		{name: "L7 with it", svc: Fixture{Ports: "80@http"}, write: askL4(false)},
		{name: "no PROXY", write: askProxy(ProxyV2), refused: "no PROXY protocol"},
		{name: "no client IP, even with Local", svc: Fixture{Local: true}, write: askClientIP(true), refused: "transparent mode"},
		{name: "a fixed address", write: askAddress(liveIP), want: "ip=" + liveIP},
		{name: "none on 1.2", version: "1.2.0", write: askAddress(liveIP), refused: "no fixed address"},
		{name: "undo keeps a live mode", svc: Fixture{Keys: Keys{vcdNoTermination: "true"}, Status: liveIP}, write: undoAll},
	})
}
