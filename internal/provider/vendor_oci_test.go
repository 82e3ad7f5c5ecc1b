package provider

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOCIReading(t *testing.T) {
	runReadCases(t, OCI, []readCase{
		{name: "PROXY does not make the controller set ipMode", svc: Fixture{Keys: Keys{ociProxy: "2"}}, want: "proxying 8000:v2 client-ip"},
		{name: "its own annotation", svc: Fixture{Keys: Keys{ociProxy: "1", ociIPMode: "PROXY"}}, want: "proxying 8000:v1 asked=Proxy native client-ip"},
		{name: "which an old controller does not read", version: "v1.29.1", svc: Fixture{Keys: Keys{ociProxy: "1", ociIPMode: "proxy"}}, want: "proxying 8000:v1 client-ip"},
		{name: "TLS needs ports and a Secret", svc: Fixture{Ports: "80 443", Keys: Keys{ociTLSPorts: "8443, 443", ociTLSSecret: "shop"}}, want: "proxying 80 443:tls"},
		{name: "ports alone are not enough", svc: Fixture{Ports: "443", Keys: Keys{ociTLSPorts: "443"}}, want: "proxying 443"},
		{name: "nlb has its own PROXY key", svc: Fixture{Keys: Keys{ociType: "NLB", ociNLBProxy: "TRUE"}}, want: "proxying 8000:v2 client-ip"},
		{name: "and ignores the other", svc: Fixture{Keys: Keys{ociType: "nlb", ociProxy: "2", ociNLBProxy: "false"}}, want: "proxying 8000"},
		{name: "nlb keeps the source with Local", svc: Fixture{Local: true, Keys: Keys{ociType: "nlb"}}, want: "proxying 8000 client-ip"},
		{name: "but not in capitals", svc: Fixture{Local: true, Keys: Keys{ociType: "NLB"}}, want: "proxying 8000"},
		{name: "a private address", svc: Fixture{Keys: Keys{ociType: "nlb", ociNLBIPv4: "10.0.0.1"}}, want: "proxying 8000 addresses=[10.0.0.1] by=[" + ociNLBIPv4 + "]"},
	})
}

