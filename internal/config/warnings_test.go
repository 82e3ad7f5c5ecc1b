package config

import (
	"strings"
	"testing"
)

func TestAConfigThatCannotWorkLoadsWithAWarning(t *testing.T) {
	const pools = `
pools:
  - {name: private, addresses: [192.0.2.0/28]}
  - {name: public, addresses: [198.51.100.0/28]}
  - {name: inside, annotations: {example.com/internal: "true"}}
  - {name: internal, annotations: {example.com/internal: "true"}}
`
	for _, test := range []struct{ top, rule, want string }{
		{"", "defaults: {proxyProtocol: v2}, allow: {proxyProtocol: [none, v1]}", `defaults.proxyProtocol: the default "v2" is not in`},
		{"", "defaults: {proxyProtocol: true}, allow: {proxyProtocol: [false]}", `defaults.proxyProtocol: the default "true"`},
		{"", "defaults: {proxyProtocol: false}, allow: {proxyProtocol: [true]}", `defaults.proxyProtocol: the default "none"`},
		{"", "defaults: {proxyProtocol: v2}, allow: {proxyProtocol: [true]}", ""},
		{"", "defaults: {proxyProtocol: true}, allow: {proxyProtocol: [v1]}", ""},
		{"", "defaults: {l4Mode: false}, allow: {l4Mode: [true]}", `defaults.l4Mode: the default "false"`},
		{"", "defaults: {preserveClientIP: true}, allow: {preserveClientIP: []}", `defaults.preserveClientIP: the default "true"`},
		{"", "defaults: {l4Mode: false}, allow: {preserveClientIP: [true]}", ""},
		{"", "defaults: {ipPool: public}, allow: {ipPool: [private]}", `defaults.ipPool: the default "public"`},
		{"", "defaults: {ipPool: inside}, allow: {ipPool: [internal]}", ""},
		{"provider: vcd", "defaults: {ipPool: privat}", `defaults.ipPool: no pool is named "privat"`},
		{"provider: vcd", "allow: {ipPool: [private, pubic]}", `allow.ipPool[1]: no pool is named "pubic"`},
		{"", "defaults: {ipPool: theirs}", "or name the provider"},
		{"", "forbidAnnotations: [load-balancer.hetzner.cloud/locaton]", "forbidAnnotations[0]: "},
		{"", "forbidAnnotations: [load-balancer.hetzner.cloud/locat*, load-balancer.hetzner.cloud/name]", ""},
		{"", "requireAnnotations: [a.example/b], forbidAnnotations: [a.example/*]", "requireAnnotations[0]: this rule also forbids"},
		{"", "requireAnnotations: [b], forbidAnnotations: [b], defaults: {annotations: {b: c}}", ""},
		{"provider: metallb", "defaults: {ipPool: theirs}, allow: {ipPool: [theirs]}", ""},
		{"provider: vcd\nclasses: {example.com/edge: metallb}", "defaults: {ipPool: theirs}", ""},
	} {
		got := mustParse(t, test.top+pools+"policy: {rules: [{}, {"+test.rule+"}]}").Warnings()
		switch {
		case test.want == "" && len(got) == 0:
		case test.want == "" || len(got) != 1 || !strings.HasPrefix(got[0], "policy.rules[1].") || !strings.Contains(got[0], test.want):
			t.Errorf("%s %s: got %q, want %q", test.top, test.rule, got, test.want)
		}
	}
}

func TestWarningsFollowAChangeOfProvider(t *testing.T) {
	cfg := mustParse(t, "policy: {rules: [{defaults: {ipPool: theirs}}]}")
	changed, err := cfg.WithProvider("metallb")
	if err != nil {
		t.Fatal(err)
	}
	if len(cfg.Warnings()) != 1 || len(changed.Warnings()) != 0 {
		t.Errorf("under auto %q, and under metallb %q", cfg.Warnings(), changed.Warnings())
	}
}

func TestTwoCustomProvidersWithOneClassGetAWarning(t *testing.T) {
	cfg, err := Parse([]byte("customProviders: [{name: a, proxies: true, classes: [x]}, {name: b, proxies: true, classes: [x]}]"))
	if err != nil {
		t.Fatal(err)
	}
	if got := cfg.Warnings(); len(got) != 1 || !strings.Contains(got[0], `customProviders[1]: the class "x" is also that of a`) {
		t.Errorf("got %q", got)
	}
}
