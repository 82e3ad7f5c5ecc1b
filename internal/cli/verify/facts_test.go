package verify

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lbshim/lbshim/internal/cli/status"
	"github.com/lbshim/lbshim/internal/cli/verify/probe"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestOnlyTheServicesOwnPodsAndAddressesAreCalled(t *testing.T) {
	var pods []*corev1.Pod
	for i := range 9 {
		pods = append(pods, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}, CreationTimestamp: metav1.Unix(int64(100-i), 0)},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Ports: []corev1.ContainerPort{{Name: "web", ContainerPort: int32(8000 + i), Protocol: corev1.ProtocolTCP}},
			}}},
			Status: corev1.PodStatus{
				Phase: corev1.PodRunning, PodIP: fmt.Sprint("10.0.0.", i),
				Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			},
		})
	}
	pods[0].Labels["app"] = "another"
	pods[1].Status.Conditions = nil
	pods[7].DeletionTimestamp = new(metav1.Now())
	pods[8].Spec.Containers[0].Ports = nil
	svc := fixture.New(selecting, fixture.At(corev1.LoadBalancerIPModeVIP, "192.0.2.1", "192.0.2.2", "2001:db8::1"))
	svc.Status.LoadBalancer.Ingress = append(svc.Status.LoadBalancer.Ingress,
		corev1.LoadBalancerIngress{Hostname: "lb.invalid"}, corev1.LoadBalancerIngress{IP: "192.0.2.5"})
	svc.Spec.Ports[0].TargetPort = intstr.FromString("web")
	svc.Spec.Ports = append(svc.Spec.Ports, corev1.ServicePort{Port: 53, Protocol: corev1.ProtocolUDP})

	var got []string
	for _, facts := range planPorts(status.Service{Object: svc}, pods) {
		facts.each(func(target probe.Target, _ *probe.Result) { got = append(got, target.Address) })
	}
	want := []string{"10.0.0.6:8006", "10.0.0.4:8004", "10.0.0.2:8002", "192.0.2.1:443", "192.0.2.2:443", "[2001:db8::1]:443", "lb.invalid:443"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatTheSettingsSayIsSent(t *testing.T) {
	const v1 = "service.beta.kubernetes.io/scw-loadbalancer-proxy-protocol-v1"
	for _, tc := range []struct {
		provider provider.Name
		value    string
		reason   ipmode.Reason
		want     string
	}{
		{"scaleway", "true", "ProxyProtocol", "yes v1"},
		{"scaleway", "false", ipmode.ReasonNoTrigger, "no v2"},
		{"scaleway", "false", ipmode.ReasonAwaitingSync, "unknown v2"},
		{"scaleway", "true", ipmode.ReasonOtherImplementation, "unknown v2"},
		{"metallb", "true", ipmode.ReasonPassThrough, "no v2"},
		{"avi", "true", ipmode.ReasonLeftAlone, "unknown v2"},
		{provider.Auto, "true", ipmode.ReasonUnknownProvider, "unknown v2"},
	} {
		cfg, err := config.Default().WithProvider(tc.provider)
		if err != nil {
			t.Fatal(err)
		}
		svc := fixture.New(fixture.Annotated(v1, tc.value))
		got := readSettings(status.Service{Object: svc, Selection: cfg.Providers().Select(svc, ""), Reason: tc.reason}, 0)
		if fmt.Sprint(got.SendsProxy, " ", got.version) != tc.want {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

func TestAPortThatIsNotTestedIsNamed(t *testing.T) {
	got := untestedPorts(&corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{
		{Protocol: corev1.ProtocolTCP, Port: 80}, {Protocol: corev1.ProtocolUDP, Port: 53},
	}}})
	if len(got) != 1 || got[0].Field != "spec.ports[1]" || resultOf(got) != Pass {
		t.Errorf("got %v", got)
	}
}