func TestOCIFindings(t *testing.T) {
	nlb := Keys{ociType: "nlb"}
	runFindingCases(t, OCI, []findingCase{
		{name: "bandwidth may have a unit", svc: Fixture{Keys: Keys{ociShape: "Flexible", ociFlexMin: "10 Mbps", ociFlexMax: "1,000"}}},
		{name: "but not any", svc: Fixture{Keys: Keys{ociShape: "flexible", ociFlexMin: "10", ociFlexMax: "1Gbps"}}, want: "error invalid-value " + ociFlexMax},
		{name: "a new flexible shape needs bounds", svc: Fixture{Keys: Keys{ociShape: "flexible", ociFlexMin: "10"}}, want: "error missing-key " + ociFlexMax},
		{name: "a live one has them", svc: Fixture{Keys: Keys{ociShape: "flexible"}, Status: liveIP}},
		{name: "PROXY is a number", svc: Fixture{Keys: Keys{ociProxy: "v2"}}, want: "error invalid-value " + ociProxy},
		{name: "of unchecked range", svc: Fixture{Keys: Keys{ociProxy: "3"}}, want: "warning invalid-value " + ociProxy},
		{name: "PROXY with HTTP", svc: Fixture{Keys: Keys{ociProxy: "2", ociProtocol: "http"}}, want: "warning invalid-combination " + ociProxy},
		{name: "an empty ipMode fails", svc: Fixture{Keys: Keys{ociIPMode: ""}}, want: "error invalid-value ingress-ip-mode"},
		{name: "the other type's PROXY key", svc: Fixture{Keys: Keys{ociNLBProxy: "true"}}, want: "error no-effect " + ociNLBProxy},
		{name: "a chart that sets both", svc: Fixture{Keys: Keys{ociNLBProxy: "true", ociProxy: "2"}}, want: "warning no-effect " + ociNLBProxy},
		{name: "public by mistake", svc: Fixture{Keys: Keys{ociType: "nlb", ociInternal: "true"}}, want: "error no-effect " + ociInternal},
		{name: "each type has its own least interval", svc: Fixture{Keys: Keys{ociType: "nlb", ociNLBPrefix + "health-check-interval": "3000"}}, want: "error invalid-value " + ociNLBPrefix + "health-check-interval"},
		{name: "a private address on lb", svc: Fixture{Keys: Keys{ociNLBIPv4: "10.0.0.1"}}, want: "error invalid-combination " + ociNLBIPv4},
		{name: "rule sets on nlb", svc: Fixture{Keys: Keys{ociType: "nlb", ociRuleSets: ""}}, want: "error invalid-combination oci-load-balancer-rule-sets"},
		{name: "UDP on lb", svc: Fixture{Ports: "53/UDP"}, want: "error unsupported-port spec.ports[0].protocol"},
		{name: "UDP on nlb", svc: Fixture{Ports: "53 53/UDP", Keys: nlb}},
		{name: "UDP with managed lists", svc: Fixture{Ports: "53/UDP", Keys: Keys{ociType: "nlb", ociNLBListMode: "All"}}, want: "error invalid-combination " + ociNLBListMode},
		{name: "preserving with Cluster, even as false", svc: Fixture{Keys: Keys{ociType: "nlb", ociNLBPreserve: "false"}}, want: "error invalid-combination " + ociNLBPreserve},
		{name: "Local with the type in capitals", svc: Fixture{Local: true, Keys: Keys{ociType: "NLB"}}, want: "warning ignored-value load-balancer-type"},
		{name: "GRPC without TLS", svc: Fixture{Keys: Keys{ociProtocol: "grpc"}}, want: "error missing-key " + ociTLSPorts},
		{name: "a Secret without ports", svc: Fixture{Keys: Keys{ociTLSSecret: "shop"}}, want: "warning missing-key " + ociTLSPorts},
		{name: "ports without a Secret", svc: Fixture{Keys: Keys{ociTLSPorts: "8000"}}, want: "warning missing-key " + ociTLSSecret},
		{name: "TLS again to the backend", svc: Fixture{Ports: "443>https", Keys: Keys{ociTLSPorts: "443", ociTLSSecret: "a", ociBackendSecret: "b"}}},
		{name: "repeated groups count once", svc: Fixture{Keys: Keys{"oci-network-security-groups": "a, b,c,d,e,a"}}},
		{name: "six groups", svc: Fixture{Keys: Keys{"oci-network-security-groups": "a,b,c,d,e,f"}}, want: "error invalid-value oci-network-security-groups"},
		{name: "a reserved IP on an internal one", svc: Fixture{IP: liveIP, Keys: Keys{ociInternal: "true"}}, want: "error invalid-combination spec.loadBalancerIP"},
		{name: "session affinity", svc: Fixture{Tweak: func(svc *corev1.Service) { svc.Spec.SessionAffinity = corev1.ServiceAffinityClientIP }}, want: "error invalid-value spec.sessionAffinity"},
		{name: "nlb shows its private address to DNS", svc: Fixture{Keys: Keys{ociType: "nlb", externalDNSHostname: "a.example.com"}}, want: "warning private-address-in-dns " + ociNLBExternalOnly},

		{name: "another type", old: &Fixture{}, svc: Fixture{Keys: nlb}, want: "error disruptive-change load-balancer-type"},
		{name: "spelling out the default", old: &Fixture{}, svc: Fixture{Keys: Keys{ociType: "lb"}}},
		{name: "adding an address", old: &Fixture{}, svc: Fixture{IP: "192.0.2.1"}, want: "error change-fails spec.loadBalancerIP"},
		{name: "taking that back", old: &Fixture{IP: "192.0.2.1"}},
		{name: "removing the one in use", old: &Fixture{IP: liveIP}, want: "error change-fails spec.loadBalancerIP"},
		{name: "moving it to OKE's key", old: &Fixture{IP: liveIP}, svc: Fixture{Keys: Keys{ociReserved: liveIP}}},
		{name: "another address in that key", old: &Fixture{IP: liveIP}, svc: Fixture{IP: liveIP, Keys: Keys{ociReserved: "192.0.2.1"}}, want: "warning risky-change reserved-ips"},
		{name: "another compartment", old: &Fixture{Keys: Keys{ociCompartment: "a"}}, svc: Fixture{Keys: Keys{ociCompartment: "b"}}, want: "error disruptive-change compartment-id"},
		{name: "naming one, which may be the cluster's", old: &Fixture{}, svc: Fixture{Keys: Keys{ociCompartment: "b"}}, want: "warning risky-change compartment-id"},
		{name: "removing PROXY", old: &Fixture{Keys: Keys{ociProxy: "2"}}, want: "warning change-ignored " + ociProxy, says: "cannot turn it off"},
		{name: "removing PROXY on nlb", old: &Fixture{Keys: Keys{ociType: "nlb", ociNLBProxy: "true"}}, svc: Fixture{Keys: nlb}, want: "warning change-ignored " + ociNLBProxy},

		{name: "one address for two", svc: Fixture{IP: liveIP}, peers: []Fixture{{IP: liveIP, Ports: "81"}}, want: "error address-in-use spec.loadBalancerIP"},
	})
}

