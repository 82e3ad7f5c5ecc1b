package admission

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// today is the time of every story.
var today = time.Date(2027, time.March, 1, 23, 59, 59, 0, time.UTC)

func labelled(key, value string) func(*corev1.Service) {
	return func(svc *corev1.Service) { metav1.SetMetaDataLabel(&svc.ObjectMeta, key, value) }
}

func forGateway(namespace string) func(*corev1.Service) {
	return labelled(policy.GatewayNamespaceLabel, namespace)
}

func TestALabelBringsARule(t *testing.T) {
	const teams = `{name: teams, namespaces: [team-*], mode: enforce, defaults: {annotations: {` + hzType + `: lb11}},
		allow: {annotations: {` + size + `: [small]}}}`
	withPolicy := func(fields string) string { return "{provider: hetzner, policy: {" + fields + "}}" }
	large, edge := settings{size: "large"}, labelled("tier", "edge")
	tell(t, map[string]story{
		"by serviceSelector": {enforced("provider: hetzner", "serviceSelector: {matchLabels: {tier: edge}}, forbidAnnotations: [%s]", size), []step{
			{replace: large},
			{patch: settings{}, shape: edge, denied: forbidden},
			{patch: settings{}, shape: edge, user: controller},
			{patch: settings{hzType: "lb11"}, warned: forbidden},
			{patch: settings{}, shape: labelled("tier", "inner")},
		}},
		"of a Gateway's namespace, without its defaults": {withPolicy("exempt: {namespaces: [shop]}, rules: [" + teams + "]"), []step{
			{replace: large, shape: forGateway("team-a"), denied: badValue},
			{replace: settings{}, shape: forGateway("team-a"), want: settings{}},
			{replace: large},
			{patch: settings{}, shape: forGateway("team-a"), denied: badValue},
		}},
		"with them from a controller's namespace": {withPolicy("gatewayControllerNamespaces: [shop], rules: [" + teams + "]"), []step{
			{replace: settings{}, shape: forGateway("team-a"), want: settings{hzType: "lb11"}},
		}},
		"but no exemption or exception": {withPolicy(`exempt: {namespaces: [free]}, gatewayControllerNamespaces: [shop],
			exceptions: [{services: ["team-a/*"], rules: [all], until: 2030-01-01, reason: moving}],
			rules: [{name: all, mode: enforce, forbidAnnotations: [` + size + `]}]`), []step{
			{replace: large, shape: forGateway("free"), denied: forbidden},
			{replace: large, shape: forGateway("team-a"), denied: forbidden},
		}},
		"and no softer mode": {withPolicy(`mode: enforce, gatewayControllerNamespaces: [shop], rules: [
			{namespaces: [trial], mode: audit, findings: {invalid-value: ignore}},
			{serviceSelector: {matchLabels: {tier: edge}}, mode: audit, findings: {invalid-value: ignore}}]`), []step{
			{replace: settings{hzProxy: "yes"}, shape: forGateway("trial"), denied: "invalid-value"},
			{replace: settings{hzProxy: "yes"}, shape: edge, denied: "invalid-value"},
		}},
		"though a stricter one": {withPolicy("rules: [" + teams + "]"), []step{
			{replace: settings{hzProxy: "yes"}, shape: forGateway("team-a"), denied: "invalid-value"},
		}},
	})
}

func TestAnExceptionLiftsOneRulesLimitsUntilItEnds(t *testing.T) {
	until := func(end string) string {
		return `{provider: hetzner, policy: {mode: enforce,
			exceptions: [{services: [shop/w*], rules: [sized], until: ` + end + `, reason: moving}],
			rules: [{name: sized, defaults: {annotations: {` + hzType + `: lb11}}, allow: {annotations: {` + size + `: [small]}}},
			        {name: plain, allow: {proxyProtocol: [none]}}]}}`
	}
	large := settings{size: "large"}
	tell(t, map[string]story{"": {until("2027-03-01"), []step{
		{replace: large, shape: func(svc *corev1.Service) { svc.Name = "api" }, denied: badValue},
		{replace: large, want: settings{size: "large", hzType: "lb11"}},
		{patch: settings{hzProxy: "true"}, denied: "policy-proxy-protocol"},
		{config: until("2027-03-01T23:59:59Z"), patch: settings{"example.com/note": "x"}, warned: badValue},
		{patch: settings{size: "larger"}, denied: badValue},
	}}})
}

