package ipam

import (
	"math/big"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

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
	taken := map[netip.Addr]bool{}
	for _, claim := range claims {
		taken[claim.Address] = true
	}
	for address := range holdersOf(services, selectProvider) {
		taken[address] = true
	}
	var uses []Use
	for i := range cfg.Pools {
		pool := &cfg.Pools[i]
		if !pool.Allocates() {
			continue
		}
		for _, address := range pool.ReservedAddresses() {
			taken[address] = true
		}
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
