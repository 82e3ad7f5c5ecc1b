package ipam

import (
	"iter"
	"maps"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"
)

// offerLife is longer than the claim cache should ever lag. Past it, the cost is one refused write.
const offerLife = 10 * time.Second

// offers remembers which addresses this replica gave out lately, so that its concurrent
// requests choose different ones without waiting for each other's writes.
type offers struct {
	mu sync.Mutex
	at map[netip.Addr]time.Time
}

// fresh chooses at random among the first few addresses that are not on offer.
func (o *offers) fresh(addresses iter.Seq[netip.Addr], few int, remember bool) (netip.Addr, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.at, func(_ netip.Addr, at time.Time) bool { return time.Since(at) > offerLife })
	var choices []netip.Addr
	for address := range addresses {
		if _, offered := o.at[address]; offered {
			continue
		}
		if choices = append(choices, address); len(choices) == few {
			break
		}
	}
	if len(choices) == 0 {
		return netip.Addr{}, false
	}
	return o.offer(choices[rand.IntN(len(choices))], remember), true
}

// stalest chooses the address that has gone longest without being offered.
func (o *offers) stalest(addresses iter.Seq[netip.Addr], remember bool) (netip.Addr, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var stalest netip.Addr
	for address := range addresses {
		if !stalest.IsValid() || o.at[address].Before(o.at[stalest]) {
			stalest = address
		}
	}
	if !stalest.IsValid() {
		return stalest, false
	}
	return o.offer(stalest, remember), true
}

func (o *offers) offer(address netip.Addr, remember bool) netip.Addr {
	if o.at == nil {
		o.at = map[netip.Addr]time.Time{}
	}
	if remember {
		o.at[address] = time.Now()
	}
	return address
}
