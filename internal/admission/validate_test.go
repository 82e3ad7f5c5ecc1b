package admission

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
)

func enforcing(name, rule string) string {
	return "provider: " + name + "\npolicy: {mode: enforce, rules: [" + rule + "]}\n" + addressPools
}

func TestModes(t *testing.T) {
	badValue, forbidden := settings{hzProxy: "yes"}, settings{hzProxy: "true"}
	const noProxy = "allow: {proxyProtocol: [none]}"
	for name, tc := range map[string]struct {
		policy string
		with   settings
		want   string
	}{
		"a vendor error warns by default":         {"{}", badValue, "warned"},
		"enforce denies it":                       {"{mode: enforce}", badValue, "denied"},
		"audit keeps it from the user":            {"{mode: audit}", badValue, "silent"},
		"the strictest matching rule decides":     {"{rules: [{mode: audit}, {mode: enforce}]}", badValue, "denied"},
		"a rule's mode replaces the policy's":     {"{mode: enforce, rules: [{mode: audit}]}", badValue, "silent"},
		"another namespace's rule does not count": {"{rules: [{mode: enforce, namespaces: [blog]}]}", badValue, "warned"},
		"the exempt are only warned":              {"{mode: enforce, exempt: {namespaces: [sh*]}}", badValue, "warned"},
		"a warning never denies":                  {"{mode: enforce}", settings{"lbshim.io/l4mode": "true"}, "warned"},
		"a violation follows its own rule's mode": {"{rules: [{mode: enforce}, {mode: audit, " + noProxy + "}]}", forbidden, "silent"},
		"an enforced violation denies":            {"{rules: [{mode: enforce, " + noProxy + "}]}", forbidden, "denied"},
		"what a controller creates is judged":     {"{ccmUsers: [al*], rules: [{mode: enforce, " + noProxy + "}]}", forbidden, "denied"},
	} {
		c := &cluster{cfg: parseConfig(t, "provider: hetzner\npolicy: "+tc.policy), user: "alice"}
		verdict := c.write(t, newService(tc.with))
		got := map[[2]bool]string{{true, false}: "denied", {false, true}: "warned", {}: "silent"}[[2]bool{verdict.Denied(), len(verdict.Warnings) > 0}]
		if got != tc.want || len(verdict.Findings()) == 0 {
			t.Errorf("%s: got %+v, want it %s", name, verdict, tc.want)
		}
	}
}

func TestAnUpdateAnswersOnlyForWhatItAddsOrChanges(t *testing.T) {
	long := strings.Repeat("x", 200)
	tell(t, map[string]story{
		"ports of a rule": {enforcing("scaleway", "{allow: {proxyProtocol: [none]}}"), []step{
			{unseen: settings{scwV2: "80,8080"}},
			{patch: settings{"note": "x"}, warned: "policy-proxy-protocol"},
			{patch: settings{scwV2: "80"}, warned: "policy-proxy-protocol"},
			{patch: settings{scwV2: "80,8080"}, denied: "policy-proxy-protocol"},
			{patch: settings{scwV2: gone, scwV1: "80"}, denied: "policy-proxy-protocol"},
		}},
		"the end of a long forbidden value": {enforcing("hetzner", "{forbidAnnotations: [note]}"), []step{
			{unseen: settings{"note": long}},
			{patch: settings{"other": "x"}, warned: "policy-forbidden-annotation"},
			{patch: settings{"note": long + "y"}, denied: "policy-forbidden-annotation"},
		}},
		"the ID that the controller wrote back": {enforcing("scaleway", "{allow: {l4Mode: [true]}}"), []step{
			{replace: settings{}},
			{user: controller, patch: settings{scwID: "fr-par-1/own"}},
			{patch: settings{"note": "x"}},
			{patch: settings{scwID: "fr-par-1/theirs", api.AnnotationAllowDisruption: "x"}, denied: "policy-adoption", warned: "*"},
		}},
		"a change of type inherits nothing": {enforcing("hetzner", "{allow: {proxyProtocol: [none]}}"), []step{
			{replace: settings{hzProxy: "true"}, shape: asClusterIP},
			{patch: settings{}, shape: asLoadBalancer, denied: "policy-proxy-protocol"},
		}},
		"removing a finalizer": {enforcing("hetzner", "{allow: {proxyProtocol: [none]}}"), []step{
			{unseen: settings{hzProxy: "true", proxy: "yes"}, shape: func(svc *corev1.Service) { svc.Finalizers = []string{"example.com/hold"} }},
			{patch: settings{}, shape: func(svc *corev1.Service) { svc.Finalizers = nil }},
		}},
	})
}

