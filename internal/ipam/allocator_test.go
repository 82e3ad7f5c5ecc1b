package ipam

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const metalLBAddresses = "metallb.io/loadBalancerIPs"

var first = netip.MustParseAddr("192.0.2.1")

func TestAReplicaThatLagsCannotGiveAnAddressTwice(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.2")
	lagging := f.replica()
	f.expectReserved(f.replica(), Request{Service: f.service("a", "")}, "192.0.2.1")
	sawReservation := f.replica()
	f.bind(f.service("a", "192.0.2.1"))

	f.expectBind(sawReservation, Request{Service: f.service("b", "192.0.2.1")}, codeAddressTaken)
	f.expectBind(lagging, Request{Service: f.service("b", "192.0.2.1")}, codeAddressTaken)
	f.expectReserved(lagging, Request{Service: f.service("b", "")}, "192.0.2.2")
	f.expectClaims(map[string]string{"192.0.2.1": "bound a", "192.0.2.2": "reserved b"})
}

func TestAReplicaThatLagsDoesNotRefuseAFreedAddress(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1")
	for _, name := range []string{"a", "other"} {
		f.bind(f.service(name, "192.0.2.1"))
		lagging := f.replica()
		f.sweepPastGrace()
		f.expectBind(lagging, Request{Service: f.service("a", "192.0.2.1")}, "")
		f.expectClaims(map[string]string{"192.0.2.1": "bound a"})
		f.sweepPastGrace()
	}
}

func TestARetryReusesItsNamesClaimAndNeverUnbindsIt(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.9")
	for range 3 {
		f.expectReserved(f.replica(), Request{Service: f.service("a", "")}, "192.0.2.1")
		f.bind(f.service("a", "192.0.2.1"))
	}
	f.expectReserved(f.replica(), Request{Service: f.service("a", "")}, "192.0.2.1")
	f.expectClaims(map[string]string{"192.0.2.1": "bound a"})
}

func TestGeneratedNamesGetTheirOwnAddressAndKeepItWhenReinvoked(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.2")
	nameless := Request{Service: f.service("", "")}
	nameless.Service.GenerateName = "web-"
	lagging := f.replica()
	f.expectReserved(f.replica(), nameless, "192.0.2.1")
	f.expectReserved(lagging, nameless, "192.0.2.1", first)
	f.expectReserved(f.replica(), nameless, "192.0.2.2")
}

func TestAPreferredAddressIsKeptOnlyIfFreeAndInThePool(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.9")
	restored := netip.MustParseAddr("192.0.2.7")
	f.expectReserved(f.replica(), Request{Service: f.service("restored", "")}, "192.0.2.7", restored)
	f.expectReserved(f.replica(), Request{Service: f.service("copy", "")}, "192.0.2.9", restored)
	f.expectReserved(f.replica(), Request{Service: f.service("outside", "")}, "192.0.2.1", netip.MustParseAddr("198.51.100.1"))
}

func TestATakenAddressInARestoreRenumbersNobodyElse(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.4, 192.0.2.100-192.0.2.200")
	lagging := f.replica()
	f.bind(f.service("newcomer", "192.0.2.1"))
	f.bind(f.service("topmost", "192.0.2.200"))
	had := first
	for i, want := range []string{"192.0.2.199", "192.0.2.2", "192.0.2.3"} {
		name := fmt.Sprint("restored-", i)
		f.expectReserved(lagging, Request{Service: f.service(name, "")}, want, had)
		f.bind(f.service(name, want))
		had = had.Next()
	}
}

func TestAnAddressIsNotGivenTwiceWhileItsProviderIsUnknown(t *testing.T) {
	for name, class := range map[provider.Name]*string{provider.Auto: nil, "vcd": new("example.com/unmapped")} {
		f := newHarness(t, name, "192.0.2.1-192.0.2.9")
		unread := func(name string) *corev1.Service {
			svc := f.service(name, "")
			svc.Spec.LoadBalancerClass = class
			svc.Annotations = map[string]string{metalLBAddresses: "2001:db8::1, 192.0.2.1"}
			return svc
		}
		f.services.set(unread("holder"))
		f.expectReserved(f.replica(), Request{Service: f.service("pooled", "")}, "192.0.2.2")
		f.expectBind(f.replica(), Request{Service: f.service("naming", "192.0.2.1")}, codeAddressTaken)
		f.expectBind(f.replica(), Request{Service: unread("second")}, codeAddressTaken)
	}
}

