package patcher

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestBackfillWritesOnceAndOnlyWhereNeeded(t *testing.T) {
	s := newScene(t)
	s.provision("needs", vip, proxyOn)
	s.provision("plain", vip)
	s.provision("vendor", proxy, proxyOn)
	r := s.start(hetzner, nil)
	s.expect("needs", proxy, true)
	s.settle()

	if got := r.writes.Load(); got != 3 {
		t.Errorf("%d writes, want one for the Service, one to record the vendor's PROXY and one for the marker", got)
	}
	s.expectEvents("needs", api.EventSet)
	s.expectEvents("plain")
	for state, want := range map[string]float64{"held": 2, "vip": 1, "vendor": 1, "wrong": 0} {
		s.expectMetric(r, "lbshim_services", state, want)
	}
}

func TestEachChangeInAServicesLifeHasOneEvent(t *testing.T) {
	s := newScene(t)
	s.start(hetzner, nil)
	s.provision("edge", vip, proxyOn)
	s.expect("edge", proxy, true)
	s.setStatus("edge", vip, address)
	s.expect("edge", proxy, true)
	s.edit("edge", proxyOff)
	s.report("edge", api.EventSyncStarted, api.EventSyncSucceeded)
	s.expect("edge", vip, false)
	s.edit("edge", proxyOn)
	s.expect("edge", proxy, true)
	s.edit("edge", fixture.ClusterIP)
	s.expect("edge", "", false)
	s.expectEvents("edge", api.EventSet, api.EventRepaired, api.EventReverted, api.EventSet, api.EventReleased)
}

func TestTheEventOfAHandoverNamesIt(t *testing.T) {
	s := newScene(t)
	s.start(hetzner, nil)
	s.provision("edge", vip, proxyOn)
	s.expect("edge", proxy, true)
	_, err := kube.ChangeStatus(t.Context(), s.services, "edge", ipmode.PlanHandedOver)
	apiserver.Must(t, err)
	s.expectEvents("edge", api.EventSet, api.EventReleased)

	released, err := s.server.Client.CoreV1().Events(s.namespace).List(t.Context(),
		metav1.ListOptions{FieldSelector: "reason=" + string(api.EventReleased)})
	apiserver.Must(t, err)
	if got, want := released.Items[0].Message, "Stopped managing ipMode: the cloud controller sets Proxy by itself"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyOurOwnProxyIsTakenBack(t *testing.T) {
	s := newScene(t)
	s.start(hetzner, nil)
	s.provision("vendor", proxy, proxyOn)
	s.provision("ignored", vip, proxyOn)
	s.expect("ignored", proxy, true)
	s.edit("vendor", proxyOff)
	s.edit("ignored", proxyOff, fixture.Annotated(api.AnnotationIPMode, api.IPModeIgnore))
	s.settle()
	s.expect("vendor", proxy, false)
	s.expect("ignored", proxy, false)
}

func TestObserveReportsAndWritesNothing(t *testing.T) {
	s := newScene(t)
	s.provision("first", vip, proxyOn)
	r := s.start(hetzner+"ipMode: {action: observe}", nil)
	s.expectEvents("first", api.EventObserved)
	s.edit("first", fixture.Annotated("example.com/edit", "1"))
	s.provision("second", vip, proxyOn)
	s.expectEvents("second", api.EventObserved)
	s.expectEvents("first", api.EventObserved)
	s.expectMetric(r, "lbshim_services", "wrong", 2)
	if got := r.writes.Load(); got != 0 {
		t.Errorf("%d writes", got)
	}
}

func TestAnUnknownProviderIsExplainedUntilNodesShowIt(t *testing.T) {
	s := newScene(t)
	s.provision("edge", vip, proxyOn, fixture.Claimed)
	s.start("", nil)
	s.expectEvents("edge", api.EventUnsure)
	s.expect("edge", vip, false)

	nodes := s.server.Client.CoreV1().Nodes()
	_, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}, Spec: corev1.NodeSpec{ProviderID: "hcloud://1"}}, metav1.CreateOptions{})
	apiserver.Must(t, err)
	t.Cleanup(func() { apiserver.Must(t, nodes.Delete(context.Background(), "node", metav1.DeleteOptions{})) })
	s.expect("edge", proxy, true)
	s.edit("edge", func(svc *corev1.Service) { svc.Finalizers = nil })
}

func TestOnlyTheLeaderWritesAndAStandbyTakesOver(t *testing.T) {
	s := newScene(t)
	first := s.start(hetzner, nil)
	s.expectMetric(first, "lbshim_leader", "", 1)
	var attempts atomic.Int32
	second := s.start(hetzner, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.Contains(r.URL.Path, "/leases") {
			attempts.Add(1)
		}
		return next.RoundTrip(r)
	})
	apiserver.Eventually(t, func() error {
		if attempts.Load() < 3 {
			return errors.New("the second replica has not stood for election yet")
		}
		return nil
	})
	s.settle()
	if second.writes.Load() != 0 || second.metric("lbshim_leader", "") != 0 {
		t.Error("the standby acted")
	}
	first.stop()
	s.settle()
	s.expectMetric(second, "lbshim_leader", "", 1)
}
