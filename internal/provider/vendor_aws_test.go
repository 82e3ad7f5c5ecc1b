package provider

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const (
	awsTestProxyOn = awsProxyAttribute + "=true"
	awsTestList    = "target-group-attributes"
)

// awsUnder gives a fixture a class, or with none the UID of a Service that is past all webhooks.
func awsUnder(class string, f Fixture) Fixture {
	tweak := f.Tweak
	f.Tweak = func(svc *corev1.Service) {
		if svc.UID = "1"; class != "" {
			svc.Spec.LoadBalancerClass = &class
		}
		if tweak != nil {
			tweak(svc)
		}
	}
	return f
}

func awsNew(keys Keys) Fixture  { return awsUnder(awsControllerClass, Fixture{Keys: keys}) }
func awsAuto(keys Keys) Fixture { return awsUnder(awsAutoModeClass, Fixture{Keys: keys}) }
func awsOld(keys Keys) Fixture  { return awsUnder("", Fixture{Keys: keys}) }

func awsPorts(ports string, f Fixture) Fixture { f.Ports = ports; return f }
func awsLocal(f Fixture) Fixture               { f.Local = true; return f }

func awsAt(hostname string, f Fixture) *Fixture { f.Status = hostname; return &f }

func TestAWSRead(t *testing.T) {
	const v2 = "unknown 8000:v2 hostname-only client-ip"
	const plain = "unknown 8000 hostname-only"
	runReadCases(t, AWS, []readCase{
		{name: "Classic sends version 1", svc: awsOld(Keys{"proxy-protocol": "*"}), want: "unknown 8000:v1 hostname-only client-ip"},
		{name: "the same key is version 2 under the class", svc: awsNew(Keys{"proxy-protocol": "*"}), want: v2},
		{name: "and nothing on the legacy NLB", svc: awsOld(Keys{"type": "nlb", "proxy-protocol": "*"}), want: plain},
		{name: "which reads the list", svc: awsOld(Keys{"type": "nlb", awsTestList: awsTestProxyOn}), want: v2},
		{
			name: "a type selects the controller without a class",
			svc:  Fixture{Keys: Keys{"type": "nlb-ip", "proxy-protocol": "*"}}, want: v2,
		},
		{
			name: "a list of ports turns the others off",
			svc:  awsPorts("80 443", awsNew(Keys{"proxy-protocol-per-target-group": " 443", awsTestList: awsTestProxyOn})),
			want: "unknown 80 443:v2 hostname-only",
		},
		{
			name: "a port's attributes outrank the Service's",
			svc:  awsPorts("80 443", awsNew(Keys{awsTestList + ".80": awsProxyAttribute + "=false", awsTestList: awsTestProxyOn})),
			want: "unknown 80 443:v2 hostname-only",
		},
		{name: "Local keeps the address on an NLB", svc: awsLocal(awsNew(nil)), want: plain + " client-ip"},
		{name: "but not with ip targets", svc: awsLocal(awsNew(Keys{"nlb-target-type": "ip"})), want: plain},
		{name: "which are Auto Mode's default", svc: awsLocal(awsAuto(nil)), want: plain},
		{
			name: "a TCP_UDP listener keeps it anyway", svc: awsPorts("53 53/UDP", awsNew(Keys{"type": "nlb-ip", "enable-tcp-udp-listener": "true"})),
			want: "unknown 53 53 hostname-only client-ip",
		},
		{name: "Local keeps nothing on Classic", svc: awsLocal(awsOld(nil)), want: plain},
		{
			name: "TLS by port name", svc: awsPorts("80 web=443", awsNew(Keys{"ssl-cert": "arn", "ssl-ports": "web"})),
			want: "unknown 80 443:tls hostname-only",
		},
		{
			name: "Classic parses HTTP", svc: awsPorts("80 443", awsOld(Keys{"ssl-cert": "arn", "ssl-ports": "443", "backend-protocol": "http"})),
			want: "unknown 80:http 443:tls+http hostname-only client-ip",
		},
	})
}

