package ipam

import (
	"math/big"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/config"
)

// Use is how full a pool is.
type Use struct {
	Pool string   `json:"pool"`
	Size *big.Int `json:"size"`
	Used int      `json:"used"`
	Free *big.Int `json:"free"`
}

// Uses counts, for each pool that has addresses, those that are claimed, that the config reserves or that a Service uses.
// services are the LoadBalancer Services of every namespace.
func Uses(cfg *config.Config, claims []Claim, services []*corev1.Service, selectProvider selectFunc) []Use {
	taken := sets.KeySet(holdersOf(services, selectProvider))
	for _, claim := range claims {
		taken.Insert(claim.Address)
	}
	var uses []Use
	for i := range cfg.Pools {
		pool := &cfg.Pools[i]
		if !pool.Allocates() {
			continue
		}
		taken.Insert(pool.ReservedAddresses()...)
		use := Use{Pool: pool.Name, Size: pool.Range().Size()}
		for address := range taken {
			if pool.Range().Contains(address) {
				use.Used++
			}
		}
		use.Free = new(big.Int).Sub(use.Size, big.NewInt(int64(use.Used)))
		uses = append(uses, use)
	}
	return uses
}
