package check

import (
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

const codeOutsidePool finding.Code = "address-outside-pool"

// poolName has no name for all of a provider's pools together.
type poolName struct {
	provider provider.Name
	name     string
}

// addressPool joins the pools of one name, since a repository may hold several clusters.
type addressPool struct {
	ranges []netipx.IPRange
	// unknown is set when a range is a variable, or left to a patch.
	unknown bool
}

func (r *related) addPool(found manifest.Pool) {
	for _, name := range slices.Compact([]poolName{{found.Provider, found.Name}, {found.Provider, ""}}) {
		if r.pools[name] == nil {
			r.pools[name] = &addressPool{}
		}
		pool := r.pools[name]
		pool.unknown = pool.unknown || len(found.Ranges) == 0
		for _, text := range found.Ranges {
			span, err := netipx.ParseIPRange(strings.ReplaceAll(text, " ", ""))
			if prefix, notPrefix := netip.ParsePrefix(text); notPrefix == nil {
				span, err = netipx.RangeOfPrefix(prefix.Masked()), nil
			}
			pool.ranges, pool.unknown = append(pool.ranges, span), pool.unknown || err != nil
		}
	}
}

// outsidePools only warns, as the cluster may have pools that the input lacks.
func (r *related) outsidePools(lb balancer) []finding.Finding {
	if lb.provider == nil || len(r.pools) == 0 {
		return nil
	}
	reading := lb.provider.Read(lb.Service)
	pool, where := r.pools[poolName{lb.provider.Name(), reading.Pool}], "every address pool"
	if reading.Pool != "" {
		where = "the address pool " + finding.Quote(reading.Pool)
	}
	if pool == nil || pool.unknown || len(reading.AddressFields) == 0 {
		return nil
	}
	var findings []finding.Finding
	for _, address := range reading.Addresses {
		if !slices.ContainsFunc(pool.ranges, func(span netipx.IPRange) bool { return span.Contains(address) }) {
			findings = append(findings, finding.New(finding.Warning, codeOutsidePool, reading.AddressFields[0],
				"%s is outside %s in these files, so the Service does not get it; request an address of the pool, or extend the pool",
				address, where))
		}
	}
	return findings
}
