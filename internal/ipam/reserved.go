package ipam

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// This file is about the addresses that a pool's config reserves for Services. A claim's state Reserved is another matter.

const (
	codeAddressReserved  finding.Code = "pool-address-reserved"
	codeReservationUnmet finding.Code = "pool-reservation-unmet"
)

func reservedForOther(pool *config.Pool, address netip.Addr, svc *corev1.Service) bool {
	owner, reserved := pool.ReservedFor(address)
	return reserved && (owner.Namespace != svc.Namespace || owner.Name != svc.Name)
}

// barredFrom spares a stored Service that had the address before it was reserved, as through a change of type and back.
func (r Request) barredFrom(pool *config.Pool, claim Claim) bool {
	return reservedForOther(pool, claim.Address, r.Service) && (r.Old == nil || !claim.grantedTo(r.Service))
}

// notYours does not name the owner, who may be another tenant.
func notYours(field string, pool *config.Pool, address netip.Addr) finding.Finding {
	return finding.New(finding.Error, codeAddressReserved, field,
		"%s in pool %s is reserved for another Service; name a free address, or name none and set %s",
		address, finding.Quote(pool.Name), api.AnnotationIPPool)
}

// UnmetReservations says where a stored LoadBalancer Service and the pools' reservations disagree.
func UnmetReservations(cfg *config.Config, svc *corev1.Service, selection provider.Selection) (findings []finding.Finding) {
	if !hasReservations(cfg) {
		return nil
	}
	used := usedBy(svc, selection)
	warn := func(format string, args ...any) {
		findings = append(findings, finding.New(finding.Warning, codeReservationUnmet, addressField(svc, selection), format, args...))
	}
	for i := range cfg.Pools {
		pool := &cfg.Pools[i]
		for _, address := range used {
			if reservedForOther(pool, address, svc) {
				warn("%s in pool %s is reserved for another Service, which cannot have it while this one does; "+
					"move this Service, or have the reservation changed", address, finding.Quote(pool.Name))
			}
		}
		own := pool.Reservation(svc.Namespace, svc.Name)
		if len(own) > 0 && !slices.ContainsFunc(own, func(address netip.Addr) bool { return slices.Contains(used, address) }) {
			warn("pool %s reserves %s for this Service, which does not use it, and lbshim never moves a live load balancer; "+
				"name that address or make the Service again, or have the reservation changed", finding.Quote(pool.Name), own[0])
		}
	}
	return findings
}

func hasReservations(cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Pools, func(pool config.Pool) bool { return len(pool.Reserved) > 0 })
}
