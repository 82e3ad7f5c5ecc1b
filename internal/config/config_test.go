package config

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// firstFormat has every field of lbshim.io/v1 as first released. Later releases must read it alike.
const firstFormat = `apiVersion: lbshim.io/v1
kind: Config
provider: hetzner
providerVersion: v1.20.0
providerDefaults: {load-balancer.hetzner.cloud/uses-proxyprotocol: "true"}
classes: {example.com/edge: hetzner}
ipMode: {action: observe, when: [HTTP]}
policy:
  mode: audit
  exempt: {namespaces: [infra-*], users: [root], groups: [admins]}
  ccmUsers: [ccm]
  rules:
    - name: tenants
      namespaces: [team-*]
      namespaceSelector: {matchLabels: {tier: tenant}}
      mode: enforce
      defaults: {l4Mode: true, ipPool: private, proxyProtocol: false, preserveClientIP: false}
      allow: {proxyProtocol: [none, true], ipPool: [private], l4Mode: [true], preserveClientIP: [false], ipMode: []}
      forbidAnnotations: ["*/name"]
    - {}
pools:
  - {name: private, addresses: [192.0.2.0/28], exclude: [192.0.2.1]}
  - {name: internal, annotations: {example.com/internal: "true"}}
`

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	cfg, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestAnEmptyFileGivesTheDocumentedDefaults(t *testing.T) {
	cfg := mustParse(t, "# nothing\n")
	if cfg.Provider != "auto" || cfg.IPMode.Action != ActionPatch || cfg.Policy.Mode != ModeWarn ||
		!slices.Equal(cfg.IPMode.When, []Trigger{TriggerProxyProtocol, TriggerTLSTermination}) ||
		!cfg.Policy.CCMUsers.Match("system:serviceaccount:kube-system:ccm") || cfg.Policy.CCMUsers.Match("alice") {
		t.Errorf("got %+v", cfg)
	}
}

func TestAnEmptyListIsNotTheDefault(t *testing.T) {
	cfg := mustParse(t, "ipMode: {when: []}\npolicy: {ccmUsers: []}")
	if len(cfg.IPMode.When)+len(cfg.Policy.CCMUsers) != 0 {
		t.Errorf("got %+v", cfg)
	}
}

func TestRulesReadAsWritten(t *testing.T) {
	rules := mustParse(t, firstFormat).Policy.Rules
	tenants, bare := rules[0], rules[1]
	if tenants.Defaults.ProxyProtocol != "none" || !slices.Equal(tenants.Allow.ProxyProtocol, []ProxySetting{"none", "true"}) || tenants.Allow.IPMode == nil {
		t.Errorf("got %+v", tenants)
	}
	if bare.Mode != ModeAudit || bare.Name != "rules[1]" || bare.Allow.Limits() || !bare.Matches("any", nil) {
		t.Errorf("a bare rule should inherit the mode, limit nothing and match all: %+v", bare)
	}
	tenant := map[string]string{"tier": "tenant"}
	if !tenants.Matches("team-a", tenant) || tenants.Matches("team-a", nil) || tenants.Matches("other", tenant) {
		t.Error("a rule with names and a selector should need both")
	}
}