func TestAnOldVendorErrorDeniesOnlyWhenItChanges(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, enforcing("vcd", ""))}
	broken := newService(settings{"service.beta.kubernetes.io/vcloud-avi-ssl-ports": "x"})
	broken.Spec.Ports[1].Protocol = corev1.ProtocolUDP
	c.store(broken)
	reordered := c.stored.DeepCopy()
	slices.Reverse(reordered.Spec.Ports)
	if verdict := c.write(t, reordered); verdict.Denied() || len(verdict.Warnings) < 2 {
		t.Errorf("reordering ports: %+v", verdict)
	}
	if verdict := c.write(t, edited(c.stored, settings{"service.beta.kubernetes.io/vcloud-avi-ssl-ports": "y"})); len(verdict.Denials) != 1 {
		t.Errorf("another bad value: %+v", verdict)
	}
}

func TestAllowDisruptionCountsOnce(t *testing.T) {
	disruptive := string(provider.CodeDisruptive)
	tell(t, map[string]story{"moving between pools": {enforcing("metallb", ""), []step{
		{replace: settings{ipPool: "one"}},
		{patch: settings{ipPool: "two"}, denied: disruptive},
		{patch: settings{ipPool: "two", api.AnnotationAllowDisruption: "move"}, warned: disruptive, want: settings{mlbPool: "two"}},
		{patch: settings{ipPool: "three"}, denied: disruptive},
		{patch: settings{ipPool: "three", api.AnnotationAllowDisruption: "again"}, warned: disruptive},
	}}})
}

func TestAnAcceptedDisruptionDoesNotAskToBeAccepted(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, enforcing("metallb", ""))}
	c.write(t, newService(settings{ipPool: "one"}))
	got := c.write(t, edited(c.stored, settings{ipPool: "two", api.AnnotationAllowDisruption: "move"})).Warnings
	if len(got) != 1 || strings.Count(got[0].Message, "accept") != 1 || !strings.Contains(got[0].Message, "releases the IP") {
		t.Errorf("got %v", got)
	}
}

// The first release documents that any text accepts, so "false" has to.
func TestAnAcceptanceThatReadsAsARefusalSaysSo(t *testing.T) {
	for value, want := range map[string]bool{"false": true, "No": true, "true": false, "move": false} {
		c := &cluster{cfg: parseConfig(t, enforcing("metallb", ""))}
		c.write(t, newService(settings{ipPool: "one"}))
		got := c.write(t, edited(c.stored, settings{ipPool: "two", api.AnnotationAllowDisruption: value}))
		if got.Denied() || len(got.Warnings) != 1 || strings.Contains(got.Warnings[0].Message, "any text accepts") != want {
			t.Errorf("%s: got %+v", value, got)
		}
	}
}

func TestForbiddenKeysAreOpenToLbshimAlone(t *testing.T) {
	rule := enforcing("hetzner", `{defaults: {l4Mode: true}, forbidAnnotations: ["load-balancer.hetzner.cloud/*", lbshim.io/applied]}`)
	forged := `{"intents":{"l4-mode":{"default":"false","value":"false","wrote":{"` + hzProtocol + `":"http"}}},"version":1}`
	tell(t, map[string]story{"through create and update": {rule, []step{
		{replace: settings{hzProtocol: "http", api.AnnotationApplied: forged}, denied: "policy-forbidden-annotation"},
		{replace: settings{proxy: "true"}, want: settings{hzProxy: "true", hzProtocol: "tcp"}},
		{patch: settings{proxy: "false"}, want: settings{hzProxy: "false", hzProtocol: "tcp"}},
		{patch: settings{hzProtocol: "http", api.AnnotationApplied: forged}, denied: "policy-forbidden-annotation"},
	}}})
}

func TestValidateWithoutMutation(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, "provider: scaleway\npolicy: {mode: audit}\n"+addressPools)}
	if got := Validate(c.cfg, c.request(newService(settings{proxy: "v2"}))); codes(got.Denials) != "intent-untranslated" {
		t.Errorf("an untranslated intent: %+v", got)
	}
	unserved := Mutate(c.cfg, c.request(newService(settings{ipPool: "a"}))).Service
	if got := Validate(c.cfg, c.request(unserved)); codes(got.Denials) != "pool-exhausted" || got.Unserved.Name != "a" {
		t.Errorf("a pool that gave no address: %+v", got)
	}
}

func TestReviewJudgesAPendingPoolByItsName(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, enforcing("vcd", "{defaults: {ipPool: a}, allow: {ipPool: [a]}}"))}
	mutation, verdict := Review(c.cfg, c.request(newService(nil)))
	if verdict.Denied() || !strings.Contains(codes(verdict.Silent), "pool-address-pending") || mutation.Service.Spec.LoadBalancerIP != "" {
		t.Errorf("the default pool: %+v", verdict)
	}
	if _, verdict := Review(c.cfg, c.request(newService(settings{ipPool: "b"}))); codes(verdict.Denials) != "policy-ip-pool" {
		t.Errorf("another pool: %+v", verdict)
	}
}
