package policy

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

var abbreviations = strings.NewReplacer(
	"hz/", "load-balancer.hetzner.cloud/", "scw/", "service.beta.kubernetes.io/scw-loadbalancer-", "do/", "service.beta.kubernetes.io/do-loadbalancer-")

const pools = `
pools:
- {name: near, addresses: [192.0.2.0/28]}
- {name: far, addresses: [198.51.100.0/28]}
- {name: open, annotations: {}}
- {name: inner, annotations: {scw/private: "true"}}
- {name: vault, annotations: {scw/private: "true", example.com/zone: vault}}
- {name: reserved, annotations: {scw/ip-ids: one}}
- {name: legacy, annotations: {metallb.universe.tf/address-pool: old}}`

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(abbreviations.Replace(text)))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// subject is a Service on ports 80 and 443, with more annotations and spec fields in YAML's flow style.
func subject(t *testing.T, cfg *config.Config, annotations, spec string) Subject {
	t.Helper()
	svc := &corev1.Service{}
	text := "{metadata: {annotations: {" + annotations + "}}, spec: {type: LoadBalancer, ports: [{port: 80, nodePort: 30080}, {port: 443, nodePort: 30443}], " + spec + "}}"
	if err := yaml.UnmarshalStrict([]byte(abbreviations.Replace(text)), svc); err != nil {
		t.Fatal(err)
	}
	return Subject{Service: svc, Selection: cfg.Providers().Select(svc, "")}
}

func TestAllow(t *testing.T) {
	for _, tc := range []struct{ name, provider, allow, annotations, spec, want string }{
		{"no PROXY", "scaleway", "proxyProtocol: [none]", "", "", ""},
		{"PROXY on one port", "scaleway", "proxyProtocol: [none]", `scw/proxy-protocol-v1: "443"`, "", "v1 on port 443"},
		{"none is not nothing", "hetzner", "proxyProtocol: [none]", `hz/uses-proxyprotocol: "true"`, "", "allows proxy-protocol only to be off"},
		{"a deprecated key", "scaleway", "proxyProtocol: [none]", `scw/send-proxy-v2: "1", scw/proxy-protocol-v2: "false"`, "", "v2 on port 80, v2 on port 443"},
		{"true allows any version", "scaleway", "proxyProtocol: [true]", `scw/proxy-protocol-v1: "*"`, "", ""},
		{"true does not allow none", "scaleway", "proxyProtocol: [true]", `scw/proxy-protocol-v1: "80"`, "", "none on port 443"},
		{"an empty list allows nothing", "hetzner", "proxyProtocol: []", "", "", "allows proxy-protocol []"},
		{"HTTP in any case", "hetzner", "l4Mode: [true]", "hz/protocol: HTTP", "", "HTTP on port 80"},
		{"TLS through a certificate", "scaleway", "l4Mode: [true]", `scw/certificate-ids: "443:a"`, "", "TLS termination on port 443"},
		{"L4 where L7 is required", "hetzner", "l4Mode: [false]", "", "", "plain L4 on port 80"},
		{"client IP through the field", "metallb", "preserveClientIP: [false]", "", "externalTrafficPolicy: Local", "spec.externalTrafficPolicy"},
		{"no ipMode override", "scaleway", "ipMode: []", "", "", ""},
		{"our ipMode override", "scaleway", "ipMode: [Proxy]", "lbshim.io/ip-mode: ignore", "", `not "ignore"`},
		{"the vendor's ipMode override", "scaleway", "ipMode: [Proxy]", "scw/ip-mode: VIP", "", `asks for "VIP"`},

		{"the provider's pool", "metallb", "ipPool: [own]", "metallb.universe.tf/address-pool: own", "", ""},
		{"another of its pools", "metallb", "ipPool: [own]", "metallb.io/address-pool: other", "", `pool "other"`},
		{"no pool", "metallb", "ipPool: [own]", "", "", "names no pool"},
		{"an empty key that outranks the pool", "metallb", "ipPool: [own]", `metallb.universe.tf/address-pool: own, metallb.io/address-pool: ""`, "", "names no pool"},
		{"an address beside an allowed pool", "metallb", "ipPool: [own]", "metallb.io/address-pool: own", "loadBalancerIP: 203.0.113.1", "in no pool"},
		{"an address in an allowed pool", "vcd", "ipPool: [near]", "", "loadBalancerIP: 192.0.2.3", ""},
		{"an address in another pool", "vcd", "ipPool: [near]", "", "loadBalancerIP: 198.51.100.3", `pool "far"`},
		{"an unreadable address", "vcd", "ipPool: [near]", "", "loadBalancerIP: nonsense", "cannot place"},
		{"a second address", "metallb", "ipPool: [near]", `metallb.io/loadBalancerIPs: "192.0.2.3,2001:db8::1"`, "", "2001:db8::1"},
		{"an ID that outranks an allowed address", "scaleway", "ipPool: [near]", "scw/ip-ids: other", "loadBalancerIP: 192.0.2.3", "cannot place"},
		{"a provider's pool named like ours", "metallb", "ipPool: [near]", "metallb.io/address-pool: near", "", "not lbshim's pool"},
		{"an alias", "scaleway", "ipPool: [inner]", `scw/private: "true"`, "", ""},
		{"an alias that includes the allowed one", "scaleway", "ipPool: [inner]", `scw/private: "true", example.com/zone: vault`, "", `pool "vault"`},
		{"an allowed alias that includes another", "scaleway", "ipPool: [vault]", `scw/private: "true", example.com/zone: vault`, "", ""},
		{"an alias for an address by ID", "scaleway", "ipPool: [reserved]", "scw/ip-ids: one", "", ""},
		{"an alias for a provider's pool", "metallb", "ipPool: [legacy]", "metallb.universe.tf/address-pool: old", "", ""},
		{"an outranked alias", "metallb", "ipPool: [legacy]", "metallb.universe.tf/address-pool: old, metallb.io/address-pool: new", "", `pool "new"`},
		{"an empty alias by name", "scaleway", "ipPool: [open]", "lbshim.io/ip-pool: open", "", ""},
		{"an empty alias as a cover", "scaleway", "ipPool: [open]", `lbshim.io/ip-pool: open, scw/private: "1"`, "", "names no pool"},

		{"adoption by name", "hetzner", "l4Mode: [true]", "hz/name: theirs", "", "policy-adoption"},
		{"adoption by ID", "scaleway", "ipMode: [Proxy]", "scw/id: fr-par-1/theirs", "", "policy-adoption"},
		{"adoption under no limit", "hetzner", "", "hz/name: theirs", "", ""},
		{"an unmapped class", "hetzner", "l4Mode: [true]", "", "loadBalancerClass: example.com/other", "policy-unmapped-class"},
		{"an unknown provider", "auto", "l4Mode: [true]", "", "", "policy-unknown-provider"},
		{"a provider that is left alone", "exoscale", "l4Mode: [true]", "", "", "policy-unknown-provider"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			cfg := parse(t, "provider: "+tc.provider+"\npolicy: {rules: [{allow: {"+tc.allow+"}}]}"+pools)
			got := For(cfg, Target{Service: fixture.New()}).Judge(subject(t, cfg, tc.annotations, tc.spec))
			if tc.want == "" && len(got) > 0 || tc.want != "" && (len(got) != 1 || !strings.Contains(got[0].String(), tc.want)) {
				t.Errorf("got %v, want %q", got, tc.want)
			}
		})
	}
}

