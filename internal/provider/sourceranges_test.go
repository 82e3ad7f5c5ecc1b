package provider

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// nodesAt takes nodes joined by spaces, each INTERNAL or INTERNAL/EXTERNAL.
func nodesAt(list string) (nodes []*corev1.Node) {
	for addresses := range strings.FieldsSeq(list) {
		internal, external, _ := strings.Cut(addresses, "/")
		nodes = append(nodes, &corev1.Node{Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{
			{Type: corev1.NodeHostName, Address: "node"}, {Type: corev1.NodeInternalIP, Address: "2001:db8::1"},
			{Type: corev1.NodeInternalIP, Address: internal}, {Type: corev1.NodeExternalIP, Address: external},
		}}})
	}
	return nodes
}

func TestSourceRangesAgainstTheNodes(t *testing.T) {
	const (
		nodes     = "10.0.0.1/198.51.100.1 10.0.0.2/198.51.100.2"
		unsure    = "make sure that this covers"
		allowList = `{"allowList":{"ipv4":["198.51.100.0/24"]}}`
	)
	limitedTo := func(status string, ranges ...string) Fixture {
		return Fixture{Keys: doRegionalWith(nil), Status: status, Tweak: withRanges(ranges...)}
	}
	vultrRules := func(rules string) Fixture { return Fixture{Ports: "80 443", Keys: Keys{"firewall-rules": rules}} }
	for _, tc := range []struct {
		name        string
		provider    Name
		svc         Fixture
		nodes, says string
	}{
		{"nodes not known", DigitalOcean, limitedTo(liveIP, "198.51.100.0/24"), "", unsure},
		{"all admitted", DigitalOcean, limitedTo(liveIP, "192.0.2.0/24", " 198.51.100.0/24"), nodes, ""},
		{"before it has an address", DigitalOcean, limitedTo("", "198.51.100.0/24"), nodes, ""},
		{"one left out", DigitalOcean, limitedTo(liveIP, "198.51.100.1/32"), nodes, "not the node at 198.51.100.2"},
		{"a public one sees external addresses", DigitalOcean, limitedTo(liveIP, "10.0.0.0/8"), nodes, "198.51.100.1;"},
		{"a private one sees internal addresses", DigitalOcean, limitedTo("10.0.9.9", "10.0.0.0/8"), nodes, ""},
		{"nodes with one address", DigitalOcean, limitedTo(liveIP, "192.0.2.0/24"), "10.0.0.1", "10.0.0.1;"},
		{"IPv6", DigitalOcean, limitedTo("2001:db8:1::1", "198.51.100.0/24"), nodes, "2001:db8::1;"},
		{"everyone", DigitalOcean, limitedTo(liveIP, "0.0.0.0/0"), "", ""},
		{"pass-through", DigitalOcean, Fixture{Tweak: withRanges("192.0.2.0/24")}, nodes, ""},
		{"ranges that nothing enforces", Hetzner, Fixture{Tweak: withRanges("192.0.2.0/24")}, nodes, ""},
		{"an annotation that is not read", DigitalOcean,
			Fixture{Keys: doRegionalWith(Keys{corev1.AnnotationLoadBalancerSourceRangesKey: "192.0.2.0/24"})}, nodes, ""},
		{"a controller that adds the nodes", Scaleway, Fixture{Tweak: withRanges("192.0.2.0/24")}, nodes, ""},
		{"the vendor's rules admit", DigitalOcean,
			Fixture{Keys: doRegionalWith(Keys{doAllowRules: "ip:198.51.100.1, cidr:198.51.100.2/31"})}, nodes, ""},
		{"the vendor's rules do not", DigitalOcean, Fixture{Keys: doRegionalWith(Keys{doAllowRules: "ip:198.51.100.1"})}, nodes, "allow-rules"},
		{"an allow list", Linode, Fixture{Keys: Keys{"firewall-acl": allowList}}, "", "firewall-acl"},
		{"an allow list that admits", Linode, Fixture{Keys: Keys{"firewall-acl": allowList}}, nodes, ""},
		{"an allow list that is not applied", Linode, Fixture{Keys: Keys{"firewall-acl": allowList, "firewall-id": "1"}}, "", ""},
		{"a deny list", Linode, Fixture{Keys: Keys{"firewall-acl": `{"denyList":{"ipv4":["192.0.2.0/24"]}}`}}, "", ""},
		{"one open port does not open another", Vultr, vultrRules("cloudflare,443;0.0.0.0/0,80"), nodes, "firewall-rules"},
		{"every port is open", Vultr, vultrRules("cloudflare,443;0.0.0.0/0,80;0.0.0.0/0,443"), "", ""},
		{"every port admits the nodes", Vultr, vultrRules("198.51.100.0/24,443;0.0.0.0/0,80"), nodes, ""},
	} {
		p := providerAt(t, tc.provider, "", nil)
		got := p.CheckSourceRanges(tc.svc.Service(p), nodesAt(tc.nodes))
		if (len(got) == 0) != (tc.says == "") || !strings.Contains(fmt.Sprint(got), tc.says) {
			t.Errorf("%s: got %v, want %q", tc.name, got, tc.says)
		}
	}
}