func TestAWSDefaultClassSettlesAManifest(t *testing.T) {
	for class, want := range map[string]ProxyVersion{awsControllerClass: ProxyV2, awsNoClass: ProxyV1} {
		p, _ := mustSet(t, Settings{Defaults: map[string]string{awsDefaultClass: class}}).Get(AWS)
		keys := Keys{"proxy-protocol": "*"}
		manifest, stored := Fixture{Keys: keys}.Service(p), awsOld(keys).Service(p)
		if got := p.Read(manifest).Ports[0].Proxy; got != want || p.Unchecked(manifest) != "" {
			t.Errorf("%s: got %s, %q", class, got, p.Unchecked(manifest))
		}
		if got := p.Read(stored).Ports[0].Proxy; got != ProxyV1 {
			t.Errorf("%s: a stored Service without a class reads as %s", class, got)
		}
	}
	if p := providerAt(t, AWS, "", nil); p.Unchecked(Fixture{}.Service(p)) == "" {
		t.Error("nothing says that a manifest without a class has two readings")
	}
}

func TestAWSCheck(t *testing.T) {
	const health = "warning invalid-combination spec.externalTrafficPolicy"
	const ingressScheme = "alb.ingress.kubernetes.io/scheme"
	noNodePorts := func(svc *corev1.Service) { svc.Spec.AllocateLoadBalancerNodePorts = new(false) }
	runFindingCases(t, AWS, []findingCase{
		{name: "PROXY and Local with ip targets", svc: awsLocal(awsNew(Keys{"nlb-target-type": "ip", awsTestList: awsTestProxyOn + ", a.b=4"}))},
		{name: "PROXY and Local with instance targets", svc: awsLocal(awsNew(Keys{"proxy-protocol": "*"})), want: health},
		{name: "also on the legacy NLB", svc: awsLocal(awsOld(Keys{"type": "nlb", awsTestList: awsTestProxyOn})), want: health},
		{name: "unless the check goes elsewhere", svc: awsLocal(awsNew(Keys{"proxy-protocol": "*", "healthcheck-port": "traffic-port"}))},
		{name: "scheme on the legacy provider", svc: awsOld(Keys{"scheme": "internal"}), want: "error no-effect scheme", says: "public"},
		{name: "is a warning while a class may come", svc: Fixture{Keys: Keys{"scheme": "internal"}}, want: "warning no-effect scheme", says: "adds no class"},
		{name: "a harmless key is then a note", svc: Fixture{Keys: Keys{"nlb-target-type": "ip"}}, want: "note no-effect nlb-target-type"},
		{name: "what fails either way stays an error", svc: Fixture{Keys: Keys{"proxy-protocol": "true"}}, want: "error invalid-value proxy-protocol"},
		{name: "PROXY key on the legacy NLB", svc: awsOld(Keys{"type": "nlb", "proxy-protocol": "*"}), want: "error no-effect proxy-protocol"},
		{name: "external without a target type", svc: awsOld(Keys{"type": "external"}), want: "error missing-key nlb-target-type"},
		{name: "is fine under the class", svc: awsNew(Keys{"type": "external"})},
		{name: "False is true to the legacy provider", svc: awsOld(Keys{"internal": "False"}), want: "error ignored-value internal"},
		{name: "the old spelling of internal", svc: awsOld(Keys{"internal": "0.0.0.0/0"})},
		{name: "fails under the class", svc: awsNew(Keys{"internal": "0.0.0.0/0"}), want: "error invalid-value internal"},
		{name: "an empty PROXY key does too", svc: awsNew(Keys{"proxy-protocol": ""}), want: "error invalid-value proxy-protocol"},
		{name: "and a star for TLS ports", svc: awsNew(Keys{"ssl-ports": "*"}), want: "error invalid-value ssl-ports"},
		{
			name: "a space hides a TLS port", svc: awsPorts("443 8443", awsOld(Keys{"ssl-cert": "arn", "ssl-ports": "443, 8443"})),
			want: "error ignored-value ssl-ports",
		},
		{name: "a bad list for one port", svc: awsPorts("80", awsNew(Keys{awsTestList + ".80": "a"})), want: "error invalid-value " + awsTestList + ".80"},
		{name: "or for no port", svc: awsPorts("80", awsNew(Keys{awsTestList + ".81": "a"})), want: "warning ignored-value " + awsTestList + ".81"},
		{
			name: "a bad list for one listener", svc: awsPorts("80", awsNew(Keys{"listener-attributes.TCP-80": "a"})),
			want: "error invalid-value listener-attributes.TCP-80",
		},
		{
			name: "or for no listener", svc: awsPorts("443", awsNew(Keys{"ssl-cert": "arn", "listener-attributes.TCP-443": "a"})),
			want: "warning ignored-value listener-attributes.TCP-443",
		},
		{name: "the list on Classic", svc: awsOld(Keys{awsTestList: awsTestProxyOn}), want: "error invalid-combination " + awsTestList},
		{name: "an attribute that only AWS knows", svc: awsOld(Keys{"type": "nlb", awsTestList: "a.b=4"}), want: "error invalid-value " + awsTestList},
		{name: "a trailing comma", svc: awsNew(Keys{awsTestList: "a.b=4,"}), want: "warning invalid-value " + awsTestList},
		{name: "Elastic IPs on an internal NLB", svc: awsNew(Keys{"scheme": "internal", "eip-allocations": "a"}), want: "error invalid-combination eip-allocations"},
		{name: "a flag may make it public", svc: awsNew(Keys{"eip-allocations": "a"}), want: "warning invalid-combination eip-allocations"},
		{
			name: "one address for two subnets", svc: awsNew(Keys{"subnets": "a, b", "private-ipv4-addresses": "10.0.0.5"}),
			want: "error invalid-combination private-ipv4-addresses",
		},
		{name: "no address at all", svc: awsNew(Keys{"private-ipv4-addresses": ""}), want: "error invalid-value private-ipv4-addresses"},
		{name: "IPv6 without dualstack", svc: awsNew(Keys{"ipv6-addresses": "2001:db8::1"}), want: "error invalid-combination ipv6-addresses"},
		{name: "TCP and UDP on one number", svc: awsPorts("53 53/UDP", awsNew(nil)), want: "warning missing-key enable-tcp-udp-listener"},
		{name: "mixed protocols", svc: awsPorts("80 53/UDP", awsOld(Keys{"type": "nlb"})), want: "error unsupported-port spec.ports[1].protocol"},
		{name: "QUIC on TCP", svc: awsNew(Keys{"quic-enabled-ports": "8000"}), want: "error invalid-combination quic-enabled-ports"},
		{
			name: "no node ports", svc: awsUnder(awsControllerClass, Fixture{Keys: Keys{"nlb-target-type": "instance"}, Tweak: noNodePorts}),
			want: "error no-node-port spec.allocateLoadBalancerNodePorts",
		},
		{
			name: "source ranges next to the user's own groups",
			svc:  awsUnder(awsControllerClass, Fixture{Keys: Keys{"security-groups": "sg-1"}, Tweak: withRanges("192.0.2.0/24")}),
			want: "warning no-effect spec.loadBalancerSourceRanges",
		},
		{name: "Auto Mode only warns", svc: awsAuto(Keys{"ssl-ports": "*"}), want: "warning invalid-value ssl-ports"},
		{name: "and its guide does not tell what a bad value does", svc: awsAuto(Keys{"scheme": "public"}), want: "warning ignored-value scheme", says: "guide"},
		{name: "an Ingress's scheme", svc: awsOld(Keys{ingressScheme: "internal"}), want: "warning no-effect " + ingressScheme, says: "public"},
		{name: "also while a class may come", svc: Fixture{Keys: Keys{ingressScheme: "internal"}}, want: "warning no-effect " + ingressScheme},
		{name: "is harmless on an internal NLB", svc: awsNew(Keys{ingressScheme: "internal", "alb.ingress.kubernetes.io/target-type": "ip"})},
		{name: "and where the Service states its own", svc: awsNew(Keys{ingressScheme: "internal", "scheme": "internet-facing"})},
		{name: "the scheme beats internal", svc: awsNew(Keys{"internal": "true", "scheme": "internet-facing"}), want: "warning no-effect internal", says: "public"},
		{name: "or may", svc: Fixture{Keys: Keys{"internal": "true", "scheme": "internet-facing"}}, want: "warning no-effect internal"},
		{name: "the two agree", svc: awsNew(Keys{"internal": "true", "scheme": "internal"})},
		{name: "a shared name", svc: awsNew(Keys{"name": "a"}), peers: []Fixture{awsNew(Keys{"name": "a"})}, want: "warning shared-load-balancer name"},
		{
			name: "a shared Elastic IP", svc: awsNew(Keys{"eip-allocations": "a,b"}), peers: []Fixture{awsNew(Keys{"eip-allocations": "c, b"})},
			want: "warning address-in-use eip-allocations",
		},
	})
}

