package admission

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

// StoredFindings returns all that is wrong with a Service at rest, worst first. It reads neither req.Old nor req.User.
func StoredFindings(cfg *config.Config, req Request) []finding.Finding {
	findings := append([]finding.Finding{}, intent.CheckKeys(req.Service.Annotations)...)
	findings = append(findings, IneffectiveIntents(cfg, req.Service, req.Selection)...)
	findings = append(findings, req.vendorFindings(req.Service)...)
	for _, violation := range Audit(cfg, req.Service, req.Selection, req.NamespaceLabels) {
		findings = append(findings, violation.Finding)
	}
	finding.Sort(findings)
	return findings
}

// Audit returns the rules that a stored Service breaks, whatever their mode and whoever wrote it.
func Audit(cfg *config.Config, svc *corev1.Service, selection provider.Selection, namespaceLabels map[string]string) []policy.Violation {
	scope := policy.For(cfg, svc.Namespace, namespaceLabels, authenticationv1.UserInfo{})
	return scope.Judge(policy.Subject{Service: svc, Selection: selection, Applied: storedRecord(svc), Stored: svc})
}

// IneffectiveIntents returns what admission would say of a stored Service's neutral annotations at its next update.
func IneffectiveIntents(cfg *config.Config, svc *corev1.Service, selection provider.Selection) []finding.Finding {
	if !isLoadBalancer(svc) {
		return nil
	}
	// Rules have no say in an unchanged Service's translation.
	return translate(cfg, policy.Scope{}, Request{Service: svc, Old: svc, Selection: selection}).warnings
}
