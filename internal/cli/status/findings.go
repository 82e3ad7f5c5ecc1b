package status

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

// Check is a kind of findings, which the user's rights or the provider may rule out.
type Check string

const (
	// CheckAnnotations needs a provider whose keys lbshim knows.
	CheckAnnotations Check = "annotations"
	// CheckConflicts needs the Services of every namespace.
	CheckConflicts Check = "conflicts"
	// CheckPolicy needs the config, and the labels that its rules select by.
	CheckPolicy Check = "policy"
	// CheckQuota needs every Service, and the claims on pool addresses.
	CheckQuota Check = "quota"
)

// Violation is a finding that breaks a rule.
type Violation struct {
	finding.Finding
	// Mode is what admission does with a request that brings it.
	Mode config.Mode `json:"mode"`
}

// MayBreakMore reports whether some rule was not checked.
func (s Service) MayBreakMore() bool {
	return slices.Contains(s.Unchecked, CheckPolicy) || slices.Contains(s.Unchecked, CheckQuota)
}

func (s *snapshot) request(svc *corev1.Service) admission.Request {
	return admission.Request{
		Service: svc, Selection: s.selection(svc), Now: s.now, Nodes: s.nodes,
		NamespaceLabels: s.namespaceLabels[svc.Namespace], GatewayNamespaceLabels: s.namespaceLabels[policy.GatewayNamespace(svc)],
	}
}

func (s *snapshot) lacksLabels(svc *corev1.Service) bool {
	return s.hiddenNamespaces[svc.Namespace] || s.hiddenNamespaces[policy.GatewayNamespace(svc)]
}

// isGuess is true for a rule that may match only because labels are missing.
func (s *snapshot) isGuess(svc *corev1.Service, rule string) bool {
	return s.lacksLabels(svc) && slices.ContainsFunc(s.cfg.Policy.Rules, func(r config.Rule) bool {
		return r.Name == rule && r.NamespaceSelector != nil
	})
}

func (s *snapshot) judge(
	svc *corev1.Service, index provider.PeerIndex, decision ipmode.Decision,
) ([]finding.Finding, []Violation) {
	req := s.request(svc)
	req.Peers = index.Of(svc, req.Selection)
	unweighed := ipam.UnmetReservations(s.cfg, svc, req.Selection)
	if bypass, found := ipmode.Bypass(decision, svc); found {
		unweighed = append(unweighed, bypass)
	}
	findings := append(admission.StoredFindings(s.cfg, req), req.Scope(s.cfg).Apply(unweighed)...)
	for _, v := range s.overQuota[svc] {
		findings = append(findings, v.Finding)
	}
	finding.Sort(findings)
	findings = slices.DeleteFunc(findings, func(f finding.Finding) bool { return s.isGuess(svc, f.Rule) })
	violations := []Violation{}
	for _, v := range append(admission.Audit(s.cfg, req), s.overQuota[svc]...) {
		if !s.isGuess(svc, v.Rule.Name) {
			violations = append(violations, Violation{v.Finding, v.Mode})
		}
	}
	slices.SortFunc(violations, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return findings, violations
}

func (s *snapshot) unchecked(svc *corev1.Service, selection provider.Selection) []Check {
	checks := []Check{}
	if !selection.Readable() {
		checks = append(checks, CheckAnnotations)
	}
	if s.partial && selection.Provider != nil && selection.Provider.NeedsPeers() {
		checks = append(checks, CheckConflicts)
	}
	if s.policyUnknown || s.lacksLabels(svc) {
		checks = append(checks, CheckPolicy)
	}
	if !s.claimsKnown && s.countsAgainstQuota(svc) {
		checks = append(checks, CheckQuota)
	}
	return checks
}

func (s *snapshot) countsAgainstQuota(svc *corev1.Service) bool {
	return slices.ContainsFunc(s.request(svc).Scope(s.cfg).Quotas(), func(quota policy.Quota) bool {
		return slices.ContainsFunc(ipam.Uses(s.cfg, nil, []*corev1.Service{svc}, s.selection), func(use ipam.Use) bool {
			return use.Pool == quota.Pool && use.Used > 0
		})
	})
}
