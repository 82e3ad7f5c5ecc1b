package provider

import "testing"

func TestVultrReading(t *testing.T) {
	runReadCases(t, Vultr, []readCase{
		{name: "PROXY is a Go boolean", svc: Fixture{Keys: Keys{"proxy-protocol": "1"}}, want: "proxying 8000:true client-ip"},
		{name: "a version means off", svc: Fixture{Keys: Keys{"proxy-protocol": "v2"}}, want: "proxying 8000"},
		{name: "listed ports terminate TLS", svc: Fixture{Ports: "80 443", Keys: Keys{"https-ports": "443"}}, want: "proxying 80 443:tls+http"},
		{name: "or pass it through", svc: Fixture{Ports: "80 443", Keys: Keys{"protocol": "http", "https-ports": "443", "ssl-pass-through": "true"}}, want: "proxying 80:http 443"},
		{name: "a hostname hides the IP", svc: Fixture{Keys: Keys{"hostname": "LB_1.example.com"}}, want: "proxying 8000 hostname-only"},
		{name: "an address is no hostname", svc: Fixture{Keys: Keys{"hostname": "192.0.2.1"}}, want: "proxying 8000"},
		{name: "an old controller has no hostname", version: "v0.13.0", svc: Fixture{Keys: Keys{"hostname": "lb.example.com"}}, want: "proxying 8000"},
		{name: "someone else serves it", svc: Fixture{Keys: Keys{"create": "False"}}, want: "unknown 8000"},
		{name: "a label adopts", svc: Fixture{Keys: Keys{"label": "edge"}}, want: "proxying 8000 adopts=[label]"},
	})
}

