package admission

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	hzType     = "load-balancer.hetzner.cloud/type"
	hzLocation = "load-balancer.hetzner.cloud/location"
	hzZone     = "load-balancer.hetzner.cloud/network-zone"
	doSize     = "service.beta.kubernetes.io/do-loadbalancer-size-unit"
	doSlug     = "service.beta.kubernetes.io/do-loadbalancer-size-slug"
	mlbOldPool = "metallb.universe.tf/address-pool"
	size       = "example.com/size"

	badValue, missing, forbidden = "policy-annotation-value", "policy-required-annotation", "policy-forbidden-annotation"
)

// enforced is a config with one enforced rule. top has more fields, in flow style.
func enforced(top, rule string, args ...any) string {
	return "{" + top + ", policy: {rules: [{name: r, mode: enforce, " + fmt.Sprintf(rule, args...) + "}]}}"
}

func defaulting(name, key, value string) string {
	return enforced("provider: "+name, "defaults: {annotations: {%s: %q}}", key, value)
}

// pinned lets only lbshim set the size.
func pinned(top, value string) string {
	return enforced(top, "defaults: {annotations: {%s: %s}}, forbidAnnotations: [%[1]s], requireAnnotations: [%[1]s]", size, value)
}

func claiming(key, value string) settings {
	return settings{key: value, api.AnnotationApplied: fmt.Sprintf(
		`{"intents":{"annotations":{"wrote":{%q:%q},"defaults":{%[1]q:%[2]q}}},"version":1}`, key, value)}
}

func toLoadBalancer(svc *corev1.Service) { svc.Spec.Type = corev1.ServiceTypeLoadBalancer }

func TestAnnotationRulesWorkOnEveryKindOfProvider(t *testing.T) {
	stories := map[string]story{}
	for _, top := range []string{
		"provider: hetzner", "provider: k3s", "provider: auto", "provider: acme, customProviders: [{name: acme, proxies: true}]",
	} {
		small := settings{size: "small"}
		stories[top+": a default"] = story{defaulting("auto", "example.com/other", "x"), []step{
			{config: enforced(top, "defaults: {annotations: {%s: small}}", size), replace: settings{}, want: small},
			{replace: settings{}, want: small},
			{patch: settings{size: gone}, want: small, warned: "applied-restored"},
			{config: enforced(top, "defaults: {annotations: {%s: new}}", size), replace: settings{}, want: small},
			{patch: settings{size: "own"}, want: settings{size: "own"}},
			{replace: settings{}, want: small, warned: "default-restored"},
			{patch: settings{}, shape: fixture.ClusterIP},
			{patch: settings{}, shape: toLoadBalancer, want: settings{size: "new"}},
		}}
		stories[top+": a pinned one"] = story{pinned(top, "small"), []step{
			{replace: settings{size: "large"}, denied: forbidden},
			{replace: claiming(size, "large"), denied: forbidden},
			{replace: claiming(size, "small"), want: small},
			{patch: claiming(size, "large"), denied: forbidden},
			{config: pinned(top, "new"), patch: settings{"example.com/note": "x"}},
			{replace: settings{}, want: small},
		}}
		stories[top+": limits"] = story{enforced(top, "allow: {annotations: {%s: [s*]}}, requireAnnotations: [%[1]s]", size), []step{
			{replace: settings{}, denied: missing},
			{replace: settings{size: "large"}, denied: badValue},
			{replace: small, want: small},
			{patch: settings{size: gone}, denied: missing},
			{unseen: settings{size: "large"}},
			{patch: settings{"example.com/note": "x"}, warned: badValue},
			{patch: settings{size: "larger"}, denied: badValue},
		}}
	}
	tell(t, stories)
}

