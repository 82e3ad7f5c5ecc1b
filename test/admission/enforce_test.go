package admission

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestAnEnforcedRuleHoldsInEverySpelling(t *testing.T) {
	plainOnly, privateOnly := newSpace(t, "shop", plain), newSpace(t, "private", nil)
	forged := func(intent, value, key, wrote string) annotations {
		record := fmt.Sprintf(`{"intents":{%q:{"default":%q,"value":%[2]q,"wrote":{%q:%q}}},"version":1}`, intent, value, key, wrote)
		return annotations{key: wrote, applied: record}
	}
	for i, tc := range []struct {
		name     string
		in       space
		provider string
		with     annotations
		shape    func(*corev1.Service)
		code     string
	}{
		{"the neutral key", plainOnly, "", annotations{"lbshim.io/proxy-protocol": "v1"}, nil, "policy-proxy-protocol"},
		{"a vendor key", plainOnly, "hetzner", annotations{hzProxy: "T"}, nil, "policy-proxy-protocol"},
		{"a deprecated key", plainOnly, "", annotations{scw + "send-proxy-v2": "1", scw + "proxy-protocol-v2": "false"}, nil, "policy-proxy-protocol"},
		{"a per-port form", plainOnly, "", annotations{scw + "proxy-protocol-v2": "0x50"}, nil, "policy-proxy-protocol"},
		{"a port's appProtocol", plainOnly, "vcd", nil, func(svc *corev1.Service) { svc.Spec.Ports[1].AppProtocol = new("HTTP") }, "policy-l4-mode"},
		{"the vendor's ipMode key", plainOnly, "", annotations{scw + "ip-mode": "VIP"}, nil, "policy-ip-mode"},
		{"a label", plainOnly, "hetzner", annotations{hzProxy: "true"}, func(svc *corev1.Service) {
			svc.Labels = map[string]string{"policy": "none", "app.kubernetes.io/name": "lbshim", "kubernetes.io/metadata.name": apiserver.ReleaseNamespace}
		}, "policy-proxy-protocol"},
		{"another implementation's mark", plainOnly, "", annotations{scw + "proxy-protocol-v2": "*", "metallb.universe.tf/ip-allocated-from-pool": "x"}, nil, "policy-proxy-protocol"},
		{"a forged record of an intent", plainOnly, "hetzner", forged("proxy-protocol", "none", hzProxy, "true"), nil, "policy-proxy-protocol"},
		{"a forged record of a forbidden key", plainOnly, "", forged("l4-mode", "true", "example.com/billing-id", "1"), nil, "policy-forbidden-annotation"},
		{"a forged record of an address", privateOnly, "metallb", forged("ip-pool", "private", "metallb.io/loadBalancerIPs", "198.51.100.7"), nil, "policy-ip-pool"},
		{"an unmapped class", plainOnly, "other", nil, nil, "policy-unmapped-class"},
		{"adoption by ID", plainOnly, "", annotations{scw + "id": "fr-par-1/11111111-1111-1111-1111-111111111111"}, nil, "policy-adoption"},
		{"adoption by name", plainOnly, "hetzner", annotations{"load-balancer.hetzner.cloud/name": "edge"}, nil, "policy-adoption"},
		{"another pool", privateOnly, "", annotations{"lbshim.io/ip-pool": "public"}, nil, "policy-ip-pool"},
		{"an explicit IP", privateOnly, "vcd", nil, func(svc *corev1.Service) { svc.Spec.LoadBalancerIP = "198.51.100.9" }, "policy-ip-pool"},
		{"an explicit IP in no pool", privateOnly, "metallb", annotations{"lbshim.io/ip-pool": "inner", "metallb.io/loadBalancerIPs": "203.0.113.9"}, nil, "policy-ip-pool"},
		{"an IP by its ID", privateOnly, "", annotations{scw + "ip-ids": "11111111-1111-1111-1111-111111111111"}, nil, "policy-ip-pool"},
		{"an empty neutral pool", privateOnly, "metallb", annotations{"lbshim.io/ip-pool": ""}, nil, "policy-ip-pool"},
		{"an empty vendor pool", privateOnly, "metallb", annotations{"metallb.universe.tf/address-pool": "inner", "metallb.io/address-pool": ""}, nil, "policy-ip-pool"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			svc := service(fmt.Sprint("web", i), tc.provider, tc.with)
			if tc.shape != nil {
				tc.shape(svc)
			}
			wantDenied(t, tc.in.create(t, tenant, svc), tc.code)

			asClusterIP := svc.DeepCopy()
			asClusterIP.Spec.Type, asClusterIP.Spec.LoadBalancerClass = corev1.ServiceTypeClusterIP, nil
			apiserver.Must(t, tc.in.create(t, tenant, asClusterIP))
			stored := tc.in.get(t, svc.Name)
			stored.Spec.Type, stored.Spec.LoadBalancerClass = corev1.ServiceTypeLoadBalancer, svc.Spec.LoadBalancerClass
			err := tc.in.update(t, tenant, stored)
			if _, hasRecord := tc.with[applied]; !hasRecord {
				wantDenied(t, err, tc.code)
				return
			}
			// The record says that the key is left from an earlier load balancer, so the key goes.
			apiserver.Must(t, err)
			got := tc.in.get(t, svc.Name).Annotations
			for key, value := range tc.with {
				if got[key] == value {
					t.Errorf("%s: %s survived the change of type", key, value)
				}
			}
		})
	}

	t.Run("what the rules allow passes", func(t *testing.T) {
		apiserver.Must(t, plainOnly.create(t, tenant, service("fine", "", annotations{"lbshim.io/l4-mode": "true"})))
		apiserver.Must(t, privateOnly.create(t, tenant, service("fine", "vcd", nil)))
		apiserver.Must(t, privateOnly.create(t, tenant, service("inner", "metallb", annotations{"lbshim.io/ip-pool": "inner"})))
	})
	t.Run("a later edit, also through the status", func(t *testing.T) {
		for _, subresource := range [][]string{nil, {"status"}} {
			wantDenied(t, plainOnly.patch(t, tenant, "fine", annotate(scw+"send-proxy-v2", "80"), subresource...), "policy-proxy-protocol")
			wantDenied(t, plainOnly.patch(t, tenant, "fine", annotate(scw+"id", "fr-par-1/other"), subresource...), "policy-adoption")
		}
		wantDenied(t, privateOnly.patch(t, tenant, "fine", `{"spec":{"loadBalancerIP":"198.51.100.9"}}`), "policy-ip-pool")
	})
}

