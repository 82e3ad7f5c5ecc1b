package admission

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const operator = "system:serviceaccount:kube-system:cilium-operator"

func TestWhatAUserInCCMUsersWrites(t *testing.T) {
	strict := enforcing("scaleway", `{allow: {proxyProtocol: [none]}, forbidAnnotations: ["*"]}`)
	tell(t, map[string]story{
		"a controller's own writes pass": {strict, []step{
			{replace: settings{}},
			{user: controller, patch: settings{scwID: "fr-par-1/own"}},
			{user: controller, patch: settings{"service.beta.kubernetes.io/scw-loadbalancer-of-next-year": "1"}},
			{user: controller, patch: settings{"kube-vip.io/loadbalancerIPs": "203.0.113.1", fieldAddress: "203.0.113.1"}},
			{user: controller, patch: settings{"metallb.io/ip-allocated-from-pool": "own"}},
			{user: controller, patch: settings{scwID: gone}},
		}},
		"a tenant's settings are judged": {strict, []step{
			{unseen: settings{}},
			{user: operator, patch: settings{scwV2: "true"}, denied: "policy-forbidden-annotation policy-proxy-protocol"},
			{user: operator, patch: settings{"example.com/billing": "1"}, denied: "policy-forbidden-annotation"},
			{user: operator, patch: settings{scwID: "fr-par-1/theirs"}, shape: func(svc *corev1.Service) { svc.Spec.Ports[0].Port++ },
				denied: "policy-adoption policy-forbidden-annotation"},
		}},
		"and translated and kept": {"provider: scaleway\n" + addressPools, []step{
			{user: operator, replace: settings{ipPool: "a"}},
			{user: operator, patch: settings{fieldAddress: gone}, want: settings{fieldAddress: "192.0.2.0"}},
			{user: operator, patch: settings{proxy: "v2"}, want: settings{fieldAddress: "192.0.2.0", scwV2: "true"}},
		}},
		"a Service's creator cannot pass a tenant's ID off as a write-back": {strict, []step{
			{user: operator, replace: settings{}},
			{replace: settings{}},
			{user: operator, patch: settings{scwID: "fr-par-1/theirs"}, denied: "policy-adoption policy-forbidden-annotation"},
			{user: controller, patch: settings{scwID: "fr-par-1/own"}},
		}},
		"a pool's address is not an allocator's to give": {"provider: scaleway\npolicy: {rules: [{mode: enforce, allow: {ipPool: [a]}}]}\n" + addressPools, []step{
			{unseen: settings{}},
			{user: operator, patch: settings{fieldAddress: "198.51.100.1"}, denied: "disruptive-change policy-ip-pool", warned: "*"},
		}},
	})
}

func TestRightsMatterOnlyForAWriteBack(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, enforcing("scaleway", "{allow: {proxyProtocol: [none]}}")), user: "managed-ccm"}
	if MayBeControllers(c.cfg, c.request(newService(settings{scwID: "fr-par-1/own"}))) {
		t.Error("a create may be a controller's")
	}
	c.write(t, newService(nil))
	for want, services := range map[bool][]*corev1.Service{
		true: {edited(c.stored, settings{scwID: "fr-par-1/own"})},
		false: {
			edited(c.stored, settings{scwID: "fr-par-1/own", scwV2: "true"}),
			edited(c.stored, settings{proxy: "v2"}),
			edited(c.stored, settings{fieldAddress: "203.0.113.1"}),
		},
	} {
		for _, svc := range services {
			if got := MayBeControllers(c.cfg, c.request(svc)); got != want {
				t.Errorf("%v: got %t", vendorSettings(svc), got)
			}
		}
	}
}