func TestReservationsCannotDrainAPoolButBindingsFillIt(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1")
	f.expectReserved(f.replica(), Request{Service: f.service("denied", "")}, "192.0.2.1")
	f.expectReserved(f.replica(), Request{Service: f.service("a", "")}, "192.0.2.1")
	f.bind(f.service("a", "192.0.2.1"))

	late := Request{Service: f.service("late", "")}
	f.expectReserved(f.replica(), late, "")
	if got := f.replica().Unmet(t.Context(), late, &f.cfg.Pools[0]); got.Code != codePoolFull || !strings.Contains(got.Message, `"private"`) {
		t.Errorf("got %s", got)
	}
	denied := f.service("denied", "192.0.2.1")
	f.expectBind(f.replica(), Request{Service: denied}, codeAddressTaken)
	denied.Annotations = map[string]string{"lbshim.io/applied": `{"intents":{"ip-pool":{"wrote":{"spec.loadBalancerIP":"192.0.2.1"}}},"version":1}`}
	f.expectBind(f.replica(), Request{Service: denied}, codePoolFull)
}

func TestAbandonDropsOnlyItsOwnReservation(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.9")
	f.bind(f.service("a", "192.0.2.1"))
	f.expectReserved(f.replica(), Request{Service: f.service("b", "")}, "192.0.2.2")
	f.expectReserved(f.replica(), Request{Service: f.service("c", "")}, "192.0.2.3")
	for name, address := range map[string]string{"a": "192.0.2.1", "stranger": "192.0.2.2", "c": "192.0.2.3"} {
		apiserver.Must(t, f.replica().Abandon(t.Context(), Request{Service: f.service(name, address)}))
	}
	f.expectClaims(map[string]string{"192.0.2.1": "bound a", "192.0.2.2": "reserved b"})
}

func TestAddressesThatServicesUseAreTakenWithoutAClaim(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.9")
	holding := f.service("holding", "")
	holding.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.2"}}
	f.services.set(f.service("requesting", "192.0.2.1"), holding)

	for _, spelling := range []string{"192.0.2.1", "192.0.2.2", "192.0.2.002", "::ffff:192.0.2.2", " 192.0.2.2"} {
		f.expectBind(f.replica(), Request{Service: f.service("new", spelling)}, codeAddressTaken)
	}
	f.expectReserved(f.replica(), Request{Service: f.service("new", "")}, "192.0.2.3")
	f.expectReserved(f.replica(), Request{Service: f.service("holding", ""), Old: holding}, "192.0.2.2")
}

func TestAChangeOfTypeBindsTheAddressThatItAlreadyNamed(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1-192.0.2.2")
	f.bind(f.service("a", "192.0.2.1"))
	old := f.service("b", "192.0.2.1")
	old.Spec.Type = corev1.ServiceTypeClusterIP
	f.expectBind(f.replica(), Request{Service: f.service("b", "192.0.2.1"), Old: old}, codeAddressTaken)
}

func TestWithoutTheLeasesOnlyNewPoolAddressesAreRefused(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1")
	forbidden := NewAllocator(f.cfg, f.server.ClientAs("nobody"), f.namespace, f.services)
	go func() { _ = forbidden.Run(t.Context()) }()
	live := f.service("a", "192.0.2.1")
	f.expectBind(forbidden, Request{Service: live, Old: live}, "")
	f.expectBind(forbidden, Request{Service: f.service("outside", "198.51.100.1")}, "")
	f.expectBind(forbidden, Request{Service: live}, codePoolUnavailable)
}

func TestFamilies(t *testing.T) {
	const both = "10.0.0.0/8, '2001:db8::/64'"
	dual := corev1.ServiceSpec{IPFamilyPolicy: new(corev1.IPFamilyPolicyRequireDualStack)}
	for _, tc := range []struct {
		name      string
		provider  provider.Name
		addresses string
		spec      corev1.ServiceSpec
		want      string
	}{
		{"unstated is the cluster's", "metallb", both, corev1.ServiceSpec{}, "10.0.0.0"},
		{"stated", "metallb", both, corev1.ServiceSpec{IPFamilies: []corev1.IPFamily{corev1.IPv6Protocol}}, "2001:db8::"},
		{"implied by the cluster IP", "metallb", both, corev1.ServiceSpec{ClusterIP: "fd00::1"}, "2001:db8::"},
		{"dual-stack gets one of each", "metallb", both, dual, "10.0.0.0 2001:db8::"},
		{"dual-stack gets what the pool has", "metallb", "'2001:db8::/64'", dual, "2001:db8::"},
		{"dual-stack gets one where the provider reads one", "vcd", both, dual, "10.0.0.0"},
		{"the pool lacks the family", "metallb", "'2001:db8::/64'", corev1.ServiceSpec{}, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newHarness(t, tc.provider, tc.addresses)
			svc := f.service("a", "")
			svc.Spec = tc.spec
			f.expectReserved(f.replica(), Request{Service: svc}, tc.want)
			if got := f.replica().Unmet(t.Context(), Request{Service: f.service("a", "")}, &f.cfg.Pools[0]); tc.want == "" && got.Code != codePoolFamily {
				t.Errorf("got %s", got)
			}
		})
	}
}

