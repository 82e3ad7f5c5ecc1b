package provider

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// A manifest that stands for a live Service has one empty entry in its status.
func TestAnEditIsJudgedWithoutAnAddressInTheStatus(t *testing.T) {
	named := func(name string) Fixture { return Fixture{Keys: Keys{"pip-name": name}} }
	namedV6 := func(name string, policy corev1.IPFamilyPolicy) Fixture {
		return Fixture{Keys: Keys{"pip-name-ipv6": name}, Tweak: withFamilies(policy)}
	}
	const single, dual = corev1.IPFamilyPolicySingleStack, corev1.IPFamilyPolicyRequireDualStack
	const mayMove = "warning risky-change spec.loadBalancerIP"
	pinned := Fixture{IP: liveIP}
	for _, tc := range []struct {
		provider Name
		old, svc Fixture
		want     string
	}{
		{AWS, awsOld(nil), awsOld(Keys{"type": "nlb"}), "error change-fails type"},
		{AWS, awsOld(Keys{"type": "nlb"}), awsOld(nil), "error change-fails type"},
		{Azure, named("a"), named("b"), "error disruptive-change pip-name"},
		{Azure, named("a"), named("a"), ""},
		{Azure, named("a"), Fixture{}, "warning risky-change pip-name"},
		{Azure, named("a"), pinned, mayMove},
		{Azure, namedV6("a", dual), namedV6("b", dual), "error disruptive-change pip-name-ipv6"},
		{Azure, namedV6("a", single), namedV6("b", single), ""},
		{GKE, Fixture{Keys: Keys{gkeAddressNames: "a"}}, pinned, mayMove},
		{Cilium, Fixture{}, pinned, mayMove},
		{Cilium, Fixture{}, Fixture{}, ""},
		{KubeVIP, Fixture{}, pinned, mayMove},
		{KubeVIP, Fixture{IP: "0.0.0.0", Status: "0.0.0.0"}, pinned, mayMove},
		{KubeVIP, Fixture{}, Fixture{}, ""},
	} {
		p := providerAt(t, tc.provider, "", nil)
		old := tc.old.Service(p)
		if tc.old.Status == "" {
			old.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{}}
		}
		if got := summarise(p, p.CheckChange(old, tc.svc.Service(p)), false); got != tc.want {
			t.Errorf("%s, %v to %v: got %q, want %q", tc.provider, tc.old, tc.svc, got, tc.want)
		}
	}
}
