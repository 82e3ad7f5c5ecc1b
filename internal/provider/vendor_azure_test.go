package provider

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const azurePrefixID = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/publicIPPrefixes/p"

var (
	azureInside = Keys{azureInternal: "true"}
	azureLinked = Keys{azureInternal: "true", azureLink: "true"}
)

func TestAzureReading(t *testing.T) {
	runReadCases(t, Azure, []readCase{
		{name: "Local keeps the client", svc: Fixture{Local: true}, want: "pass-through 8000 client-ip"},
		{name: "PROXY needs a link", svc: Fixture{Keys: Keys{azureLinkProxy: "true"}}, want: "pass-through 8000"},
		{name: "and covers TCP", svc: Fixture{Keys: azureLinked.and(Keys{azureLinkProxy: " True"}), Ports: "53 53/UDP"}, want: "pass-through 53:v2 53 client-ip"},
		{name: "a port without a rule", svc: Fixture{Keys: Keys{azurePortPrefix + "80_no_lb_rule": "true"}, Ports: "80 443"}, want: "pass-through 443"},
		{name: "no floating IP", svc: Fixture{Keys: Keys{azureNoFloatingIP: "TRUE"}}, want: "proxying 8000"},
		{name: "one rule for all ports keeps it", svc: Fixture{Keys: azureInside.and(Keys{azureNoFloatingIP: "true", azureAllPorts: "true"})}, want: "pass-through 8000"},
		{name: "the key beats the field", svc: Fixture{Keys: Keys{azureV4.address: "192.0.2.1"}, IP: liveIP}, want: "pass-through 8000 addresses=[192.0.2.1] by=[load-balancer-ipv4]"},
		{name: "of its own family", svc: Fixture{Keys: Keys{azureV6.address: "2001:db8::1"}, IP: liveIP}, want: "pass-through 8000 addresses=[2001:db8::1 203.0.113.10] by=[load-balancer-ipv6 spec.loadBalancerIP]"},
		{name: "a subnet is a pool inside", svc: Fixture{Keys: azureInside.and(Keys{azureSubnet: "apps", azureV4.prefix: "p"})}, want: "pass-through 8000 pool=apps"},
		{name: "both prefixes count outside", svc: Fixture{Keys: Keys{azureSubnet: "apps", azureV4.prefix: "p", azureV6.prefix: "q"}}, want: "pass-through 8000 pool=p,q"},
	})
}