// Each request is as /mutate sees it, before the API server has made ipFamilies fit the policy.
func TestAServiceKeepsItsAddressBetweenSingleAndDualStack(t *testing.T) {
	const single, dual = corev1.IPFamilyPolicySingleStack, corev1.IPFamilyPolicyRequireDualStack
	const one, two = "192.0.2.5", "192.0.2.5,2001:db8::5"
	spec := func(policy corev1.IPFamilyPolicy, families int) corev1.ServiceSpec {
		spec := corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, ClusterIP: "10.0.0.1"}
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}[:families]
		if policy != "" {
			spec.IPFamilyPolicy = &policy
		}
		return spec
	}
	for _, tc := range []struct {
		name, held string
		old, spec  corev1.ServiceSpec
		want       string
	}{
		{"a patch to dual stack", one, spec(single, 1), spec(dual, 1), "192.0.2.5 2001:db8::"},
		{"a replace to dual stack", one, spec(single, 1), spec(dual, 0), "192.0.2.5 2001:db8::"},
		{"a patch to single stack", two, spec(dual, 2), spec(single, 2), one},
		{"a replace to single stack", two, spec(dual, 2), spec(single, 0), one},
		{"a replace that stays dual", two, spec(dual, 2), spec(dual, 0), "192.0.2.5 2001:db8::5"},
		{"a replace that states no policy", two, spec(dual, 2), spec("", 0), "192.0.2.5 2001:db8::5"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newHarness(t, "metallb", "192.0.2.0/28, '2001:db8::/64'")
			old, svc := f.service("a", ""), f.service("a", "")
			old.Spec, svc.Spec, old.Annotations = tc.old, tc.spec, map[string]string{metalLBAddresses: tc.held}
			f.expectReserved(f.replica(), Request{Service: svc, Old: old}, tc.want)
		})
	}
}

// Requests reserve and bind in random order, through replicas whose caches lag by random amounts.
func TestAnyOrderOfStepsFillsThePoolExactlyOnce(t *testing.T) {
	for seed := range uint64(5) {
		f := newHarness(t, "vcd", "192.0.2.0/29")
		random := rand.New(rand.NewPCG(seed, 0))
		replicas := []*Allocator{f.replica(), f.replica(), f.replica()}
		var pending []*corev1.Service
		for i := range 12 {
			pending = append(pending, f.service(fmt.Sprint("svc", i), ""))
		}
		winners := map[string]string{}
		for len(pending) > 0 {
			replicas[random.IntN(3)].claims.claims = f.claims()
			at, replica := random.IntN(len(pending)), replicas[random.IntN(3)]
			svc := pending[at]
			if svc.Spec.LoadBalancerIP == "" {
				reserved, err := replica.Reserve(t.Context(), Request{Service: svc}, &f.cfg.Pools[0], nil)
				apiserver.Must(t, err)
				if len(reserved) > 0 {
					svc.Spec.LoadBalancerIP = reserved[0].String()
					continue
				}
			} else if replica.Bind(t.Context(), Request{Service: svc}).Denials == nil {
				if earlier, twice := winners[svc.Spec.LoadBalancerIP]; twice {
					t.Fatalf("seed %d: %s went to %s and is %s", seed, svc.Spec.LoadBalancerIP, svc.Name, earlier)
				}
				winners[svc.Spec.LoadBalancerIP] = "bound " + svc.Name
			}
			pending = append(pending[:at], pending[at+1:]...)
		}
		if len(winners) != 8 {
			t.Errorf("seed %d: %d of 8 addresses were given", seed, len(winners))
		}
		f.expectClaims(winners)
	}
}
