package ipam

import (
	"iter"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
)

// ledger is what the caches knew at one moment. Requests share it, so it is never changed.
type ledger struct {
	claims  map[netip.Addr]Claim
	holders holders
}

// sharedLedger reuses a ledger for ten times as long as it took to build, up to a second. In a large
// cluster, a burst of requests with a ledger each would use up the pod's memory.
type sharedLedger struct {
	mu      sync.Mutex
	current ledger
	expires time.Time
}

func (s *sharedLedger) get(build func() ledger) ledger {
	s.mu.Lock()
	defer s.mu.Unlock()
	if began := time.Now(); !began.Before(s.expires) {
		s.current = build()
		s.expires = time.Now().Add(min(10*time.Since(began), time.Second))
	}
	return s.current
}

// claim returns one that is not stored when the address has none.
func (l ledger) claim(address netip.Addr) Claim {
	if claim, ok := l.claims[address]; ok {
		return claim
	}
	return Claim{Address: address}
}

func (l ledger) usedByOther(address netip.Addr, svc *corev1.Service) bool {
	return l.holders.other(address, svc.Namespace, svc.Name) != nil
}

// isFree reports that the address has neither a claim nor a Service, and that the config keeps it for none.
func (l ledger) isFree(pool *config.Pool, address netip.Addr) bool {
	_, reserved := pool.ReservedFor(address)
	return !reserved && !l.claims[address].stored() && len(l.holders[address]) == 0
}

// bindable reports whether the Service may have the claim's address.
func (l ledger) bindable(pool *config.Pool, claim Claim, req Request) bool {
	return (!claim.stored() || claim.State == Reserved || claim.isFor(req.Service)) &&
		!l.usedByOther(claim.Address, req.Service) && !req.barredFrom(pool, claim)
}

func filter(addresses iter.Seq[netip.Addr], keep func(netip.Addr) bool) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		for address := range addresses {
			if keep(address) && !yield(address) {
				return
			}
		}
	}
}
