package admission

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/provider"
)

// onceLeftAlone calls check with Services that have each key of the providers that the first release left alone,
// at good and bad values, with and without the vendor's classes.
func onceLeftAlone(t *testing.T, rest string, check func(t *testing.T, c *cluster, svc *corev1.Service)) {
	for _, d := range config.Default().Providers().Describe() {
		if !slices.Contains([]provider.Name{provider.AWS, provider.Azure, "gke", provider.Cilium, provider.KubeVIP}, d.Name) {
			continue
		}
		t.Run(string(d.Name), func(t *testing.T) {
			cfg := parseConfig(t, "provider: "+string(d.Name)+"\n"+rest)
			p, _ := cfg.Providers().Get(d.Name)
			all := []settings{{}, {fieldTrafficPolicy: "Local"}, {fieldAddress: "203.0.113.1"}}
			for key, values := range p.Samples() {
				for _, value := range append(values, "?") {
					all = append(all, settings{key: value})
				}
			}
			for _, class := range append(slices.Clone(d.Classes), "") {
				for _, keys := range all {
					svc := newService(keys)
					if class != "" {
						svc.Spec.LoadBalancerClass = &class
					}
					check(t, &cluster{cfg: cfg}, svc)
				}
			}
		})
	}
}

func TestAnUpgradeChangesNoLiveService(t *testing.T) {
	const eager = "ipMode: {when: [Always]}\n" + addressPools +
		"\npolicy: {rules: [{defaults: {proxyProtocol: true, preserveClientIP: true, l4Mode: false, ipPool: a}}]}"
	onceLeftAlone(t, eager, func(t *testing.T, c *cluster, svc *corev1.Service) {
		// The intent dates from before lbshim was installed.
		c.store(edited(svc, settings{clientIP: "true"}))
		live := c.stored
		live.Status.LoadBalancer.Ingress[0].IPMode = new(corev1.LoadBalancerIPModeVIP)
		decision := ipmode.Decide(c.cfg, live, c.request(live).Selection, ipmode.Sync{Outcome: ipmode.SyncSucceeded})
		if !ipmode.Plan(decision, live).Empty() {
			t.Errorf("%v: the status changes, by %+v", svc.Annotations, decision)
		}
		edit := edited(live, settings{"example.com/note": "x"})
		edit.Spec.Ports = append(slices.Clone(edit.Spec.Ports), corev1.ServicePort{Name: "more", Port: 9000})
		if verdict := c.write(t, edit); verdict.Denied() || !sameSettings(edit, c.stored) {
			t.Errorf("%v: an unrelated edit gives %v and %v", svc.Annotations, verdict.Denials, Changes(edit, c.stored))
		}
	})
}

func TestAnUpgradeDeniesNothingInTheDefaultMode(t *testing.T) {
	onceLeftAlone(t, "", func(t *testing.T, c *cluster, svc *corev1.Service) {
		plain := svc.DeepCopy()
		plain.Annotations = nil
		for _, write := range []*corev1.Service{svc, plain, svc} {
			if verdict := c.write(t, write); verdict.Denied() || !sameSettings(write, c.stored) {
				t.Errorf("%v: got %v and %v", svc.Annotations, verdict.Denials, Changes(write, c.stored))
			}
		}
	})
}

func TestACustomProviderKeepsTheNameGKE(t *testing.T) {
	const declared = "provider: gke\ncustomProviders: [{name: gke, proxies: true, proxyProtocol: [{annotation: example.com/proxy, values: [x]}]}]"
	tell(t, map[string]story{"and wins": {declared, []step{{replace: settings{proxy: "true"}, want: settings{"example.com/proxy": "x"}}}}})
}

func TestAProviderThatIsLeftAloneTakesAnIntentThatHolds(t *testing.T) {
	tell(t, map[string]story{
		"passing packets through": {"provider: exoscale", []step{
			{replace: settings{clientIP: "true"}, denied: "intent-unsupported"},
			{replace: settings{proxy: "false", l4: "true", clientIP: "true", fieldTrafficPolicy: "Local"}, want: settings{fieldTrafficPolicy: "Local"}},
		}},
		"not where the Service does not show it": {"provider: avi", []step{{replace: settings{proxy: "false"}, denied: "intent-unsupported"}}},
	})
}
