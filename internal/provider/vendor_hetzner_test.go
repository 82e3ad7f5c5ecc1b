package provider

import "testing"

func TestHetznerReading(t *testing.T) {
	runReadCases(t, Hetzner, []readCase{
		{name: "an explicit false is off", svc: Fixture{Keys: Keys{hzProxy: "false"}}, want: "proxying 8000"},
		{name: "PROXY covers TCP ports", svc: Fixture{Keys: Keys{hzProxy: "1"}, Ports: "80 443 53/UDP"}, want: "proxying 80:true 443:true native client-ip"},
		{name: "an old controller sets no ipMode", version: "v1.20.0", svc: Fixture{Keys: Keys{hzProxy: "true"}}, want: "proxying 8000:true client-ip"},
		{name: "the controller's default counts", defaults: Keys{hzProxy: "true"}, want: "proxying 8000:true native client-ip"},
		{name: "an annotation beats the default", defaults: Keys{hzProxy: "true"}, svc: Fixture{Keys: Keys{hzProxy: "F"}}, want: "proxying 8000"},
		{name: "https in any case ends TLS", svc: Fixture{Keys: Keys{hzProtocol: "HTTPS", hzProxy: "false"}}, want: "proxying 8000:tls+http client-ip"},
		{name: "an empty hostname hides the IP", svc: Fixture{Keys: Keys{hzHostname: "", hzProxy: "true"}}, want: "proxying 8000:true hostname-only client-ip"},
		{
			name: "name adopts, and loadBalancerIP is unread", svc: Fixture{Keys: Keys{hzName: "lb", hzPrivateIP: "10.0.0.5"}, IP: liveIP},
			want: "proxying 8000 addresses=[10.0.0.5] by=[private-ipv4] adopts=[name]",
		},
	})
}

