package config

import (
	"strings"
	"testing"
	"time"
)

var vendorKeys = strings.NewReplacer("hz/", "load-balancer.hetzner.cloud/")

func TestABadPolicyNamesTheFieldAndTheCause(t *testing.T) {
	rule := func(fields string) string { return "rules: [{" + fields + "}]" }
	exception := func(fields string) string { return "rules: [{name: tenants}], exceptions: [{" + fields + "}]" }
	for text, want := range map[string]string{
		"gatewayControllerNamespaces: [Envoy]":        "gatewayControllerNamespaces[0]: Invalid value",
		"findings: {disruptive-chang: enforce}":       `did you mean "disruptive-change"?`,
		"findings: {type-change: deny}":               `findings[type-change]: Unsupported value: "deny"`,
		"findings: {pool-address-taken: warn}":        "protects traffic or addresses",
		"findings: {default-skipped: enforce}":        "cannot deny",
		"mode: ignore":                                `policy.mode: Unsupported value: "ignore"`,
		rule("findings: {intent-unsupported: audit}"): "rules[0].findings[intent-unsupported]",

		rule("serviceSelector: {matchLabels: {'a b': c}}"): "rules[0].serviceSelector",
		rule(`message: "a\e[2J"`):                          "message: Invalid value",
		rule("message: " + strings.Repeat("a", 501)):       "message: Too long",

		rule("requireAnnotations: ['a b']"):                                    "requireAnnotations[0]: Invalid value",
		rule("allow: {annotations: {'hz/*': [a]}}"):                            "give the whole key",
		rule("defaults: {annotations: {lbshim.io/l4-mode: 'true'}}"):           "lbshim's own keys",
		rule("defaults: {annotations: {spec.loadBalancerIP: 192.0.2.1}}"):      "not an annotation",
		rule("defaults: {annotations: {hz/uses-proxyprotocol: 'yes'}}"):        `use "true" or "false"`,
		rule("defaults: {annotations: {hz/name: edge}}"):                       "names one load balancer",
		rule("defaults: {annotations: {a: 3}}"):                                "policy.rules[0].defaults.annotations[a] must be text, not a number: quote it",
		rule("allow: {annotations: {a: [true]}}"):                              "policy.rules[0].allow.annotations[a][0] must be text, not a boolean: quote it",
		rule("defaults: {annotations: {a: b}}, allow: {annotations: {a: []}}"): "not in this rule's allow.annotations",
		rule("allow: {annotations: {a: null}}"):                                "allow.annotations[a]: Required value",
		rule("defaults: {annotations: {a: null}}, requireAnnotations: [a]"):    "an empty value",

		rule("defaults: {annotations: {metallb.io/address-pool: a, metallb.universe.tf/address-pool: b}}"): "the same setting",

		exception(""):                  "services: Required",
		exception("services: [a]"):     "can never match a namespace/name",
		exception("rules: []"):         "rules: Required",
		exception("rules: [tenant]"):   `did you mean "tenants"?`,
		exception("reason: ' '"):       "reason: Required",
		exception("until: null"):       "until: Required",
		exception("until: 2027-02-30"): `until: Invalid value: "2027-02-30": give a date`,
	} {
		if _, err := Parse([]byte("policy: {" + vendorKeys.Replace(text) + "}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnExceptionEndsAfterItsDayOrAtItsTime(t *testing.T) {
	const day = 24 * time.Hour
	end := time.Date(2001, time.March, 2, 0, 0, 0, 0, time.UTC)
	for _, until := range []string{"2001-03-01", `"2001-03-01"`, "2001-03-02T00:00:00Z", "2001-03-02T02:00:00+02:00"} {
		policy := mustParse(t, "policy:\n  rules: [{name: a}]\n  exceptions:\n  - services: [a/b]\n    rules: [a]\n    reason: c\n    until: "+until).Policy
		if e := &policy.Exceptions[0]; !e.End().Equal(end) || e.Holds(end) || !e.Holds(end.Add(-time.Second)) || e.Holds(time.Time{}) {
			t.Errorf("%s ends at %v", until, e.End())
		}
		for before, want := range map[time.Duration]bool{8 * day: false, day: true, 0: false} {
			if got := policy.Exceptions[0].EndsWithin(end.Add(-before), 7*day); got != want {
				t.Errorf("%v before %s, ending is %v", before, until, got)
			}
		}
	}
}

func TestAMisspeltKeyInARuleLoadsWithAWarning(t *testing.T) {
	got := mustParse(t, vendorKeys.Replace("policy: {rules: [{requireAnnotations: [example.com/a, hz/type, hz/locaton]}]}")).Warnings()
	if len(got) != 1 || !strings.Contains(got[0], "requireAnnotations[2]") || !strings.HasSuffix(got[0], "/location?") {
		t.Errorf("got %q", got)
	}
}