func TestSavedFormsGiveTheSameConfig(t *testing.T) {
	want := mustParse(t, firstFormat)
	for name, text := range map[string]string{
		"Windows":         "\uFEFF" + strings.ReplaceAll(firstFormat, "\n", "\r\n"),
		"empty documents": "---\n# header\n---\n" + firstFormat + "---\n",
		"a merged anchor": strings.Replace(firstFormat, "{action: observe,", "{<<: &base {action: patch}, action: observe,", 1),
	} {
		if got := mustParse(t, text); !reflect.DeepEqual(got.Policy, want.Policy) || !reflect.DeepEqual(got.IPMode, want.IPMode) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

var badConfigs = map[string]string{
	"providr: hetzner":                                    `unknown field "providr"`,
	"Provider: hetzner":                                   `unknown field "Provider"`,
	"policy: {rules: [{alow: {}}]}":                       `unknown field "policy.rules[0].alow"`,
	"provider: hetzer":                                    `provider: Unsupported value: "hetzer"`,
	"classes: {a: auto}":                                  `classes[a]: Unsupported value: "auto"`,
	"providerVersion: 1.30":                               "providerVersion must be text, not a number: quote it",
	"providerVersion: latest":                             `providerVersion: "latest" is not a version`,
	"providerDefaults: {a: true}":                         "providerDefaults[a] must be text, not a boolean: quote it",
	"policy: {rules: [{}, {namespaces: {a: b}}]}":         "policy.rules[1].namespaces must be a list, not a mapping",
	"policy: {rules: [{mode: [a]}]}":                      "policy.rules[0].mode must be text, not a list",
	"policy: {rules: [{quota: {x/y: many}}]}":             "policy.rules[0].quota[x/y] must be a whole number in range, not text",
	"customProviders: [{proxyProtocol: [{values: [1]}]}]": "customProviders[0].proxyProtocol[0].values[0] must be text, not a number",
	"ipMode: {when: HTTP}":                                "ipMode.when must be a list, not text",
	"ipMode: {when: [TLS]}":                               `ipMode.when[0]: Unsupported value: "TLS"`,
	"apiVersion: lbshim.io/v2":                            `apiVersion: Unsupported value: "lbshim.io/v2"`,
	"- a":                                                 "the config must be a mapping, not a list",
	"kind: Config\nkind: Config":                          `line 2: key "kind" is given twice`,
	"kind: Config\n---\nprovider: hetzner":                "line 2: a second YAML document",
	"kind: Config\n\tprovider: x":                         "line 2",

	"providerDefaults: {load-balancer.hetzner.cloud/uses-proxyprotocol: 'yes'}": `providerDefaults[load-balancer.hetzner.cloud/uses-proxyprotocol]: Invalid value: "yes": use "true" or "false"`,
	"providerDefaults: {loadbalancer.openstack.org/proxy-protocol: 'True'}":     `Invalid value: "True"`,
	"providerDefaults: {internal-lb: 'yes'}":                                    `providerDefaults[internal-lb]: Invalid value`,
	"replicaCount: 2\nconfig: {provider: hetzner}":                              "pass only what is under config:",

	"policy: {mode: deny}":                                                          `policy.mode: Unsupported value: "deny"`,
	"policy: {rules: [{name: a}, {name: a}]}":                                       "policy.rules[1].name: Duplicate",
	"policy: {rules: [{namespaces: ['team-[ab]']}]}":                                "can never match a namespace",
	"policy: {rules: [{allow: {proxyProtocol: [v3]}}]}":                             `allow.proxyProtocol[0]: Unsupported value: "v3"`,
	"policy: {rules: [{namespaceSelector: {matchLabels: {'a b': c}}}]}":             "policy.rules[0].namespaceSelector",
	"pools: [{name: a}]":                                                            "give addresses or annotations",
	"pools: [{addresses: [10.0.0.1]}]":                                              "pools[0].name: Required",
	"pools: [{name: a, addresses: [10.0.0.300]}]":                                   "10.0.0.300",
	"pools: [{name: a, addresses: [10.0.0.1], annotations: {a: b}}]":                "not both",
	"pools: [{name: a, addresses: [10.0.0.0/8]}, {name: b, addresses: [10.1.1.1]}]": "overlaps pool a",
}

func TestABadConfigNamesTheFieldAndTheCause(t *testing.T) {
	for text, want := range badConfigs {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestEveryBadValueIsNamedAtOnce(t *testing.T) {
	_, err := Parse([]byte("ipMode: {action: fix}\npolicy: {mode: deny}"))
	if err == nil || !strings.Contains(err.Error(), "ipMode.action") || !strings.Contains(err.Error(), "policy.mode") {
		t.Errorf("got %v", err)
	}
}

func TestLoadRefusesAnOversizedFileByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big.yaml")
	if err := os.WriteFile(path, []byte(strings.Repeat("# padding\n", maxBytes/9)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "big.yaml: larger than the limit") {
		t.Errorf("got %v", err)
	}
}

func TestGlobsAgreeWithRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(alphabet string) string {
		letters := make([]byte, random.IntN(7))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(letters)
	}
	for range 3000 {
		pattern, text := word("ab/*?"), word("ab/")
		want := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$").MatchString(text)
		if got := (Globs{pattern}).Match(text); got != want {
			t.Fatalf("%q on %q: got %v", pattern, text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(firstFormat)
	for text := range badConfigs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if cfg, err := Parse([]byte(text)); err == nil && cfg.Providers() == nil {
			t.Error("a config was accepted but not compiled")
		}
	})
}