// The limits are those of the model builder of AWS Load Balancer Controller v3.5.0.
func TestAWSValuesThatFailTheModel(t *testing.T) {
	const action, web = "service.beta.kubernetes.io/actions.TCP-80", `"serviceName": "web", "servicePort": 80`
	forward := func(groups string) string {
		return `{"type": "forward", "forwardConfig": {"baseServiceWeight": 1, "targetGroups": [` + groups + `]}}`
	}
	for name, values := range map[string]struct{ good, bad []string }{
		action: {
			good: []string{forward(""), forward("{" + web + "}"), forward("{" + web + `, "weight": 0}, {"targetGroupARN": "a", "weight": 999}`)},
			bad: []string{
				`{"type": "forward"}`, `{"type": "redirect", "forwardConfig": {}}`, forward("{}"), forward(`{"serviceName": "web"}`),
				forward("{" + web + `, "targetGroupARN": "a"}`), forward("{" + web + `, "weight": 1000}`),
				forward("{" + web + `, "weight": "50"}`), forward("{" + web + "}, {" + web + `, "weight": 1}`),
			},
		},
		"source-nat-ipv6-prefixes": {good: []string{"2001:db8::/80, auto_assigned"}, bad: []string{"x", "2001:db8::/64", "192.0.2.0/80"}},
		"subnets":                  {good: []string{"a,"}, bad: []string{"", " , "}},
		"private-ipv4-addresses":   {good: []string{"10.0.1.5, 10.0.2.5"}, bad: []string{"10.0.1.5, 10.0.1.5"}},
		"ipv6-addresses":           {good: []string{"2001:db8::1, 2001:db8:1::1"}, bad: []string{"2001:db8::1, 2001:db8::1"}},
	} {
		var cases []findingCase
		for want, values := range map[string][]string{"": values.good, "error invalid-value " + name: values.bad} {
			for _, value := range values {
				keys := Keys{"ip-address-type": "dualstack", "enable-prefix-for-ipv6-source-nat": "on", name: value}
				cases = append(cases, findingCase{name: name + "=" + value, svc: awsPorts("80", awsNew(keys)), want: want})
			}
		}
		runFindingCases(t, AWS, cases)
	}
}

