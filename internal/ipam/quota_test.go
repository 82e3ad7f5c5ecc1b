package ipam

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const codeQuota finding.Code = "policy-quota"

// reconfigure changes the config under the replicas and the collector.
func (f *harness) reconfigure(format string, args ...any) {
	cfg, err := config.Parse(fmt.Appendf(nil, format, args...))
	apiserver.Must(f, err)
	*f.cfg = *cfg
}

func newQuotaHarness(t *testing.T, most int) *harness {
	f := newHarness(t, "metallb", "192.0.2.1")
	f.reconfigure(`{provider: metallb, pools: [{name: private, addresses: [192.0.2.0/24, "2001:db8::/64"]}],
		policy: {rules: [{mode: enforce, quota: {private: %d}}]}}`, most)
	return f
}

func (f *harness) underQuota(name string, addresses ...string) Request {
	svc := f.service(name, "")
	svc.Annotations = map[string]string{metalLBAddresses: strings.Join(addresses, ",")}
	return Request{Service: svc, Scope: admission.Request{Service: svc}.Scope(f.cfg)}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// replicaWith calls before ahead of each request to the API server, which an error stops.
func (f *harness) replicaWith(before func(*http.Request) error) *Allocator {
	settings := rest.CopyConfig(f.server.Config)
	settings.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(req *http.Request) (*http.Response, error) {
			if err := before(req); err != nil {
				return nil, err
			}
			return next.RoundTrip(req)
		})
	})
	replica := f.replica()
	replica.store = NewStore(kubernetes.NewForConfigOrDie(settings), f.namespace)
	return replica
}

func isList(req *http.Request) bool { return req.URL.Query().Has("labelSelector") }

func failList(req *http.Request) error {
	if isList(req) {
		return http.ErrServerClosed
	}
	return nil
}

// No cache knows of another request, and each call is held back at random to vary their order.
func TestConcurrentRequestsFillAQuotaExactly(t *testing.T) {
	for _, each := range []int{1, 2} {
		f := newQuotaHarness(t, 6)
		var mu sync.Mutex
		var binding sync.WaitGroup
		granted := map[string]string{}
		for i := range 16 {
			random := rand.New(rand.NewPCG(uint64(i), 0))
			replica := f.replicaWith(func(*http.Request) error {
				time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
				return nil
			})
			addresses := []string{fmt.Sprint("192.0.2.", i+1), fmt.Sprint("2001:db8::", i+1)}[:each]
			req := f.underQuota(fmt.Sprint("svc", i), addresses...)
			binding.Go(func() {
				outcome := replica.Bind(t.Context(), req)
				if err := replica.Abandon(t.Context(), req); err != nil || len(outcome.Denials) > 0 {
					t.Errorf("got %v, %v", outcome.Denials, err)
				}
				mu.Lock()
				defer mu.Unlock()
				for _, address := range addresses {
					if len(outcome.OverQuota) == 0 {
						granted[address] = "bound " + req.Service.Name
					}
				}
			})
		}
		binding.Wait()
		if len(granted) != 6 {
			t.Errorf("with %d addresses each, %d were granted", each, len(granted))
		}
		f.expectClaims(granted)
	}
}

func TestARequestThatIsAheadInLineWinsEvenIfItIsSlower(t *testing.T) {
	f := newQuotaHarness(t, 2)
	var once sync.Once
	slow := f.replicaWith(func(req *http.Request) error {
		if isList(req) {
			once.Do(func() { f.expectBind(f.replica(), f.underQuota("fast", "192.0.2.2"), codeQuota) })
		}
		return nil
	})
	f.expectBind(slow, f.underQuota("slow", "192.0.2.1", "2001:db8::1"), "")
}

func TestARequestThatLostItsAddressToANeighbourHearsOfTheFullQuota(t *testing.T) {
	f := newQuotaHarness(t, 1)
	f.expectBind(f.replica(), f.underQuota("winner", "192.0.2.1"), "")
	f.expectBind(f.replica(), f.underQuota("loser", "192.0.2.1"), codeQuota)
}

func TestAQuotaThatIsNotEnforcedNeverDenies(t *testing.T) {
	f := newHarness(t, "metallb", "192.0.2.1")
	f.reconfigure("{provider: metallb, pools: [{name: private, addresses: [192.0.2.1]}], policy: {rules: [{quota: {private: 1}}]}}")
	f.expectBind(f.replicaWith(failList), f.underQuota("web", "192.0.2.1"), "")
}

