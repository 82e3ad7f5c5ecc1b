package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/cli/manifest"
)

func TestQuotasAndReservationsAreJudgedAcrossTheFiles(t *testing.T) {
	const settings = `{provider: metallb, policy: {rules: [{mode: enforce, quota: {private: 2}}]},
		pools: [{name: private, addresses: [192.0.2.0/28, "2001:db8::/64"], reserved: {a/web: 192.0.2.1}}]}`
	const pooled, dualStack = "lbshim.io/ip-pool: private", "  ipFamilyPolicy: RequireDualStack\n"
	cases := []struct{ manifest, denial string }{
		{service("a", "web", ""), ""},
		{service("a", "web", ""), ""},
		{service("a", "dual", pooled) + dualStack, "policy-quota"},
		{service("a", "named", "metallb.io/loadBalancerIPs: 192.0.2.2"), ""},
		{service("a", "third", pooled), "policy-quota"},
		{service("a", "outside", "metallb.io/loadBalancerIPs: 198.51.100.1"), ""},
		{service("b", "web", "metallb.io/loadBalancerIPs: 192.0.2.1"), "pool-address-reserved"},
		{service("b", "dual", pooled) + dualStack, ""},
	}
	var files []string
	for _, tc := range cases {
		files = append(files, tc.manifest)
	}
	for i, svc := range run(t, settings, Options{}, files...).Services {
		if want := cases[i].denial; svc.Denied != (want != "") || !strings.Contains(fmt.Sprint(svc.Findings), want) {
			t.Errorf("%s/%s: got %v, want the denial %q", svc.Namespace, svc.Name, svc.Findings, want)
		}
	}
}

func TestWhatTheBaseHasCountsAndIsKept(t *testing.T) {
	const settings = `{provider: metallb, policy: {rules: [{mode: enforce, quota: {private: 1}}]},
		pools: [{name: private, addresses: [192.0.2.0/28], reserved: {b/web: 192.0.2.1}}]}`
	const pooled = "lbshim.io/ip-pool: private"
	// With the same selector, the added Service would pass for the old one renamed.
	old, added := service("a", "old", pooled), strings.Replace(service("a", "added", pooled), "app: web", "app: api", 1)
	export := service("a", "old", pooled+`, metallb.io/loadBalancerIPs: 192.0.2.1, lbshim.io/applied:
    '{"intents":{"ip-pool":{"value":"private","wrote":{"metallb.io/loadBalancerIPs":"192.0.2.1"}}},"version":1}'`) +
		"status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}\n"
	for name, tc := range map[string]struct{ base, input string }{
		"a manifest": {old, added + old}, "an export": {export, added + old}, "the rest of an export": {export, added},
	} {
		base := &Base{files: []*manifest.File{manifest.Parse("base", []byte(tc.base))}}
		for _, svc := range run(t, settings, Options{Base: base}, tc.input).Services {
			if svc.Denied != (svc.Name == "added") {
				t.Errorf("against %s, %s has %v", name, svc.Name, svc.Findings)
			}
		}
	}
}
