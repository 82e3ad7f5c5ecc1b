package status

import (
	"context"

	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipam"
)

func (r *reader) readPools(ctx context.Context) error {
	if r.partial || !ipam.Needed(r.cfg) {
		return nil
	}
	var err error
	if r.release != nil {
		r.claims, err = ipam.NewStore(r.client, r.release.Namespace).List(ctx)
	}
	r.claimsKnown = err == nil
	r.report.Pools = ipam.Uses(r.cfg, r.claims, r.services, r.selection)
	for _, held := range r.claims {
		if r.Name == "" && r.otherTypes[held.UID] {
			r.note("%s stays claimed by %s/%s, which is no longer a LoadBalancer; to free it, "+
				"delete that Service or remove the address from it",
				held.Address, finding.Plain(held.Namespace), finding.Plain(held.Name))
		}
	}
	return r.doWithout(err, "pool use leaves out addresses that are claimed and not yet in use")
}