func TestAzureFindings(t *testing.T) {
	const ranges = corev1.AnnotationLoadBalancerSourceRangesKey
	runFindingCases(t, Azure, []findingCase{
		{name: "True is public", svc: Fixture{Keys: Keys{azureInternal: "True"}}, want: "error ignored-value load-balancer-internal", says: "is public"},
		{name: "and so is False, as meant", svc: Fixture{Keys: Keys{azureInternal: "False"}}},
		{name: "seconds for minutes", svc: Fixture{Keys: Keys{"load-balancer-tcp-idle-timeout": "120"}}, want: "error invalid-value load-balancer-tcp-idle-timeout", says: "minutes"},
		{name: "1 is not true", svc: Fixture{Keys: Keys{azureNoFloatingIP: "1"}}, want: "error ignored-value disable-load-balancer-floating-ip"},
		{name: "a private address outside", svc: Fixture{IP: "100.64.0.1"}, want: "error invalid-combination spec.loadBalancerIP"},
		{name: "and inside", svc: Fixture{Keys: azureInside, IP: "10.0.0.5"}},
		{name: "a name beats an address", svc: Fixture{Keys: Keys{azureV4.name: "ip"}, IP: "10.0.0.5"}, want: "warning no-effect spec.loadBalancerIP"},
		{name: "key and field differ", svc: Fixture{Keys: Keys{azureV4.address: "192.0.2.1"}, IP: liveIP}, want: "warning no-effect spec.loadBalancerIP"},
		{name: "Azure picks the other family's address", svc: Fixture{IP: liveIP, Tweak: withFamilies(corev1.IPFamilyPolicyRequireDualStack)}},
		{name: "an address picks the load balancer", svc: Fixture{Keys: Keys{azureBalancers: "b"}, IP: liveIP}, want: "warning invalid-combination load-balancer-configurations"},
		{name: "a subnet outside", svc: Fixture{Keys: Keys{azureSubnet: "apps"}}, want: "warning no-effect load-balancer-internal-subnet"},
		{name: "a label inside", svc: Fixture{Keys: azureInside.and(Keys{azureDNSLabel: "shop"})}, want: "warning no-effect dns-label-name"},
		{name: "SCTP outside", svc: Fixture{Ports: "9/SCTP"}, want: "error unsupported-port spec.ports[0].protocol"},
		{name: "SCTP inside", svc: Fixture{Keys: azureInside, Ports: "9/SCTP"}},

		{name: "host bits", svc: Fixture{Tweak: withRanges("192.0.2.7/24")}, want: "error ignored-value spec.loadBalancerSourceRanges"},
		{name: "an empty list admits nobody", svc: Fixture{Keys: Keys{azureRanges: ""}}, want: "error ignored-value allowed-ip-ranges"},
		{name: "two keys are merged", svc: Fixture{Keys: Keys{azureRanges: "192.0.2.0/24, ::/0", ranges: "10.0.0.0/8", azureServiceTags: "Sql", azureDenyOthers: "true"}}},
		{name: "key and field", svc: Fixture{Keys: Keys{azureRanges: "192.0.2.0/24"}, Tweak: withRanges("10.0.0.0/8")}, want: "error invalid-combination allowed-ip-ranges"},
		{name: "tags and field", svc: Fixture{Keys: Keys{azureServiceTags: "Sql"}, Tweak: withRanges("10.0.0.0/8")}, want: "warning invalid-combination allowed-service-tags"},
		{name: "nothing to except", svc: Fixture{Keys: Keys{azureDenyOthers: "true"}}, want: "warning no-effect deny-all-except-load-balancer-source-ranges"},

		{name: "PROXY without a link", svc: Fixture{Keys: Keys{azureLinkProxy: "true"}}, want: "warning no-effect pls-proxy-protocol"},
		{name: "a public link", svc: Fixture{Keys: Keys{azureLink: "true"}}, want: "error invalid-combination pls-create"},
		{name: "without floating IP", svc: Fixture{Keys: Keys{azureLink: "true", azureNoFloatingIP: "true"}}},
		{name: "an IPv6 link", svc: Fixture{Keys: azureLinked, Tweak: withFamilies(corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol)}, want: "error invalid-combination pls-create"},
		{name: "more addresses than slots", svc: Fixture{Keys: azureLinked.and(Keys{azureLinkAddresses: "10.0.0.1 10.0.0.2"})}, want: "error invalid-combination pls-ip-configuration-ip-address"},
		{name: "commas for spaces", svc: Fixture{Keys: azureLinked.and(Keys{azureLinkAddresses: "10.0.0.1,10.0.0.2", azureLinkCount: "2"})}, want: "error invalid-value pls-ip-configuration-ip-address"},
	})
}

