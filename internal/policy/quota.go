package policy

import (
	"maps"
	"slices"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
)

const codeQuota finding.Code = "policy-quota"

// Quota is one rule's limit on one pool. Package ipam does the counting.
type Quota struct {
	Pool string
	Most int
	// IfExceeded has no count in it, so that it stays the same while other Services come and go.
	IfExceeded Violation
}

// Quotas returns those that hold for the Service, which counts against QuotaNamespace.
func (s Scope) Quotas() (quotas []Quota) {
	for _, c := range s.covers {
		if !c.quota || c.excepted {
			continue
		}
		for _, pool := range slices.Sorted(maps.Keys(c.Quota)) {
			most := *c.Quota[pool]
			violation := s.Violation(c.Rule, codeQuota, api.AnnotationIPPool,
				"gives each namespace a quota of %d in pool %s, and this Service's address is beyond it; "+
					"delete a Service that has one, even one that is no longer a LoadBalancer, or have the quota raised",
				most, finding.Quote(pool))
			if violation.Mode != config.ModeIgnore {
				quotas = append(quotas, Quota{Pool: pool, Most: most, IfExceeded: violation})
			}
		}
	}
	return quotas
}
