package ipam

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// BenchmarkPick is a dry run, which is a reservation less its one write, with no ledger to reuse.
func BenchmarkPick(b *testing.B) {
	for _, cidr := range []string{"10.0.0.0/19", "10.0.0.0/8", "2001:db8::/64"} {
		for _, used := range []int{50, 5000} {
			b.Run(fmt.Sprintf("%s/used=%d", cidr, used), func(b *testing.B) {
				cfg, err := config.Parse(fmt.Appendf(nil, "{provider: vcd, pools: [{name: a, addresses: [%q]}]}", cidr))
				apiserver.Must(b, err)
				services, claims := &serviceCache{cfg: cfg}, map[netip.Addr]Claim{}
				next := netip.MustParsePrefix(cidr).Addr()
				for range used {
					claims[next] = Claim{Address: next, State: Bound, version: version{resourceVersion: "1"}}
					services.items = append(services.items, &corev1.Service{Spec: corev1.ServiceSpec{LoadBalancerIP: next.String()}})
					next = next.Next()
				}
				allocator := &Allocator{cfg: cfg, services: services, claims: &claimCache{synced: services.Synced, claims: claims}}
				req := Request{Service: &corev1.Service{Spec: corev1.ServiceSpec{IPFamilies: []corev1.IPFamily{provider.FamilyOf(next)}}}, DryRun: true}
				for b.Loop() {
					allocator.shared.expires = time.Time{}
					if got, err := allocator.Reserve(b.Context(), req, &cfg.Pools[0], nil); err != nil || got[0] != next {
						b.Fatalf("got %v, %v", got, err)
					}
				}
			})
		}
	}
}