func TestAWSChange(t *testing.T) {
	const nlb, classic = "a.elb.eu-west-1.amazonaws.com", "a.eu-west-1.elb.amazonaws.com"
	runFindingCases(t, AWS, []findingCase{
		{name: "another scheme", old: awsAt(nlb, awsNew(Keys{"scheme": "internal"})), svc: awsNew(Keys{"scheme": "internet-facing"}), want: "error disruptive-change scheme"},
		{name: "the same in other words", old: awsAt(nlb, awsNew(Keys{"internal": "true"})), svc: awsNew(Keys{"scheme": "internal"})},
		{name: "a first scheme may be the live one", old: awsAt(nlb, awsNew(nil)), svc: awsNew(Keys{"scheme": "internet-facing"}), want: "warning risky-change scheme"},
		{name: "a removed scheme stays", old: awsAt(nlb, awsNew(Keys{"scheme": "internet-facing"})), svc: awsNew(nil), want: "warning change-ignored scheme", says: "public"},
		{name: "the legacy provider keeps it", old: awsAt(classic, awsOld(nil)), svc: awsOld(Keys{"internal": "true"}), want: "warning change-ignored internal"},
		{name: "also while a class may have come", old: &Fixture{}, svc: Fixture{Keys: Keys{"internal": "true"}}, want: "warning change-ignored internal", says: "public"},
		{name: "dropping a false is then no news", old: &Fixture{Keys: Keys{"internal": "false"}}},
		{name: "leaving the controller", old: awsAt(nlb, awsOld(Keys{"type": "nlb-ip"})), svc: awsOld(nil), want: "error disruptive-change type"},
		{name: "leaving the legacy provider", old: awsAt(nlb, awsOld(Keys{"type": "nlb"})), svc: awsOld(Keys{"type": "nlb-ip"}), want: "error disruptive-change type"},
		{name: "Classic to NLB", old: awsAt(classic, awsOld(nil)), svc: awsOld(Keys{"type": "nlb"}), want: "error change-fails type"},
		{name: "and back again", old: awsAt(classic, awsOld(Keys{"type": "nlb"})), svc: awsOld(nil)},
		{name: "the class outranks the type", old: awsAt(nlb, awsNew(Keys{"type": "nlb"})), svc: awsNew(nil)},
		{name: "a new name", old: awsAt(nlb, awsNew(nil)), svc: awsNew(Keys{"name": "a"}), want: "warning change-ignored name"},
		{
			name: "PROXY lingers on the legacy NLB", old: awsAt(nlb, awsOld(Keys{"type": "nlb", awsTestList: awsTestProxyOn})),
			svc: awsOld(Keys{"type": "nlb"}), want: "warning change-ignored " + awsTestList,
		},
		{name: "but not under the class", old: awsAt(nlb, awsNew(Keys{awsTestList: awsTestProxyOn})), svc: awsNew(nil)},
	})
}

