package status

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// readNodeAddresses is for source ranges. Without the right to list nodes, their warning stays and asks the user to look.
func (r *reader) readNodeAddresses(ctx context.Context) error {
	if !slices.ContainsFunc(r.services, func(svc *corev1.Service) bool { return r.asked(svc) && r.request(svc).NeedsNodes() }) {
		return nil
	}
	nodes, err := kube.Nodes(ctx, r.client)
	if kube.LacksPermission(err) {
		return nil
	}
	r.nodes = nodes
	return err
}

// noteTraffic spells out what a table only counts: the fault, and source ranges that would spoil its cure.
func (r *reader) noteTraffic(svc Service) {
	for _, f := range svc.Findings {
		if f.Code == finding.PodsBypass || f.Code == provider.CodeSourceRanges && svc.Changes() {
			r.note("%s/%s: %s", svc.Namespace, svc.Name, f.Message)
		}
	}
}