func TestOCIWrites(t *testing.T) {
	nlb := Fixture{Keys: Keys{ociType: "nlb"}}
	runWriteCases(t, OCI, []writeCase{
		{name: "PROXY brings the timeout that lets it go again", write: askProxy(ProxyV1), want: ociIdleTimeout + "=300 " + ociProxy + "=1"},
		{name: "the user's timeout stays", svc: Fixture{Keys: Keys{ociIdleTimeout: "30"}}, write: askProxy(ProxyOn), want: ociProxy + "=2"},
		{name: "off on a live one needs a timeout", svc: Fixture{Status: liveIP, Keys: Keys{ociProtocol: "HTTP"}}, write: askProxy(ProxyNone), want: ociIdleTimeout + "=60 " + ociProxy + "="},
		{name: "undo keeps the timeout", svc: Fixture{Status: liveIP, Keys: Keys{ociIdleTimeout: "300", ociProxy: "2"}}, write: undoAll, want: "-" + ociProxy},
		{name: "undo on nlb says false", svc: Fixture{Keys: Keys{ociNLBProxy: "true"}}, write: undoAll, want: ociNLBProxy + "=false"},
		{name: "v2 on nlb", svc: nlb, write: askProxy(ProxyV2), want: ociNLBProxy + "=true"},
		{name: "v1 on nlb", svc: nlb, write: askProxy(ProxyV1), refused: "always version 2"},
		{name: "nlb on an old controller", version: "v1.27.0", svc: nlb, write: askProxy(ProxyV2), refused: "v1.28.2"},
		{name: "the client's address on nlb", svc: nlb, write: askClientIP(true), want: "policy=Local"},
		{name: "dropping it takes the key along", svc: Fixture{Local: true, Keys: Keys{ociType: "nlb", ociNLBPreserve: "true"}}, write: askClientIP(false), want: "-" + ociNLBPreserve + " policy=Cluster"},
		{name: "the client's address on lb", write: askClientIP(true), refused: "header"},
		{name: "HTTP", write: askL4(false), want: ociProtocol + "=HTTP"},
		{name: "HTTP on nlb", svc: nlb, write: askL4(false), refused: "no HTTP mode"},
		{name: "L4 ends termination", svc: Fixture{Keys: Keys{ociTLSPorts: "8000", ociTLSSecret: "a"}}, write: askL4(true), want: ociProtocol + "=TCP -" + ociTLSPorts + " -" + ociTLSSecret},
		{name: "a public address", write: askAddress("192.0.2.1"), want: "ip=192.0.2.1"},
		{name: "private ones", svc: Fixture{Keys: Keys{ociType: "nlb", ociNLBInternal: "true"}}, write: askAddress("10.0.0.1", "fd00::1"), want: ociNLBIPv6 + "=fd00::1 " + ociNLBIPv4 + "=10.0.0.1"},
		{name: "a private one on lb", svc: Fixture{Keys: Keys{ociInternal: "true"}}, write: askAddress("10.0.0.1"), refused: "nlb"},
	})
}
