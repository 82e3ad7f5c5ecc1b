package ipam

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var boundToA = map[string]string{"192.0.2.1": "bound a"}

func TestAClaimWithoutAServiceWaitsOutTheGracePeriodFromItsLastWrite(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.2")
	f.bind(f.service("a", "192.0.2.1"))
	f.expectReserved(f.replica(), Request{Service: f.service("b", "")}, "192.0.2.2")
	f.sweepAfter(0)
	f.sweepAfter(59 * time.Minute)
	f.expectClaims(map[string]string{"192.0.2.1": "bound a", "192.0.2.2": "reserved b"})

	f.bind(f.service("a", "192.0.2.1"))
	f.sweepAfter(time.Minute)
	f.expectClaims(boundToA)
	f.sweepAfter(time.Hour)
	f.expectClaims(nil)
}

func TestADeletedServicesAddressIsFreedAtOnceUnlessASuccessorIsOnItsWay(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.2")
	for _, svc := range []*corev1.Service{f.service("a", "192.0.2.1"), f.service("b", "192.0.2.2")} {
		f.bind(svc)
		f.collector.ServiceChanged(svc, nil)
	}
	f.expectReserved(f.replica(), Request{Service: f.service("a", "")}, "192.0.2.1")
	f.sweepAfter(0)
	f.expectClaims(boundToA)
}

func TestAClaimThatChangedSinceItWasReadIsNotFreed(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1")
	svc := f.service("a", "192.0.2.1")
	f.bind(svc)
	f.sweepAfter(0)
	stale := f.claims()
	f.bind(svc)
	f.collector.sweep(t.Context(), stale, f.now.Add(time.Hour))
	f.expectClaims(boundToA)
}

func TestOnlyASuccessfulLiveReadFrees(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.2")
	f.bind(f.stored("a", "192.0.2.1"))
	f.bind(f.service("never-stored", "192.0.2.2"))

	f.collector.Client = f.server.ClientAs("nobody")
	f.sweepPastGrace()
	f.expectClaims(map[string]string{"192.0.2.1": "bound a", "192.0.2.2": "bound never-stored"})
	f.collector.Client = f.server.Client
	f.sweepAfter(0)
	f.expectClaims(boundToA)
}

func TestAChangeOfTypeKeepsTheAddressUntilTheLoadBalancerIsGone(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1")
	services := f.server.Client.CoreV1().Services(f.namespace)
	svc := f.stored("a", "192.0.2.1")
	f.bind(svc)
	svc.Spec.Type, svc.Spec.LoadBalancerIP, svc.Finalizers = corev1.ServiceTypeNodePort, "", []string{api.CleanupFinalizer}
	svc, err := services.Update(t.Context(), svc, metav1.UpdateOptions{})
	apiserver.Must(t, err)
	f.sweepPastGrace()
	f.expectClaims(boundToA)

	svc.Finalizers = nil
	_, err = services.Update(t.Context(), svc, metav1.UpdateOptions{})
	apiserver.Must(t, err)
	f.sweepPastGrace()
	f.expectClaims(nil)
}

func TestAClaimOutlivesNotKnowingItsServicesProvider(t *testing.T) {
	for _, tc := range []struct {
		name     string
		provider provider.Name
		spec     func(*corev1.ServiceSpec)
	}{
		{"the nodes show no provider", provider.Auto, func(*corev1.ServiceSpec) {}},
		{"its class is not mapped", "vcd", func(spec *corev1.ServiceSpec) { spec.LoadBalancerClass = new("example.com/a") }},
		{"it lost its class with its type", "vcd", func(spec *corev1.ServiceSpec) { spec.Type = corev1.ServiceTypeClusterIP }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newHarness(t, tc.provider, "192.0.2.1")
			f.bind(f.service("a", "192.0.2.1"))
			svc := f.service("a", "")
			svc.Annotations = map[string]string{metalLBAddresses: "192.0.2.1"}
			tc.spec(&svc.Spec)
			_, err := f.server.Client.CoreV1().Services(f.namespace).Create(t.Context(), svc, metav1.CreateOptions{})
			apiserver.Must(t, err)
			f.sweepPastGrace()
			f.expectClaims(boundToA)
		})
	}
}