func TestAWSWrite(t *testing.T) {
	const proxyItem, clientIPItem = awsTestList + "[" + awsProxyAttribute + "]", awsTestList + "[" + awsClientIPAttribute + "]"
	runWriteCases(t, AWS, []writeCase{
		{name: "PROXY under the class", svc: awsNew(nil), write: askProxy(ProxyV2), want: "proxy-protocol=*"},
		{name: "PROXY on the legacy NLB", svc: awsOld(Keys{"type": "nlb"}), write: askProxy(ProxyOn), want: proxyItem + "=true"},
		{name: "PROXY in Auto Mode", svc: awsAuto(nil), write: askProxy(ProxyOn), want: proxyItem + "=true"},
		{name: "version 1 on an NLB", svc: awsNew(nil), write: askProxy(ProxyV1), refused: "only version 2"},
		{name: "a manifest is told of the setting", write: askProxy(ProxyV2), refused: awsDefaultClass},
		{name: "client IP with instance targets", svc: awsNew(nil), write: askClientIP(true), want: "policy=Local"},
		{name: "client IP with ip targets", svc: awsNew(Keys{"nlb-target-type": "ip"}), write: askClientIP(true), want: clientIPItem + "=true"},
		{name: "PROXY carries it without Local", svc: awsNew(Keys{"proxy-protocol": "*"}), write: askClientIP(true)},
		{
			name: "PROXY on some ports rules Local out", svc: awsPorts("80 443", awsNew(Keys{"proxy-protocol-per-target-group": "443"})),
			write: askClientIP(true), refused: "unhealthy",
		},
		{name: "no HTTP on an NLB", svc: awsNew(nil), write: askL4(false), refused: "no HTTP mode"},
		{name: "an address for one subnet", svc: awsNew(Keys{"subnets": "a"}), write: askAddress("10.0.0.5"), want: "private-ipv4-addresses=10.0.0.5"},
		{name: "none for two", svc: awsNew(Keys{"subnets": "a,b"}), write: askAddress("10.0.0.5"), refused: "single subnet"},
		{name: "none for a live NLB", svc: *awsAt("a.example.net", awsNew(Keys{"subnets": "a"})), write: askAddress("10.0.0.5"), refused: "when it is created"},
	})
}

func TestAnItemLeavesTheRestOfItsListAsItWas(t *testing.T) {
	for _, list := range []string{"b = 2, a=1", `a=x\,` + awsProxyAttribute + "=no", "a=1,", `a=1\`} {
		svc := &corev1.Service{}
		setKey(awsGroupAttributes, list).Apply(svc)
		setKey(awsProxyItem, "true").Apply(svc)
		if got := svc.Annotations[awsGroupAttributes]; got != awsTestProxyOn+","+list {
			t.Errorf("%q became %q", list, got)
		}
		if (Edit{Remove: []string{awsProxyItem}}).Apply(svc); svc.Annotations[awsGroupAttributes] != list {
			t.Errorf("%q came back as %q", list, svc.Annotations[awsGroupAttributes])
		}
	}
}
