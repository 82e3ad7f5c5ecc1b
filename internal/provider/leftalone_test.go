package provider

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestLeftAloneReadings(t *testing.T) {
	for name, want := range map[Name]string{
		Avi: "unknown", Cloudscale: "unknown native",
		Exoscale: "pass-through", K3s: "pass-through",
	} {
		runReadCases(t, name, []readCase{{name: string(name), want: want}})
	}
	runReadCases(t, Cloudscale, []readCase{
		{name: "cloudscale's own annotation", svc: Fixture{Keys: Keys{"ip-mode": "VIP"}}, want: "unknown asked=VIP"},
		{name: "cloudscale before it knew ipMode", version: "1.0.0", svc: Fixture{Keys: Keys{"ip-mode": "Proxy"}}, want: "unknown"},
	})
}

func TestARefusalAdvisesOnlyWhatTheVendorHas(t *testing.T) {
	runWriteCases(t, K3s, []writeCase{
		{name: "PROXY", write: askProxy(ProxyOn), refused: "remove the annotation"},
		{name: "client IP", write: askClientIP(true), refused: "externalTrafficPolicy"},
	})
	runWriteCases(t, Cloudscale, []writeCase{{name: "a proxy has keys", write: askProxy(ProxyOn), refused: "own annotations"}})
}

func TestLeftAloneKeysAreForeignElsewhere(t *testing.T) {
	var cases []findingCase
	for name, says := range map[string]string{
		awsPrefix + "proxy-protocol":          linodeProxy,
		azurePrefix + "load-balancer-ipv4":    linodeReservedIP,
		exoscalePrefix + "service-strategy":   linodeAlgorithm,
		cloudscalePrefix + "force-hostname":   linodeHostnameOnly,
		"aviinfrasetting.ako.vmware.com/name": "Avi",
		kubeVIPPrefix + "loadbalancerIPs":     linodeReservedIP,
		"io.cilium/lb-ipam-sharing-key":       "Cilium",
		k3sPrefix + "priorityclassname":       "k3s",
	} {
		cases = append(cases, findingCase{name: name, svc: Fixture{Keys: Keys{name: "x"}}, want: "warning foreign-key " + name, says: says})
	}
	cases = append(cases, findingCase{name: "the network plugin's keys belong anywhere", svc: Fixture{Keys: Keys{"service.cilium.io/global": "true"}}})
	runFindingCases(t, Linode, cases)
}

func TestLeftAloneMarks(t *testing.T) {
	annotated := func(name string) *corev1.Service {
		return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{name: "x"}}}
	}
	satisfied := func(status metav1.ConditionStatus) *corev1.Service {
		return &corev1.Service{Status: corev1.ServiceStatus{Conditions: []metav1.Condition{{Type: "cilium.io/IPAMRequestSatisfied", Status: status}}}}
	}
	for _, tc := range []struct {
		name string
		svc  *corev1.Service
		want Name
	}{
		{"kube-vip names its node", annotated("kube-vip.io/vipHost"), KubeVIP},
		{"a user's request is no mark", annotated("kube-vip.io/loadbalancerIPs"), ""},
		{"Avi names its cluster", annotated("ako.vmware.com/controller-cluster-uuid"), Avi},
		{"Cilium gave the address", satisfied(metav1.ConditionTrue), Cilium},
		{"Cilium had no pool for it", satisfied(metav1.ConditionFalse), ""},
		{"k3s left its finalizer", &corev1.Service{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"svccontroller.k3s.cattle.io/daemonset"}}}, K3s},
	} {
		if got, _ := OtherImplementation(tc.svc); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}