func TestADeletedServiceThatHadBecomeClusterIPFreesItsAddressAtOnce(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1")
	svc := f.service("a", "192.0.2.1")
	f.bind(svc)
	svc.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP}
	f.collector.ServiceChanged(svc, nil)
	f.sweepAfter(0)
	f.expectClaims(nil)
}

func TestASharedAddressPassesToTheServiceThatRemains(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1")
	f.bind(f.service("gone", "192.0.2.1"))
	f.services.set(f.stored("a", "192.0.2.1"))
	f.sweepPastGrace()
	f.expectClaims(boundToA)
}

func TestAFailedCreateOfAnExistingNameIsUndone(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1")
	svc := f.stored("a", "192.0.2.1")
	f.services.set(svc)
	f.bind(f.service("a", "192.0.2.1"))
	f.sweepPastGrace()
	if got := f.claims()[first].UID; got != svc.UID {
		t.Errorf("the claim is for UID %q, want %q", got, svc.UID)
	}
}

func TestARemovedPoolsClaimsLastAsLongAsTheirServices(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.2")
	svc := f.stored("a", "192.0.2.1")
	f.bind(svc)
	f.services.set(svc)
	f.bind(f.service("gone", "192.0.2.2"))
	f.collector.Config = config.Default()
	f.sweepPastGrace()
	f.expectClaims(boundToA)
}

func TestTheCollectorDoesNothingUntilBothCachesAreFilled(t *testing.T) {
	for _, missing := range []string{"services", "claims"} {
		t.Run(missing, func(t *testing.T) {
			f := newHarness(t, "vcd", "192.0.2.1-192.0.2.2")
			f.bind(f.service("gone", "192.0.2.2"))
			f.services.set(f.stored("a", "192.0.2.1"))
			grant := func(verbs ...string) {
				rule := rbacv1.PolicyRule{APIGroups: []string{"", "coordination.k8s.io"}, Resources: []string{"services", "leases"}, Verbs: verbs}
				apiserver.Must(t, f.server.Grant(t.Context(), f.namespace, rule))
			}
			grant("get", "create", "update", "delete")
			if missing == "services" {
				grant("list", "watch")
				f.services.setSynced(false)
			}
			options := f.collector.CollectorOptions
			options.Client, options.GracePeriod = f.server.ClientAs(f.namespace), time.Millisecond
			var running sync.WaitGroup
			t.Cleanup(running.Wait)
			running.Go(func() { NewCollector(options).Run(t.Context()) })

			// Nothing marks the absence of a sweep, so watch for the time of ten.
			quiet, cancel := context.WithTimeout(t.Context(), 10*sweepGap)
			defer cancel()
			if apiserver.Poll(quiet, func() error {
				if f.hasClaims(map[string]string{"192.0.2.2": "bound gone"}) == nil {
					return errors.New("unchanged")
				}
				return nil
			}) == nil {
				t.Fatalf("the claims changed to %v", f.claims())
			}
			grant("list", "watch")
			f.services.setSynced(true)
			apiserver.Eventually(t, func() error { return f.hasClaims(boundToA) })
		})
	}
}

func TestUsesCountsClaimsAndServicesOnce(t *testing.T) {
	cfg, err := config.Parse([]byte(`{provider: vcd, pools: [{name: a, addresses: [192.0.2.0/28, '2001:db8::/64']}, {name: b, annotations: {}}]}`))
	apiserver.Must(t, err)
	var services []*corev1.Service
	for _, address := range []string{"192.0.2.1", "192.0.2.2", "198.51.100.1"} {
		services = append(services, &corev1.Service{Spec: corev1.ServiceSpec{LoadBalancerIP: address}})
	}
	uses := Uses(cfg, []Claim{{Address: first}, {Address: first.Prev()}}, services, (&serviceCache{cfg: cfg}).Select)
	if len(uses) != 1 || uses[0].Used != 3 || uses[0].Free.String() != "18446744073709551629" {
		t.Errorf("got %v", uses)
	}
}
