package ipam

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func (f *harness) reserveForWeb(addresses, reserved string) {
	f.reconfigure("{provider: metallb, pools: [{name: private, addresses: [%s], reserved: {%s/web: %q}}]}", addresses, f.namespace, reserved)
}

func TestOnlyItsServiceGetsAReservedAddress(t *testing.T) {
	f := newHarness(t, "metallb", "192.0.2.1")
	f.reserveForWeb("192.0.2.1-192.0.2.2", "192.0.2.1")
	other := Request{Service: f.service("other", "")}
	f.expectReserved(f.replica(), other, "192.0.2.2", first)
	f.bind(f.service("other", "192.0.2.2"))

	late := Request{Service: f.service("late", "")}
	f.expectReserved(f.replica(), late, "")
	if got := f.replica().Unmet(t.Context(), late, &f.cfg.Pools[0]); got.Code != codePoolFull {
		t.Errorf("got %s", got)
	}
	f.expectBind(f.replica(), Request{Service: f.service("late", "192.0.2.1")}, codeAddressReserved)
	if use := Uses(f.cfg, nil, nil, f.services.Select)[0]; use.Used != 1 {
		t.Errorf("got %+v", use)
	}
	// The second time, the claim of the Service's predecessor is still there.
	for range 2 {
		f.expectReserved(f.replica(), Request{Service: f.service("web", "")}, "192.0.2.1", netip.MustParseAddr("192.0.2.2"))
		f.bind(f.service("web", "192.0.2.1"))
	}
}

func TestADualStackServiceGetsEachReservedFamily(t *testing.T) {
	f := newHarness(t, "metallb", "192.0.2.1")
	svc := f.service("web", "")
	svc.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	for reserved, want := range map[string]string{"2001:db8::7,192.0.2.7": "192.0.2.7 2001:db8::7", "192.0.2.7": "192.0.2.7 2001:db8::"} {
		f.reserveForWeb("192.0.2.0/28, '2001:db8::/64'", reserved)
		f.expectReserved(f.replica(), Request{Service: svc}, want)
	}
}

func TestAReservationTakesNothingFromTheServiceThatHasTheAddress(t *testing.T) {
	f := newHarness(t, "metallb", "192.0.2.1-192.0.2.9")
	holder, web := f.service("holder", "192.0.2.1"), f.service("web", "192.0.2.5")
	f.bind(holder)
	f.bind(web)
	f.reserveForWeb("192.0.2.1-192.0.2.9", "192.0.2.1")
	for _, svc := range []*corev1.Service{holder, web} {
		parked := svc.DeepCopy()
		parked.Spec.Type = corev1.ServiceTypeClusterIP
		for _, old := range []*corev1.Service{svc, parked} {
			req := Request{Service: svc, Old: old}
			f.expectReserved(f.replica(), req, svc.Spec.LoadBalancerIP, netip.MustParseAddr(svc.Spec.LoadBalancerIP))
			f.expectBind(f.replica(), req, "")
		}
		if got := UnmetReservations(f.cfg, svc, f.services.Select(svc)); len(got) != 1 || !strings.Contains(got[0].Message, "192.0.2.1") {
			t.Errorf("%s has the findings %v", svc.Name, got)
		}
	}
	again := f.service("web", "192.0.2.1")
	if got := fmt.Sprint(f.replica().Bind(t.Context(), Request{Service: again})); !strings.Contains(got, "another Service had it first") {
		t.Errorf("got %s", got)
	}
	if got := UnmetReservations(f.cfg, again, f.services.Select(again)); len(got) > 0 {
		t.Errorf("got %v", got)
	}
	// Made again, the holder is a new Service.
	f.expectReserved(f.replica(), Request{Service: f.service("holder", "")}, "192.0.2.2")
}