func TestADeadReplicasPlaceInLineIsFreedAndCannotBeParked(t *testing.T) {
	f := newQuotaHarness(t, 1)
	f.expectBind(f.replicaWith(failList), f.underQuota("placed", "192.0.2.1"), codePoolUnavailable)
	f.expectReserved(f.replica(), Request{Service: f.service("reserved", "")}, "192.0.2.0")
	f.expectClaims(map[string]string{"192.0.2.0": "reserved reserved", "192.0.2.1": "bound placed"})
	for name, address := range map[string]string{"reserved": "192.0.2.0", "placed": "192.0.2.1"} {
		svc := f.service(name, address)
		svc.Spec.Type = corev1.ServiceTypeClusterIP
		_, err := f.server.Client.CoreV1().Services(f.namespace).Create(t.Context(), svc, metav1.CreateOptions{})
		apiserver.Must(t, err)
	}
	f.sweepPastGrace()
	f.expectClaims(nil)
	f.expectBind(f.replica(), f.underQuota("next", "192.0.2.2"), "")
}

func TestAGrantWhoseCreateFailedServesARetryAndThenReturns(t *testing.T) {
	f := newQuotaHarness(t, 1)
	f.expectBind(f.replica(), f.underQuota("failed", "192.0.2.1"), "")
	f.expectBind(f.replica(), f.underQuota("failed", "192.0.2.1"), "")
	f.expectBind(f.replica(), f.underQuota("failed", "192.0.2.1", "2001:db8::1"), codeQuota)
	f.sweepPastGrace()
	f.expectBind(f.replica(), f.underQuota("next", "192.0.2.2"), "")
}

func TestAQuotaCountsTheFirstReleasesClaimsAndServicesWithNone(t *testing.T) {
	f := newQuotaHarness(t, 2)
	lease := &storedLeases(t)[0]
	lease.Annotations["lbshim.io/service-namespace"] = f.namespace
	f.createLease(lease)
	f.services.set(f.service("unclaimed", "192.0.2.2"))
	dryRun := f.underQuota("next", "192.0.2.3")
	dryRun.DryRun = true
	f.expectBind(f.replica(), dryRun, codeQuota)
	f.services.set()
	f.expectBind(f.replica(), dryRun, "")
	f.expectClaims(map[string]string{"192.0.2.1": "bound web"})
}

func TestTheNewestStoredServicesAreOverTheQuota(t *testing.T) {
	cfg, err := config.Parse([]byte(`{provider: vcd, pools: [{name: private, addresses: [192.0.2.0/24]}],
		policy: {rules: [{name: tenants, quota: {private: 2}}]}}`))
	apiserver.Must(t, err)
	var stored []admission.Request
	for age, text := range []string{"a/newest 192.0.2.1", "a/sharing 192.0.2.3", "b/other 192.0.2.2", "a/newer 192.0.2.4",
		"a/outside 198.51.100.1", "a/old 192.0.2.3"} {
		var name, address string
		_, _ = fmt.Sscan(text, &name, &address)
		svc := (&harness{namespace: name[:1]}).service(name[2:], address)
		svc.CreationTimestamp = metav1.Unix(int64(100-age), 0)
		stored = append(stored, admission.Request{Service: svc, Selection: cfg.Providers().Select(svc, "")})
	}
	parked := Claim{Address: netip.MustParseAddr("192.0.2.9"), State: Bound, Namespace: "a", Name: "parked"}
	own := Claim{Address: first, State: Bound, Namespace: "a", Name: "newest"}
	for want, claims := range map[string][]Claim{"[newest]": {own}, "[newest newer]": {own, parked}} {
		var got []string
		over := OverQuota(cfg, claims, stored)
		for _, req := range stored {
			if len(over[req.Service]) > 0 {
				got = append(got, req.Service.Name)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestAnExceptedServiceOfTheSameSecondPushesNoOtherOverTheQuota(t *testing.T) {
	cfg, err := config.Parse([]byte(`{provider: vcd, pools: [{name: private, addresses: [192.0.2.0/24]}], policy: {
		rules: [{name: r, quota: {private: 1}}], exceptions: [{services: [a/excepted], rules: [r], until: "2001-01-01", reason: x}]}}`))
	apiserver.Must(t, err)
	var stored []admission.Request
	for i, name := range []string{"excepted", "first"} {
		svc := (&harness{namespace: "a"}).service(name, fmt.Sprint("192.0.2.", i+1))
		stored = append(stored, admission.Request{Service: svc, Selection: cfg.Providers().Select(svc, ""), Now: time.Unix(1, 0)})
	}
	if over := OverQuota(cfg, nil, stored); len(over) > 0 {
		t.Errorf("got %v", over[stored[1].Service])
	}
}