func TestHetznerFindings(t *testing.T) {
	const verify = "health-check-http-validate-certificate"
	domains := func(list string) Keys { return Keys{hzCertificateType: "managed", hzManagedDomains: list} }
	managed := func(name string) Keys {
		return Keys{hzProtocol: "https", hzCertificateType: "managed", hzManagedDomains: "example.com", hzManagedName: name}
	}
	runFindingCases(t, Hetzner, []findingCase{
		{name: "PROXY takes no version", svc: Fixture{Keys: Keys{hzProxy: "v2"}}, want: "error invalid-value uses-proxyprotocol"},
		{name: "an empty bool fails", svc: Fixture{Keys: Keys{hzProxy: ""}}, want: "error invalid-value uses-proxyprotocol"},
		{name: "an interval needs a unit", svc: Fixture{Keys: Keys{"health-check-interval": "15"}}, want: "error invalid-value health-check-interval", says: `"15s"`},
		{name: "enums take any case", svc: Fixture{Keys: Keys{"algorithm-type": "Least_Connections", hzCheckProtocol: "HTTP", "node-selector": "a in (b), !c"}}},
		{name: "a TCP check never parses its HTTP keys", svc: Fixture{Keys: Keys{verify: "no"}}, want: "warning ignored-value " + verify},
		{name: "an HTTP check does", svc: Fixture{Keys: Keys{verify: "no", hzCheckProtocol: "http"}}, want: "error invalid-value " + verify},
		{name: "a managed certificate needs domains", svc: Fixture{Keys: Keys{hzProtocol: "https", hzCertificateType: "managed"}}, want: "error missing-key http-managed-certificate-domains"},
		{name: "a managed certificate serves https", svc: Fixture{Keys: Keys{hzProtocol: "https", hzCertificateType: "managed", hzManagedDomains: "example.com", hzRedirect: "true"}}},
		{name: "a managed certificate hides uploaded ones", svc: Fixture{Keys: Keys{hzProtocol: "https", hzCertificateType: "managed", hzManagedDomains: "a", hzCertificates: "b"}}, want: "warning no-effect http-certificates"},
		{name: "a certificate does nothing on tcp", svc: Fixture{Keys: Keys{hzCertificates: "7"}}, want: "warning no-effect protocol"},
		{name: "a redirect that is off is fine on tcp", svc: Fixture{Keys: Keys{hzRedirect: "false"}}},
		{name: "stickiness needs HTTP", svc: Fixture{Keys: Keys{hzSticky: "true"}}, want: "warning invalid-combination http-sticky-sessions"},
		{name: "UDP is skipped", svc: Fixture{Ports: "53 53/UDP"}, want: "warning unsupported-port spec.ports[1].protocol"},
		{name: "before v1.22 it collides with a TCP twin", version: "v1.21.0", svc: Fixture{Ports: "53 53/UDP"}, want: "error unsupported-port spec.ports[1].protocol"},
		{name: "and is useless without one", version: "v1.21.0", svc: Fixture{Ports: "80 53/UDP"}, want: "warning unsupported-port spec.ports[1].protocol"},
		{name: "the status takes no capitals", svc: Fixture{Keys: Keys{hzHostname: "LB.example.com"}}, want: "error invalid-value hostname"},
		{name: "nor an IP as a hostname", svc: Fixture{Keys: Keys{hzHostname: liveIP}}, want: "error invalid-value hostname"},
		{name: "a chart's empty name and type", svc: Fixture{Keys: Keys{hzName: "", "type": ""}}, want: "error invalid-value name; error invalid-value type"},
		{name: "location beats the zone", svc: Fixture{Keys: Keys{hzLocation: "fsn1", hzNetworkZone: "eu-central"}}, want: "note no-effect network-zone"},
		{name: "the private address lies in its subnet", svc: Fixture{Keys: Keys{hzPrivateIP: "10.0.1.5", hzPrivateSubnet: "10.0.0.0/24"}}, want: "warning invalid-combination private-ipv4"},

		{name: "deleting PROXY does not turn it off", old: &Fixture{Keys: Keys{hzProxy: "true"}}, want: "warning change-ignored uses-proxyprotocol"},
		{name: "false does", old: &Fixture{Keys: Keys{hzProxy: "true"}}, svc: Fixture{Keys: Keys{hzProxy: "false"}}},
		{name: "a managed certificate keeps its name", old: &Fixture{Keys: managed("a")}, svc: Fixture{Keys: managed("b")}, want: "error change-fails http-managed-certificate-name"},
		{name: "the first one may have any", old: &Fixture{}, svc: Fixture{Keys: managed("b")}},
		{name: "a balancer does not move", old: &Fixture{Keys: Keys{hzLocation: "fsn1"}}, svc: Fixture{Keys: Keys{hzLocation: "nbg1"}}, want: "warning change-ignored location"},
		{name: "a new private address detaches", old: &Fixture{}, svc: Fixture{Keys: Keys{hzPrivateIP: "10.0.0.5"}}, want: "error disruptive-change private-ipv4"},
		{name: "pinning the present one does not", old: &Fixture{Status: "10.0.0.5"}, svc: Fixture{Keys: Keys{hzPrivateIP: "10.0.0.5"}}},
		{name: "going private drops the public IPs", old: &Fixture{}, svc: Fixture{Keys: Keys{hzNoPublic: "true"}}, want: "error disruptive-change disable-public-network"},
		{name: "deleting that key does not undo it", old: &Fixture{Keys: Keys{hzNoPublic: "true"}}, want: "warning change-ignored disable-public-network"},
		{name: "false turns it on again", old: &Fixture{Keys: Keys{hzNoPublic: "true"}}, svc: Fixture{Keys: Keys{hzNoPublic: "false"}}},
		{name: "a managed certificate keeps its domains", old: &Fixture{Keys: domains("a.example")}, svc: Fixture{Keys: domains("a.example,b.example")}, want: "warning change-ignored http-managed-certificate-domains"},
		{name: "in any order", old: &Fixture{Keys: domains("b.example,a.example")}, svc: Fixture{Keys: domains("a.example,b.example")}},

		{name: "one name is one balancer", svc: Fixture{Keys: Keys{hzName: "lb"}}, peers: []Fixture{{Keys: Keys{hzName: "lb"}}}, want: "error shared-load-balancer name"},
		{name: "other names are apart", svc: Fixture{Keys: Keys{hzName: "lb"}}, peers: []Fixture{{Keys: Keys{hzName: "lb2"}}, {}}},
		{name: "a private address is taken", svc: Fixture{Keys: Keys{hzPrivateIP: "10.0.0.5"}}, peers: []Fixture{{Keys: Keys{hzPrivateIP: "10.0.0.5"}}}, want: "warning address-in-use private-ipv4"},
	})
}

func TestHetznerEdits(t *testing.T) {
	runWriteCases(t, Hetzner, []writeCase{
		{name: "PROXY on", write: askProxy(ProxyOn), want: "uses-proxyprotocol=true"},
		{name: "PROXY off is explicit", write: askProxy(ProxyNone), want: "uses-proxyprotocol=false"},
		{name: "no version is promised", write: askProxy(ProxyV2), refused: "no choice of PROXY version"},
		{name: "an equal spelling stays", svc: Fixture{Keys: Keys{hzProxy: "True"}}, write: askProxy(ProxyOn)},
		{name: "client IP never turns PROXY on", write: askClientIP(true), refused: "lbshim.io/proxy-protocol"},
		{name: "client IP holds with PROXY", svc: Fixture{Keys: Keys{hzProxy: "true"}}, write: askClientIP(true)},
		{name: "PROXY cannot hide the client", svc: Fixture{Keys: Keys{hzProxy: "true"}}, write: askClientIP(false), refused: "turn those off"},
		{name: "L7 keeps https", svc: Fixture{Keys: Keys{hzProtocol: "https"}}, write: askL4(false)},
		{name: "a private address", write: askAddress("10.0.0.5"), want: "private-ipv4=10.0.0.5"},
		{name: "no public address", write: askAddress(liveIP), refused: "private IPv4"},
		{name: "undo says off", svc: Fixture{Keys: Keys{hzProxy: "true", hzProtocol: "http"}}, write: undoAll, want: "uses-proxyprotocol=false -protocol"},
	})
}