func TestAStoredServiceIsNotBlamedForWriteBacks(t *testing.T) {
	cfg := parse(t, `{provider: scaleway, policy: {rules: [{allow: {l4Mode: [true]}, forbidAnnotations: ["scw/*"]}]}}`)
	scope, written := For(cfg, Target{Service: fixture.New()}), subject(t, cfg, "scw/id: fr-par-1/own", "")
	if got := scope.Judge(written); len(got) != 2 {
		t.Errorf("from a user: got %v, want it forbidden and an adoption", got)
	}
	written.Stored = written.Service
	if got := scope.Judge(written); len(got) != 0 {
		t.Errorf("at rest: got %v", got)
	}
}

func TestFor(t *testing.T) {
	cfg := parse(t, `
policy:
  exempt: {namespaces: [team-platform], users: ["ops:*"], groups: [admins]}
  rules:
  - {name: all}
  - {name: teams, namespaces: ["team-*"], mode: enforce, allow: {ipPool: [near]}}
  - {name: both, namespaces: ["team-*"], namespaceSelector: {matchLabels: {tier: prod}}, allow: {ipPool: []}}`)
	prod := map[string]string{"tier": "prod"}
	for _, tc := range []struct {
		namespace string
		labels    map[string]string
		user      authenticationv1.UserInfo
		want      []string
	}{
		{"blog", prod, authenticationv1.UserInfo{}, []string{"all"}},
		{"team-a", nil, authenticationv1.UserInfo{Username: "dev", Groups: []string{"devs"}}, []string{"all", "teams"}},
		{"team-a", prod, authenticationv1.UserInfo{}, []string{"all", "teams", "both"}},
		{"team-platform", prod, authenticationv1.UserInfo{}, nil},
		{"team-a", prod, authenticationv1.UserInfo{Username: "ops:deploy"}, nil},
		{"team-a", prod, authenticationv1.UserInfo{Groups: []string{"devs", "admins"}}, nil},
	} {
		svc := fixture.New()
		svc.Namespace = tc.namespace
		scope := For(cfg, Target{Service: svc, NamespaceLabels: tc.labels, User: tc.user})
		var got []string
		for _, rule := range scope.covers {
			got = append(got, rule.Name)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s, %v, %v: got %v, want %v", tc.namespace, tc.labels, tc.user, got, tc.want)
		}
	}
}

// An empty list allows nothing, so a limit that Allow.Limits or the table of limits forgets shows here.
func TestEveryLimitOfTheConfigIsJudged(t *testing.T) {
	for field := range reflect.TypeFor[config.Allow]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		nothing := "[]"
		if field.Type.Kind() == reflect.Map {
			nothing = "{example.com/size: []}"
		}
		cfg := parse(t, "provider: scaleway\npolicy: {rules: [{allow: {"+name+": "+nothing+"}}]}")
		got := For(cfg, Target{Service: fixture.New()}).Judge(subject(t, cfg, "lbshim.io/ip-mode: VIP, example.com/size: big", ""))
		if len(got) != 1 {
			t.Errorf("allow.%s: [] gives %v", name, got)
		}
	}
}