func TestVultrFindings(t *testing.T) {
	shared, sharedProxy := Keys{"label": "edge"}, Keys{"label": "edge", "proxy-protocol": "true"}
	runFindingCases(t, Vultr, []findingCase{
		{name: "a version is silently off", svc: Fixture{Keys: Keys{"proxy-protocol": "v2"}}, want: "error ignored-value proxy-protocol"},
		{name: "the key in capitals", svc: Fixture{Keys: Keys{"PROXY-protocol": "true"}}, want: "warning unknown-key PROXY-protocol", says: vultrProxy},
		{name: "UDP needs the key", svc: Fixture{Ports: "53/UDP"}, want: "error unsupported-port protocol"},
		{name: "UDP with the key", svc: Fixture{Ports: "53/UDP", Keys: Keys{"protocol": "udp"}}},
		{name: "the key catches TCP", svc: Fixture{Ports: "53/UDP 53", Keys: Keys{"protocol": "udp"}}, want: "error unsupported-port protocol", says: "TCP port 53"},
		{name: "UDP on an old controller", version: "v0.16.0", svc: Fixture{Ports: "53/UDP", Keys: Keys{"protocol": "udp"}}, want: "warning key-too-new protocol"},
		{name: "a space in the ports", svc: Fixture{Keys: Keys{"https-ports": "443, 8443"}}, want: "error invalid-value https-ports"},
		{name: "TLS without a certificate", svc: Fixture{Ports: "443", Keys: Keys{"https-ports": "443"}}, want: "warning missing-key ssl"},
		{name: "the backend gets TLS by default", svc: Fixture{Ports: "443>https", Keys: Keys{"https-ports": "443", "ssl": "shop"}}},
		{name: "which a plain port cannot read", svc: Fixture{Ports: "443>http", Keys: Keys{"https-ports": "443", "ssl": "shop"}}, want: "warning invalid-combination backend-protocol"},
		{name: "plain text to a TLS port", svc: Fixture{Ports: "443>https", Keys: Keys{"https-ports": "443", "ssl": "shop", "backend-protocol": "HTTP"}}, want: "warning plaintext-to-tls-backend spec.ports[0].targetPort"},
		{name: "a redirect without TLS", svc: Fixture{Keys: Keys{"ssl-redirect": "true"}}, want: "warning no-effect ssl-redirect"},
		{name: "pass-through without ports", svc: Fixture{Keys: Keys{"protocol": "http", "ssl-pass-through": "true"}}, want: "warning no-effect ssl-pass-through"},
		{name: "no means yes", svc: Fixture{Keys: Keys{"vpc": "no"}}, want: "error ignored-value vpc"},
		{name: "both network keys", svc: Fixture{Keys: Keys{"vpc": "true", "private-network": "true"}}, want: "error invalid-combination private-network; warning deprecated-key private-network"},
		{name: "sticky without a cookie", svc: Fixture{Keys: Keys{"sticky-session-enabled": "on"}}, want: "error missing-key sticky-session-cookie-name"},
		{name: "an even node count", svc: Fixture{Keys: Keys{"node-count": "2"}}, want: "error invalid-value node-count"},
		{name: "a check on the second port", svc: Fixture{Ports: "80 81", Keys: Keys{"healthcheck-port": "81"}}, want: "error invalid-value healthcheck-port"},
		{name: "cloudflare is a source", svc: Fixture{Keys: Keys{"firewall-rules": "cloudflare,80;2001:db8::/32,443"}}},
		{name: "a rule without a port", svc: Fixture{Keys: Keys{"firewall-rules": "192.0.2.0/24"}}, want: "error invalid-value firewall-rules"},
		{name: "the ConfigMap beats the rules", svc: Fixture{Keys: Keys{"firewall-rules": "192.0.2.0/24,80", "firewall-rules-cm": "rules"}}, want: "warning no-effect firewall-rules"},
		{name: "rules that lose shut nobody out", svc: Fixture{Keys: Keys{"firewall-rules": "cloudflare,8000", "firewall-rules-cm": "rules", "proxy-protocol": "true"}}, want: "warning no-effect firewall-rules"},
		{name: "a certificate on TCP ports", svc: Fixture{Ports: "443", Keys: Keys{"ssl": "shop"}}, want: "warning no-effect ssl", says: vultrHTTPSPorts},
		{name: "a managed one too", svc: Fixture{Ports: "443", Keys: Keys{"auto-ssl": "shop"}}, want: "warning no-effect auto-ssl"},
		{name: "a sharer's port may use it", svc: Fixture{Keys: Keys{"ssl": "shop", "label": "edge"}}},

		{name: "another ID", old: &Fixture{Keys: Keys{"id": "a"}}, svc: Fixture{Keys: Keys{"id": "b"}}, want: "error disruptive-change id"},
		{name: "the controller's first write", old: &Fixture{}, svc: Fixture{Keys: Keys{"id": "a"}}},
		{name: "a new label renames", old: &Fixture{Keys: Keys{"id": "a", "label": "x"}}, svc: Fixture{Keys: Keys{"id": "a", "label": "y"}}},
		{name: "unless the ID goes too", old: &Fixture{Keys: Keys{"id": "a", "label": "x"}}, svc: Fixture{Keys: Keys{"label": "y"}}, want: "error disruptive-change label"},
		{name: "letting go", old: &Fixture{}, svc: Fixture{Keys: Keys{"create": "false"}}, want: "warning risky-change create"},
		{name: "manifests do not show the ID, which an apply keeps", old: &Fixture{Keys: Keys{"label": "x"}}, svc: Fixture{Keys: Keys{"label": "y"}}},
		{name: "under a label an old rule stays", old: &Fixture{Keys: shared}, svc: Fixture{Keys: Keys{"label": "edge", "protocol": "http"}}, want: "warning change-ignored protocol"},
		{name: "not when it is only spelt out", old: &Fixture{Keys: shared}, svc: Fixture{Keys: Keys{"label": "edge", "protocol": "tcp"}}},
		{name: "nor without a label", old: &Fixture{}, svc: Fixture{Keys: Keys{"protocol": "http"}}},

		{name: "sharing in agreement", svc: Fixture{Keys: sharedProxy}, peers: []Fixture{{Keys: sharedProxy, Ports: "81"}}},
		{name: "a peer brings PROXY along", svc: Fixture{Keys: shared}, peers: []Fixture{{Keys: sharedProxy, Ports: "81"}}, want: "error shared-load-balancer proxy-protocol"},
		{name: "live sharers can change one by one", svc: Fixture{Keys: sharedProxy, Status: liveIP}, peers: []Fixture{{Keys: shared, Ports: "81"}}, want: "warning shared-load-balancer proxy-protocol"},
		{name: "other settings differ", svc: Fixture{Keys: Keys{"label": "edge", "timeout": "30"}}, peers: []Fixture{{Keys: shared, Ports: "81"}}, want: "warning shared-load-balancer timeout"},
		{name: "the same port", svc: Fixture{Keys: shared}, peers: []Fixture{{Keys: shared}}, want: "error shared-load-balancer label", says: "port 8000"},
		{name: "an old controller cannot share", version: "v0.17.0", svc: Fixture{Keys: shared}, peers: []Fixture{{Keys: shared, Ports: "81"}}, want: "error shared-load-balancer label"},
		{name: "a copied ID without a label", svc: Fixture{Keys: Keys{"id": "a"}}, peers: []Fixture{{Keys: Keys{"id": "a"}, Ports: "81"}}, want: "error shared-load-balancer label"},
		{name: "one label on two load balancers", svc: Fixture{Keys: Keys{"id": "a", "label": "x"}}, peers: []Fixture{{Keys: Keys{"id": "b", "label": "x"}}}},
	})
}

func TestVultrWrites(t *testing.T) {
	runWriteCases(t, Vultr, []writeCase{
		{name: "PROXY", write: askProxy(ProxyOn), want: "proxy-protocol=true"},
		{name: "no version can be promised", write: askProxy(ProxyV2), refused: "no choice of version"},
		{name: "PROXY on UDP", svc: Fixture{Ports: "53/UDP"}, write: askProxy(ProxyOn), refused: "UDP"},
		{name: "L4 on UDP", svc: Fixture{Ports: "53/UDP"}, write: askL4(true), want: "protocol=udp"},
		{name: "L4 on both", svc: Fixture{Ports: "53 53/UDP"}, write: askL4(true), refused: "of their own"},
		{name: "L4 ends termination", svc: Fixture{Ports: "443", Keys: Keys{"https-ports": "443"}}, write: askL4(true), want: "protocol=tcp -https-ports"},
		{name: "L4 keeps pass-through", svc: Fixture{Ports: "80 443", Keys: Keys{"protocol": "http", "https-ports": "443", "ssl-pass-through": "true"}}, write: askL4(true), want: "protocol=tcp"},
		{name: "HTTP", write: askL4(false), want: "protocol=http"},
		{name: "HTTP with no port left for it", svc: Fixture{Ports: "443", Keys: Keys{"https-ports": "443", "ssl-pass-through": "true"}}, write: askL4(false), refused: "passes TLS through"},
		{name: "an address", write: askAddress("192.0.2.1"), refused: "no fixed address"},
	})
}
