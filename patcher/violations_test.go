package patcher

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

type fakeView struct {
	cfg       *config.Config
	services  []*corev1.Service
	labelsErr error
}

func (v *fakeView) LoadBalancers() []*corev1.Service { return v.services }

func (v *fakeView) Select(svc *corev1.Service) provider.Selection {
	return v.cfg.Providers().Select(svc, "")
}

func (v *fakeView) NamespaceLabels(_ context.Context, name string) (map[string]string, error) {
	return map[string]string{"team": name}, v.labelsErr
}

func (v *fakeView) add(namespace string, annotations map[string]string) {
	v.services = append(v.services, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Annotations: annotations},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}},
	})
}

func TestCollectorCountsServicesPerRuleWhileLeading(t *testing.T) {
	cfg, err := config.Parse([]byte(`
provider: hetzner
policy:
  exempt: {namespaces: [platform]}
  rules:
  - {name: plain, mode: audit, allow: {proxyProtocol: [none], l4Mode: [true]}}
  - {name: shop, namespaceSelector: {matchLabels: {team: shop}}, forbidAnnotations: ["*/protocol"]}
  - {name: kept, forbidAnnotations: [example.com/*]}`))
	if err != nil {
		t.Fatal(err)
	}
	twoFaults := map[string]string{"load-balancer.hetzner.cloud/uses-proxyprotocol": "true", "load-balancer.hetzner.cloud/protocol": "http"}
	view := &fakeView{cfg: cfg}
	view.add("shop", twoFaults)
	view.add("blog", twoFaults)
	view.add("platform", twoFaults)
	view.add("shop", nil)
	collector := newViolations(cfg, view, slog.New(slog.DiscardHandler))

	synctest.Test(t, func(t *testing.T) {
		expect(t, "on a standby", collector, nil)
		term, end := context.WithCancel(t.Context())
		go collector.lead(term)
		synctest.Wait()
		expect(t, "on the leader", collector, map[string]float64{"plain": 2, "shop": 1, "kept": 0})
		view.labelsErr = errors.New("unreachable")
		expect(t, "without labels", collector, nil)
		view.labelsErr = nil
		end()
		synctest.Wait()
		expect(t, "after the term", collector, nil)
	})
}

func expect(t *testing.T, when string, collector *violations, want map[string]float64) {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		for _, sample := range family.GetMetric() {
			got[sample.GetLabel()[0].GetValue()] = sample.GetGauge().GetValue()
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", when, got, want)
	}
}