func TestAzureProbes(t *testing.T) {
	const (
		port80  = azurePortPrefix + "80_"
		gateway = "15021@tcp 80@http"
		probed  = "warning health-probe-path spec.ports[1].appProtocol"
	)
	noNodePorts := func(svc *corev1.Service) { svc.Spec.AllocateLoadBalancerNodePorts = new(false) }
	runFindingCases(t, Azure, []findingCase{
		{name: "appProtocol asks for /", svc: Fixture{Ports: gateway}, want: probed},
		{name: "whatever the Service's protocol key says", svc: Fixture{Keys: Keys{azureProbeWide + "protocol": "tcp"}, Ports: gateway}, want: probed},
		{name: "the port's own key cures it", svc: Fixture{Keys: Keys{port80 + "health-probe_protocol": "tcp"}, Ports: gateway}},
		{name: "so does a path", svc: Fixture{Keys: Keys{azureProbeWide + "request-path": "/healthz"}, Ports: gateway}},
		{name: "a tuned probe is meant", svc: Fixture{Keys: Keys{port80 + "health-probe_interval": "9"}, Ports: gateway}, want: "note health-probe-path spec.ports[1].appProtocol"},
		{name: "Local probes the node", svc: Fixture{Ports: gateway, Local: true}},
		{name: "but not behind PROXY", svc: Fixture{Keys: azureLinked.and(Keys{azureLinkProxy: "true"}), Ports: gateway, Local: true}, want: probed},
		{name: "one rule probes its first port", svc: Fixture{Keys: azureInside.and(Keys{azureAllPorts: "true"}), Ports: gateway}},
		{name: "too slow", svc: Fixture{Keys: Keys{azureProbeWide + "interval": "60"}}, want: "error invalid-combination load-balancer-health-probe-interval"},
		{name: "the port's own interval wins", svc: Fixture{Keys: Keys{azureProbeWide + "interval": "60", port80 + "health-probe_interval": "59"}, Ports: "80"}},
		{name: "too fast", svc: Fixture{Keys: Keys{azureProbeWide + "interval": "4"}}, want: "error invalid-value load-balancer-health-probe-interval"},
		{name: "UDP has no probe", svc: Fixture{Keys: Keys{azureProbeWide + "interval": "4"}, Ports: "53/UDP"}, want: "warning ignored-value load-balancer-health-probe-interval"},
		{name: "a key for no port", svc: Fixture{Keys: Keys{port80 + "no_probe_rule": "true"}}, want: "warning no-effect " + port80 + "no_probe_rule"},
		{name: "a misspelt one", svc: Fixture{Keys: Keys{port80 + "health-probe-port": "81"}, Ports: "80"}, want: "warning unknown-key " + port80 + "health-probe-port"},
		{name: "a probe port by name", svc: Fixture{Keys: Keys{port80 + "health-probe_port": "Status"}, Ports: "80 status=81"}},
		{name: "of no port", svc: Fixture{Keys: Keys{port80 + "health-probe_port": "status"}, Ports: "80"}, want: "error invalid-value " + port80 + "health-probe_port"},
		{name: "nothing to probe", svc: Fixture{Tweak: noNodePorts}, want: "warning no-node-port spec.allocateLoadBalancerNodePorts"},
		{name: "Local needs no node port", svc: Fixture{Tweak: noNodePorts, Local: true}},
	})
}

func TestAzureChanges(t *testing.T) {
	keys := func(k Keys) *Fixture { return &Fixture{Keys: k} }
	subnet := func(name string) Keys { return azureInside.and(Keys{azureSubnet: name}) }
	runFindingCases(t, Azure, []findingCase{
		{name: "going public", old: keys(azureInside), want: "error disruptive-change load-balancer-internal"},
		{name: "another subnet", old: keys(subnet("a")), svc: *keys(subnet("b")), want: "error disruptive-change load-balancer-internal-subnet"},
		{name: "naming a subnet", old: keys(azureInside), svc: *keys(subnet("b")), want: "warning risky-change load-balancer-internal-subnet"},
		{name: "another address", old: keys(nil), svc: Fixture{IP: "192.0.2.1"}, want: "error disruptive-change spec.loadBalancerIP"},
		{name: "pinning what it has", old: keys(Keys{azureV4.name: "ip"}), svc: *keys(Keys{azureV4.address: liveIP})},
		{name: "adding a family", old: keys(nil), svc: *keys(Keys{azureV6.address: "2001:db8::1"})},
		{name: "unpinning outside", old: &Fixture{IP: liveIP}, want: "warning risky-change spec.loadBalancerIP"},
		{name: "unpinning inside", old: &Fixture{Keys: azureInside, IP: liveIP}, svc: *keys(azureInside)},
		{name: "naming an IP", old: &Fixture{IP: liveIP}, svc: *keys(Keys{azureV4.name: "ip"}), want: "warning risky-change pip-name"},
		{name: "another name", old: keys(Keys{azureV4.name: "a"}), svc: *keys(Keys{azureV4.name: "b"}), want: "error disruptive-change pip-name"},
		{name: "dropping a prefix", old: keys(Keys{azureV4.prefix: azurePrefixID}), want: "error disruptive-change pip-prefix-id"},
		{name: "IP tags", old: keys(nil), svc: *keys(Keys{azureIPTags: "RoutingPreference=Internet"}), want: "warning risky-change pip-ip-tags"},
		{name: "another group", old: keys(nil), svc: *keys(Keys{azureResourceGroup: "g"}), want: "warning risky-change load-balancer-resource-group"},
		{name: "the label stays", old: keys(Keys{azureDNSLabel: "shop"}), want: "warning change-ignored dns-label-name"},
		{name: "the link stays", old: keys(azureLinked), svc: *keys(azureInside), want: "warning change-ignored pls-create"},
		{name: "and keeps its name", old: keys(azureLinked.and(Keys{azureLinkName: "a"})), svc: *keys(azureLinked.and(Keys{azureLinkName: "b"})), want: "error change-fails pls-name"},
	})
}

