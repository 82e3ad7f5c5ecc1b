package config

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/lbshim/lbshim/internal/finding"
)

// reservations is Pool.Reserved, parsed and indexed both ways.
type reservations struct {
	addresses map[types.NamespacedName][]netip.Addr
	owners    map[netip.Addr]types.NamespacedName
}

// ReservingPool returns the first pool that keeps an address for a Service, or nil.
func (c *Config) ReservingPool(namespace, name string) *Pool {
	for i := range c.Pools {
		if len(c.Pools[i].Reservation(namespace, name)) > 0 {
			return &c.Pools[i]
		}
	}
	return nil
}

// Reservation returns the addresses that the pool keeps for a Service: at most one of each family.
func (p *Pool) Reservation(namespace, name string) []netip.Addr {
	return p.reservations.addresses[types.NamespacedName{Namespace: namespace, Name: name}]
}

// ReservedFor finds the Service for which the pool keeps an address.
func (p *Pool) ReservedFor(address netip.Addr) (types.NamespacedName, bool) {
	owner, reserved := p.reservations.owners[address]
	return owner, reserved
}

// ReservedAddresses returns all that the pool keeps for Services, in no order.
func (p *Pool) ReservedAddresses() []netip.Addr {
	return slices.Collect(maps.Keys(p.reservations.owners))
}

// compileShares covers who may have a pool's addresses: reservations and quotas.
func (c *Config) compileShares() field.ErrorList {
	var errs field.ErrorList
	for i := range c.Pools {
		errs = append(errs, c.Pools[i].compileReserved(field.NewPath("pools").Index(i).Child("reserved"))...)
	}
	for i := range c.Policy.Rules {
		errs = append(errs, c.checkQuota(field.NewPath("policy", "rules").Index(i).Child("quota"), c.Policy.Rules[i].Quota)...)
	}
	return errs
}

func (c *Config) checkQuota(path *field.Path, quota map[string]*int) field.ErrorList {
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(quota)) {
		path, most := path.Key(name), quota[name]
		switch pool, known := c.Pool(name); {
		case most == nil:
			errs = append(errs, field.Required(path, "give a number; for no limit, leave the pool out"))
		case *most < 0:
			errs = append(errs, field.Invalid(path, *most, "must be 0 or more; for no limit, leave the pool out"))
		case !known:
			errs = append(errs, field.Invalid(path, *most, "no pool is named "+finding.Quote(name)+"; add it to pools or correct the name"))
		case !pool.Allocates():
			errs = append(errs, field.Invalid(path, *most, "this pool has no addresses, so lbshim hands out none and cannot count them"))
		}
	}
	return errs
}

func (p *Pool) compileReserved(path *field.Path) field.ErrorList {
	if len(p.Reserved) > 0 && !p.Allocates() {
		return field.ErrorList{field.Forbidden(path, "needs addresses: lbshim hands out none from this pool")}
	}
	var errs field.ErrorList
	p.reservations = reservations{map[types.NamespacedName][]netip.Addr{}, map[netip.Addr]types.NamespacedName{}}
	for _, key := range slices.Sorted(maps.Keys(p.Reserved)) {
		namespace, name, _ := strings.Cut(key, "/")
		if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Label(name)) > 0 {
			errs = append(errs, field.Invalid(path, key, "not a Service's namespace/name, such as team-a/web; there are no wildcards"))
			continue
		}
		for text := range strings.SplitSeq(p.Reserved[key], ",") {
			if cause := p.reserve(types.NamespacedName{Namespace: namespace, Name: name}, text); cause != "" {
				errs = append(errs, field.Invalid(path.Key(key), text, cause))
			}
		}
	}
	return errs
}

// reserve returns why it cannot, or nothing.
func (p *Pool) reserve(owner types.NamespacedName, text string) string {
	address, ok := parseAddress(text)
	earlier, twice := p.ReservedFor(address)
	own := p.reservations.addresses[owner]
	switch {
	case !ok:
		return "not an address; for dual-stack, give one of each family with a comma between them"
	case twice:
		return "already reserved for " + earlier.String()
	case slices.ContainsFunc(own, func(other netip.Addr) bool { return other.Is4() == address.Is4() }):
		return "a second address of one family; a Service gets one of each"
	case !inRanges(p.Addresses, address):
		return "outside this pool's addresses"
	case inRanges(p.Exclude, address):
		return "in this pool's exclude; take it out there, as no other Service gets a reserved address"
	}
	p.reservations.addresses[owner], p.reservations.owners[address] = append(own, address), owner
	return ""
}

func inRanges(ranges []string, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(text string) bool {
		span, err := parseRange(text)
		return err == nil && span.Contains(address)
	})
}
