package ipmode

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	rfc6902 "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

var hold = Decision{Action: Hold, Reason: "ProxyProtocol"}

func always(decision Decision) func(*corev1.Service, Sync) Decision {
	return func(*corev1.Service, Sync) Decision { return decision }
}

func apply(t *testing.T, change Change, svc *corev1.Service) *corev1.Service {
	t.Helper()
	patch, err := rfc6902.DecodePatch(change.Patch(time.Unix(100, 0)).JSON())
	if err != nil {
		t.Fatal(err)
	}
	document, err := json.Marshal(svc)
	if err == nil {
		document, err = patch.Apply(document)
	}
	result := &corev1.Service{}
	if err == nil {
		err = json.Unmarshal(document, result)
	}
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestStatusWrites(t *testing.T) {
	atVIP, atProxy, held := fixture.New(fixture.At(vip, address)), fixture.New(fixture.At(proxy, address)), fixture.New(heldFor("TLSTermination"))
	overwritten, stale := fixture.With(held, fixture.At(vip, address)), fixture.With(held, fixture.At(vip))
	unkept := fixture.With(atVIP, func(svc *corev1.Service) { svc.Status.LoadBalancer.Ingress[0].IPMode = nil })
	for _, tc := range []struct {
		name             string
		decision         Decision
		stored, incoming *corev1.Service
		mode             corev1.LoadBalancerIPMode
		reason           Reason
	}{
		{"the first status is taken", hold, fixture.New(), atVIP, proxy, "ProxyProtocol"},
		{"the vendor's Proxy is not taken", hold, fixture.New(), atProxy, proxy, ""},
		{"nor reverted", Decision{Action: Revert}, atProxy, atProxy, proxy, ""},
		{"nor reverted for a condition that outlived its addresses", Decision{Action: Revert}, stale, held, proxy, ""},
		{"the reason follows the trigger", hold, held, overwritten, proxy, "ProxyProtocol"},
		{"no change holds what is held", Decision{Action: Keep}, held, overwritten, proxy, "TLSTermination"},
		{"even through a write that drops the condition", Decision{Action: Keep}, held, atVIP, proxy, "TLSTermination"},
		{"no change takes nothing", Decision{Action: Keep}, atVIP, atVIP, vip, ""},
		{"a patcher's own claim passes", hold, atVIP, held, proxy, "ProxyProtocol"},
		{"revert writes VIP", Decision{Action: Revert}, held, held, vip, ""},
		{"release leaves Proxy", Decision{Action: Release}, held, held, proxy, ""},
		{"release leaves a Proxy that the vendor's annotation asks for", Decision{Action: Release, asked: proxy}, held, held, proxy, ""},
		{"release undoes the hold policy for a VIP that it asks for", Decision{Action: Release, asked: vip}, held, held, vip, ""},
		{"an emptied status is let go", hold, held, stale, "", ""},
		{"a server that drops ipMode gets no claim", hold, fixture.New(), unkept, proxy, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := apply(t, PlanInFlight(always(tc.decision), tc.stored, tc.incoming), tc.incoming)
			if Current(got) != tc.mode || HeldReason(got) != tc.reason || HasCondition(got) != (tc.reason != "") {
				t.Errorf("got %+v, want %q held for %q", got.Status, tc.mode, tc.reason)
			}
		})
	}
}

func TestANewReasonIsNoTransition(t *testing.T) {
	svc := fixture.New(heldFor("TLSTermination"))
	if got := apply(t, Plan(hold, svc), svc).Status.Conditions[0].LastTransitionTime; got.Unix() != 1 {
		t.Errorf("lastTransitionTime moved to %v", got)
	}
}

func randomStatus(random *rand.Rand) *corev1.Service {
	svc := fixture.New()
	for range random.IntN(4) {
		mode := []corev1.LoadBalancerIPMode{vip, proxy}[random.IntN(2)]
		svc.Status.LoadBalancer.Ingress = append(svc.Status.LoadBalancer.Ingress, []corev1.LoadBalancerIngress{
			{IP: address, IPMode: &mode},
			{IP: "2001:db8::1", Hostname: "lb.example.com", IPMode: &mode, Ports: []corev1.PortStatus{{Port: 443}}},
			{Hostname: "lb.example.com"},
		}[random.IntN(3)])
	}
	for _, conditionType := range []string{"example.com/Before", api.ConditionIPModeManaged, "example.com/After"} {
		if random.IntN(2) == 0 {
			fixture.Condition(conditionType, "HTTP")(svc)
		}
	}
	return svc
}

func withoutOurs(svc *corev1.Service) {
	svc.Status.Conditions = slices.DeleteFunc(svc.Status.Conditions, func(c metav1.Condition) bool { return c.Type == api.ConditionIPModeManaged })
	for i, entry := range svc.Status.LoadBalancer.Ingress {
		if entry.IP != "" {
			svc.Status.LoadBalancer.Ingress[i].IPMode = nil
		}
	}
}

func TestAWriteTouchesOnlyWhatIsOursAndSettles(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		svc := randomStatus(random)
		decision := Decision{Action: []Action{Hold, Keep, Release, Revert}[random.IntN(4)], Reason: "ProxyProtocol"}
		got := apply(t, Plan(decision, svc), svc)
		switch {
		case !equality.Semantic.DeepEqual(fixture.With(got, withoutOurs), fixture.With(svc, withoutOurs)):
			t.Fatalf("%s changed what is not ours:\n%+v\n%+v", decision.Action, svc.Status, got.Status)
		case !Plan(decision, got).Empty():
			t.Fatalf("%s needs a second write after %+v", decision.Action, svc.Status)
		case decision.Action != Hold && !Held(svc) && !equality.Semantic.DeepEqual(got.Status.LoadBalancer, svc.Status.LoadBalancer):
			t.Fatalf("%s changed an ipMode that we do not hold: %+v", decision.Action, svc.Status)
		}
	}
}