func TestAzureSharing(t *testing.T) {
	holder, named := []Fixture{{Status: liveIP}}, Keys{azureV4.name: "ip"}
	runFindingCases(t, Azure, []findingCase{
		{name: "other ports", svc: Fixture{IP: liveIP, Ports: "8000/UDP"}, peers: holder},
		{name: "the same port", svc: Fixture{IP: liveIP}, peers: holder, want: "error address-in-use spec.loadBalancerIP"},
		{name: "a holder is not blamed", svc: Fixture{Keys: named, Status: liveIP}, peers: []Fixture{{Keys: named}}},
		{name: "one name", svc: Fixture{Keys: named}, peers: []Fixture{{Keys: named}}, want: "error address-in-use pip-name"},
		{name: "in two groups", svc: Fixture{Keys: named}, peers: []Fixture{{Keys: named.and(Keys{azureResourceGroup: "g"})}}},
		{name: "settings for another's link", svc: Fixture{Keys: azureLinked.and(Keys{azureLinkProxy: "false"}), IP: liveIP, Ports: "81"},
			peers: []Fixture{{Keys: azureLinked, Status: liveIP}}, want: "error shared-load-balancer pls-proxy-protocol"},
	})
}

func TestAzureEdits(t *testing.T) {
	proxied := Fixture{Keys: azureLinked.and(Keys{azureLinkProxy: "true"})}
	runWriteCases(t, Azure, []writeCase{
		{name: "no PROXY without a link", write: askProxy(ProxyOn), refused: "Private Link"},
		{name: "PROXY on a link", svc: Fixture{Keys: azureLinked}, write: askProxy(ProxyOn), want: "pls-proxy-protocol=true"},
		{name: "never version 1", svc: Fixture{Keys: azureLinked}, write: askProxy(ProxyV1), refused: "version 2"},
		{name: "off writes nothing", svc: Fixture{Keys: azureLinked}, write: askProxy(ProxyNone)},
		{name: "unless it is on", svc: proxied, write: askProxy(ProxyNone), want: "pls-proxy-protocol=false"},
		{name: "PROXY shows the client", svc: proxied, write: askClientIP(false), refused: "turn those off"},
		{name: "a subnet", svc: Fixture{Keys: azureInside}, write: askPool("apps"), want: "load-balancer-internal-subnet=apps"},
		{name: "a prefix", write: askPool(azurePrefixID), want: "pip-prefix-id=" + azurePrefixID},
		{name: "not beside a name", svc: Fixture{Keys: Keys{azureV4.name: "ip"}}, write: askPool(azurePrefixID), refused: "wins"},
		{name: "two addresses", write: askAddress(liveIP, "2001:db8::1"), want: "load-balancer-ipv4=" + liveIP + " load-balancer-ipv6=2001:db8::1"},
		{name: "a private one", svc: Fixture{Keys: azureInside}, write: askAddress("10.0.0.5"), want: "load-balancer-ipv4=10.0.0.5"},
		{name: "never outside", write: askAddress("10.0.0.5"), refused: "internal"},
		{name: "nor beside a prefix", svc: Fixture{Keys: Keys{azureV4.prefix: azurePrefixID}}, write: askAddress(liveIP), refused: "wins"},
	})
}