func TestFindingsHaveTheirOwnModes(t *testing.T) {
	modes := func(fields string) string { return "{provider: metallb, policy: {" + fields + "}}" }
	old, accept := settings{mlbOldPool: "a"}, settings{api.AnnotationAllowDisruption: "1"}
	tell(t, map[string]story{
		"a disruption is denied even to the exempt": {modes("exempt: {namespaces: [shop]}, findings: {disruptive-change: enforce}"), []step{
			{replace: settings{mlbPool: "a"}},
			{patch: settings{mlbPool: "b"}, denied: "disruptive-change"},
			{patch: settings{mlbPool: "b", api.AnnotationAllowDisruption: "1"}, warned: "disruptive-change"},
		}},
		"an enforced warning denies only when it is new": {modes("findings: {deprecated-key: enforce, intent-unknown-key: enforce}"), []step{
			{replace: old, denied: "deprecated-key"},
			{unseen: settings{mlbOldPool: "a", "lbshim.io/pool": "a"}},
			{patch: settings{size: "x"}, warned: "deprecated-key intent-unknown-key"},
		}},
		"a rule's findings win over the policy's": {modes("findings: {deprecated-key: enforce}, rules: [{}, {findings: {deprecated-key: ignore}}]"), []step{
			{replace: old},
		}},
		"a violation follows them": {modes("findings: {" + forbidden + ": enforce}, rules: [{mode: audit, forbidAnnotations: [" + size + "]}]"), []step{
			{replace: settings{size: "x"}, denied: forbidden},
		}},
		"a notice can be silenced": {modes("findings: {default-skipped: ignore}, rules: [{defaults: {proxyProtocol: v2}}]"), []step{
			{replace: settings{}},
		}},
		"a change of type warns, even under enforce": {modes("mode: enforce"), []step{
			{replace: settings{}},
			{patch: settings{}, shape: fixture.ClusterIP, warned: "type-change"},
		}},
		"a rule can forbid accepting it": {modes("findings: {type-change: enforce}, " +
			"rules: [{mode: enforce, forbidAnnotations: [lbshim.io/allow-disruption], requireAnnotations: [a]}]"), []step{
			{unseen: settings{}},
			{patch: accept, shape: fixture.ClusterIP, denied: forbidden, warned: "type-change"},
		}},
		"it can be enforced by name": {modes("findings: {type-change: enforce}"), []step{
			{replace: accept},
			{patch: settings{}, shape: fixture.ClusterIP, denied: "type-change"},
			{patch: settings{api.AnnotationAllowDisruption: "2"}, shape: fixture.ClusterIP, warned: "type-change"},
		}},
	})
}

func TestADisruptionAdvisesOnlyWhatThePolicyAllows(t *testing.T) {
	const forbids = "rules: [{name: a, forbidAnnotations: [lbshim.io/allow-*]}]"
	const accept = ", or accept that with lbshim.io/allow-disruption"
	for policy, want := range map[string]string{
		"":      accept,
		forbids: ", as the policy forbids accepting that",
		forbids + ", exceptions: [{services: [shop/web], rules: [a], until: 2999-01-01, reason: b}]": accept,
	} {
		live := newService(settings{mlbPool: "a"})
		for keep, edit := range map[string]*corev1.Service{
			"keep the type": fixture.With(live, fixture.ClusterIP), "keep the old value": edited(live, settings{mlbPool: "b"}),
		} {
			c := &cluster{cfg: parseConfig(t, "{provider: metallb, policy: {"+policy+"}}")}
			c.store(live)
			if got := c.write(t, edit).Warnings; len(got) != 1 || !strings.HasSuffix(got[0].Message, keep+want) {
				t.Errorf("%s: got %v", policy, got)
			}
		}
	}
}

func TestAChangeOfTypeMattersOnlyToALiveLoadBalancer(t *testing.T) {
	cfg, pending := parseConfig(t, "policy: {findings: {type-change: enforce}}"), fixture.New()
	live := fixture.With(pending, fixture.At(corev1.LoadBalancerIPModeVIP, "192.0.2.1"))
	deleted := fixture.With(live, func(svc *corev1.Service) { svc.DeletionTimestamp = new(metav1.NewTime(today)) })
	for old, want := range map[*corev1.Service]string{pending: "", live: "type-change", deleted: ""} {
		if _, got := Review(cfg, Request{Service: fixture.With(old, fixture.ClusterIP), Old: old}); codes(got.Findings()) != want {
			t.Errorf("got %v, want %q", got.Findings(), want)
		}
	}
}

func TestAStoredServiceIsJudgedAsANewOne(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, `{provider: metallb, policy: {findings: {foreign-key: ignore}, rules: [
		{name: a, message: "Ask us;\n  we help.", requireAnnotations: [a], findings: {deprecated-key: enforce}},
		{name: b, requireAnnotations: [b], findings: {policy-required-annotation: ignore}}]}}`)}
	req := c.request(newService(settings{mlbOldPool: "a", hzType: "lb11"}))
	_, verdict := Review(c.cfg, req)
	stored := StoredFindings(c.cfg, req)
	if !slices.Equal(stored, verdict.Findings()) || codes(stored) != "deprecated-key "+missing || len(Audit(c.cfg, req)) != 1 {
		t.Errorf("stored %v, new %v", stored, verdict.Findings())
	}
	for _, f := range stored {
		if f.Severity != finding.Error || !strings.HasSuffix(f.Message, " (Ask us; we help.)") {
			t.Errorf("%s is a %s", f, f.Severity)
		}
	}
}

func TestAnUnreadableProvidersDenialNamesTheEdit(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, enforced("provider: k3s", "allow: {l4Mode: [true]}"))}
	c.store(newService(nil))
	for field, svc := range map[string]*corev1.Service{
		size:               newService(settings{size: "x"}),
		fieldTrafficPolicy: newService(settings{fieldTrafficPolicy: "Local"}),
		fieldPorts:         fixture.With(newService(nil), func(svc *corev1.Service) { svc.Spec.Ports[0].Port++ }),
	} {
		if got := c.write(t, svc).Denials; len(got) != 1 || got[0].Field != field {
			t.Errorf("%s: got %v", field, got)
		}
	}
}
