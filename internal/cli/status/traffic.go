package status

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipmode"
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
	for i := range nodes {
		r.nodes = append(r.nodes, &nodes[i])
	}
	return err
}

func (s *snapshot) withBypass(findings []finding.Finding, decision ipmode.Decision, svc *corev1.Service) []finding.Finding {
	if bypass, found := ipmode.Bypass(decision, svc); found {
		findings = append(findings, s.request(svc).Scope(s.cfg).Apply([]finding.Finding{bypass})...)
		finding.Sort(findings)
	}
	return findings
}

// noteTraffic spells out what a table only counts: the fault, and source ranges that would spoil its cure.
func (r *reader) noteTraffic(svc Service) {
	for _, f := range svc.Findings {
		if f.Code == finding.PodsBypass || f.Code == provider.CodeSourceRanges && svc.Changes() {
			r.note("%s/%s: %s", svc.Namespace, svc.Name, f.Message)
		}
	}
}