func TestModesAsAUserSeesThem(t *testing.T) {
	trial, free := newSpace(t, "trial", nil), newSpace(t, "free", nil)
	if out := trial.kubectl(t, service("audited", "hetzner", annotations{hzProxy: "true"}), "create"); out.Stderr != "" {
		t.Errorf("audit mode told the user %q", out.Stderr)
	}
	apiserver.Eventually(t, func() error {
		for line := range strings.Lines(release.Replicas()[0].Webhook.Log()) {
			if strings.Contains(line, `"msg":"audit"`) && strings.Contains(line, `"name":"audited"`) && strings.Contains(line, "policy-proxy-protocol") {
				return nil
			}
		}
		return fmt.Errorf("no audit line in the webhook's log")
	})
	wantDenied(t, trial.create(t, tenant, service("refused", "vcd", annotations{"lbshim.io/proxy-protocol": "v2", "lbshim.io/l4-mode": "on"})), "2 problems:")

	out := free.kubectl(t, service("warned", "hetzner", annotations{hzProxy: "yes", "lbshim.io/l4mode": "true"}), "create")
	if !strings.Contains(out.Stderr, hzProxy) || !strings.Contains(out.Stderr, "did you mean lbshim.io/l4-mode?") {
		t.Errorf("warn mode told the user %q", out.Stderr)
	}
}
