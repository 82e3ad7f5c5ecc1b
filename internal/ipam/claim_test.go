package ipam

import (
	"net/netip"
	"os"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func storedLeases(t *testing.T) []coordinationv1.Lease {
	text, err := os.ReadFile("testdata/v1.yaml")
	apiserver.Must(t, err)
	var leases coordinationv1.LeaseList
	apiserver.Must(t, yaml.UnmarshalStrict(text, &leases))
	return leases.Items
}

func (f *harness) createLease(lease *coordinationv1.Lease) {
	_, err := f.store.leases.Create(f.Context(), lease, metav1.CreateOptions{})
	apiserver.Must(f, err)
}

func TestStoredClaimsOfTheFirstFormatOpen(t *testing.T) {
	f := newHarness(t, "vcd", "192.0.2.1")
	want := []Claim{
		{Address: first, Pool: "private", State: Bound, Namespace: "team-a", Name: "web", UID: "0b9d7c1e-5f0a-4c55-9d57-3f6e1a2b8c44"},
		{Address: netip.MustParseAddr("2001:db8::"), Pool: "private", State: Reserved, Namespace: "team-a", GenerateName: "job-"},
	}
	for i, lease := range storedLeases(t) {
		f.createLease(&lease)
		got := f.claims()[want[i].Address]
		if got.version = (version{}); got != want[i] {
			t.Errorf("read %+v, want %+v", got, want[i])
		}
		if written := want[i].lease(*lease.Spec.RenewTime); !equality.Semantic.DeepEqual(written, &lease) {
			t.Errorf("the format has changed: wrote %v, want %v", written, &lease)
		}
	}
}

func TestAnUnreadableClaimStaysTakenAndUntouched(t *testing.T) {
	for name, damage := range map[string]func(*coordinationv1.Lease){
		"a later format": func(lease *coordinationv1.Lease) { lease.Labels[api.LabelClaim] = "v2" },
		"no annotations": func(lease *coordinationv1.Lease) { lease.Annotations = nil },
		"no labels":      func(lease *coordinationv1.Lease) { lease.Labels = nil },
	} {
		t.Run(name, func(t *testing.T) {
			f := newHarness(t, "vcd", "192.0.2.1-192.0.2.2")
			lease := &storedLeases(t)[0]
			damage(lease)
			f.createLease(lease)
			f.sweepPastGrace()
			f.expectBind(f.replica(), Request{Service: f.service("a", "192.0.2.1")}, codeAddressTaken)
			f.expectReserved(f.replica(), Request{Service: f.service("a", "")}, "192.0.2.2")
		})
	}
}