func TestAnnotationDefaults(t *testing.T) {
	restored := func(svc *corev1.Service) { svc.Labels = map[string]string{veleroRestoreLabel: "monday"} }
	tell(t, map[string]story{
		"none reaches a live Service": {defaulting("hetzner", hzType, "lb21"), []step{
			{unseen: settings{}},
			{patch: settings{size: "x"}, want: settings{size: "x"}},
		}},
		"another provider's is skipped": {defaulting("scaleway", hzType, "lb21"), []step{{replace: settings{}, want: settings{}}}},
		"a deprecated spelling is the user's choice": {defaulting("digitalocean", doSize, "2"), []step{
			{replace: settings{doSlug: "lb-small"}, want: settings{doSlug: "lb-small"}, warned: "deprecated-key"},
		}},
		"also later": {defaulting("metallb", mlbPool, "office"), []step{
			{replace: settings{}, want: settings{mlbPool: "office"}},
			{replace: settings{mlbOldPool: "office"}, want: settings{mlbOldPool: "office"}, warned: "default-skipped deprecated-key"},
			{replace: settings{}, want: settings{mlbPool: "office"}, warned: "default-restored"},
		}},
		"it never breaks an intent": {defaulting("scaleway", scwV2, "*"), []step{
			{replace: settings{proxy: "v1"}, want: settings{scwV1: "true"}, warned: "default-skipped"},
		}},
		"nor outranks a vendor key for one": {defaulting("scaleway", scwV2, "*"), []step{
			{replace: settings{scwV1: "*"}, want: settings{scwV1: "*"}, warned: "default-skipped"},
		}},
		"nor any other key of the user's": {defaulting("hetzner", hzLocation, "fsn1"), []step{
			{replace: settings{hzZone: "us-east"}, want: settings{hzZone: "us-east"}, warned: "default-skipped"},
		}},
		"it gives way to a later intent, and returns": {defaulting("scaleway", scwV2, "*"), []step{
			{replace: settings{}, want: settings{scwV2: "*"}, warned: "default-proxy-protocol"},
			{replace: settings{proxy: "v1"}, want: settings{scwV1: "true"}},
			{replace: settings{}, want: settings{scwV2: "*"}, warned: "*"},
		}},
		"but never at the cost of the live kind": {defaulting("digitalocean", doType, "REGIONAL"), []step{
			{replace: settings{}, want: settings{doType: "REGIONAL"}},
			{patch: settings{clientIP: "true", fieldTrafficPolicy: "Local"}, denied: "intent-unsupported"},
		}},
		"a restored Service keeps the value that it had": {defaulting("hetzner", hzType, "lb21"), []step{
			{replace: claiming(hzType, "lb11"), want: settings{hzType: "lb11"}},
			{replace: settings{}, want: settings{hzType: "lb11"}},
		}},
		"and its backend gets the same bytes": {defaulting("hetzner", hzProxy, "true"), []step{
			{replace: settings{}, shape: restored, want: settings{}, warned: "default-skipped"},
		}},
		"but it gets a harmless default": {defaulting("hetzner", hzType, "lb21"), []step{
			{replace: settings{}, shape: restored, want: settings{hzType: "lb21"}},
		}},
		"a record that was forged unseen brings no key": {pinned("provider: hetzner", "small"), []step{
			{unseen: settings{size: "own", api.AnnotationApplied: claiming(size, "large")[api.AnnotationApplied]}},
			{patch: settings{size: gone}, denied: missing},
		}},
	})
}

func TestAnnotationLimitsSeeWhatTheControllerSees(t *testing.T) {
	const assumed = "provider: hetzner, providerDefaults: {" + hzType + ": lb31}"
	tell(t, map[string]story{
		"a deprecated spelling": {enforced("provider: metallb", "allow: {annotations: {%s: [office]}}, requireAnnotations: [%[1]s]", mlbPool), []step{
			{replace: settings{mlbOldPool: "internet"}, denied: badValue, warned: "deprecated-key"},
			{replace: settings{mlbOldPool: "office", mlbPool: ""}, denied: badValue + " " + missing, warned: "*"},
			{replace: settings{mlbOldPool: "office"}, warned: "deprecated-key"},
		}},
		"one of a fixed value": {enforced("provider: metallb", "defaults: {annotations: {%s: office}}, forbidAnnotations: [%[1]s]", mlbPool), []step{
			{replace: settings{mlbOldPool: "internet"}, denied: forbidden, warned: "deprecated-key"},
			{config: enforced("provider: metallb", "forbidAnnotations: [%s]", mlbPool), replace: settings{mlbOldPool: "internet"}, warned: "deprecated-key"},
		}},
		"an older Service can take a fixed value": {"provider: hetzner", []step{
			{replace: settings{}},
			{config: pinned("provider: hetzner", "small"), patch: settings{size: "large"}, denied: forbidden},
			{patch: settings{size: "small"}, want: settings{size: "small"}},
		}},
		"a spelling that is too new": {enforced("provider: metallb, providerVersion: v0.14.8", "requireAnnotations: [%s]", mlbOldPool), []step{
			{replace: settings{mlbPool: "office"}, denied: missing, warned: "key-too-new"},
		}},
		"providerDefaults": {enforced(assumed, "allow: {annotations: {%s: [lb11]}}, requireAnnotations: [%[1]s]", hzType), []step{
			{replace: settings{}, denied: badValue},
			{replace: settings{hzType: "lb11"}},
		}},
		"what an intent writes": {enforced("provider: hetzner", `allow: {annotations: {%s: ["false"]}}`, hzProxy), []step{
			{replace: settings{proxy: "true"}, denied: badValue},
		}},
		"another provider's key is not required": {enforced("provider: scaleway", "requireAnnotations: [%s]", hzType), []step{
			{replace: settings{}},
		}},
	})
}

func TestAChangedDefaultMakesNoViolator(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, pinned("provider: hetzner", "small"))}
	c.write(t, newService(nil))
	changed := parseConfig(t, pinned("provider: hetzner", "large"))
	if got := Audit(changed, c.request(c.stored)); len(got) > 0 {
		t.Errorf("got %v", got)
	}
	own := edited(c.stored, settings{size: "own"})
	if got := Audit(changed, c.request(own)); !slices.ContainsFunc(got, func(v policy.Violation) bool { return v.Code == forbidden }) {
		t.Errorf("the user's own value gives %v", got)
	}
}
