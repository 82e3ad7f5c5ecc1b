package admission

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOneManifestOnEveryPassThroughProvider(t *testing.T) {
	stories := map[string]story{}
	for name, addressKey := range map[string]string{
		"azure": "service.beta.kubernetes.io/azure-load-balancer-ipv4", "gke": fieldAddress,
		"cilium": "lbipam.cilium.io/ips", "kube-vip": "kube-vip.io/loadbalancerIPs",
	} {
		stories[name+" passes an allow"] = story{enforcing(name, "{allow: {proxyProtocol: [none], l4Mode: [true]}}"), []step{
			{replace: settings{}, shape: func(svc *corev1.Service) { svc.Spec.Selector = map[string]string{"app": "web"} }},
			{patch: settings{proxy: "true"}, denied: "intent-unsupported"},
			{patch: settings{proxy: "false", l4: "true", clientIP: "true"}, want: settings{fieldTrafficPolicy: "Local"}},
			{patch: settings{clientIP: gone}, want: settings{}, warned: "*"},
		}}
		stories[name+" keeps a pool's address"] = story{"provider: " + name + "\n" + addressPools, []step{
			{replace: settings{ipPool: "a"}, want: settings{addressKey: "192.0.2.0"}},
			{replace: settings{}, want: settings{addressKey: "192.0.2.0"}, warned: "*"},
		}}
	}
	tell(t, stories)
}

func TestAzureKeepsBothAddressesOfAPool(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, "provider: azure\npools: [{name: a, addresses: [192.0.2.1/32, '2001:db8::1/128']}]")}
	svc := newService(settings{ipPool: "a"})
	svc.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	mutation := Mutate(c.cfg, c.request(svc))
	mutation, err := mutation.Assign(mutation.Pool.Range().Firsts()...)
	if err != nil {
		t.Fatal(err)
	}
	if found := Validate(c.cfg, c.request(mutation.Service)).Findings(); len(found) > 0 {
		t.Errorf("got %v", found)
	}
	c.store(mutation.Service)
	c.write(t, edited(c.stored, settings{ipPool: gone}))
	if kept := vendorSettings(c.stored); len(kept) != 2 {
		t.Errorf("without the intent, %v is left", kept)
	}
}

func TestWhatGooglesControllersWritePasses(t *testing.T) {
	tell(t, map[string]story{"under a rule that forbids all": {enforcing("gke", `{forbidAnnotations: ["*"]}`), []step{
		{unseen: settings{"cloud.google.com/l4-rbs": "enabled"}},
		{user: controller, patch: settings{
			"service.kubernetes.io/tcp-forwarding-rule-ipv6": "a", "cloud.google.com/neg-status": "{}", "networking.gke.io/target-pool": "a",
			"cloud.google.com/l4-rbs": gone,
		}},
		{user: operator, patch: settings{"networking.gke.io/load-balancer-type": "External"}, denied: "policy-forbidden-annotation"},
	}}})
}

func TestAFragmentOnKubeVIPIsBlamedForItsAddressAndNotForLackingASelector(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, "provider: kube-vip")}
	const key = "kube-vip.io/loadbalancerIPs"
	found := ReviewFragment(c.cfg, c.request(newService(settings{fieldTrafficPolicy: "Local", key: "192.0.2.999"}))).Findings()
	if len(found) != 1 || found[0].Field != key {
		t.Errorf("got %v", found)
	}
}
