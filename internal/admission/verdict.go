package admission

import (
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

// Verdict sorts a request's findings by what admission does with them.
type Verdict struct {
	Denials  []finding.Finding
	Warnings []finding.Finding
	// Silent holds notes, and all that audit mode keeps from the user.
	Silent []finding.Finding
	// Unserved is a pool whose address the Service needs and did not get.
	Unserved *config.Pool
}

func (v *Verdict) add(mode config.Mode, findings ...finding.Finding) {
	for _, f := range findings {
		switch {
		case mode == config.ModeIgnore:
		case f.Severity == finding.Note || mode == config.ModeAudit:
			v.Silent = append(v.Silent, f)
		case f.Severity == finding.Error && mode == config.ModeEnforce:
			v.Denials = append(v.Denials, f)
		default:
			v.Warnings = append(v.Warnings, f)
		}
	}
}

// withoutDenial is the mode for a fault that the request did not bring.
func withoutDenial(mode config.Mode) config.Mode {
	if mode == config.ModeEnforce {
		return config.ModeWarn
	}
	return mode
}

// WithViolation adds, by its mode, a violation that needs more than the request to find.
func (v Verdict) WithViolation(violation policy.Violation) Verdict {
	v.add(violation.Mode, violation.Finding)
	return v
}

// Denied reports whether the request must be refused.
func (v Verdict) Denied() bool { return len(v.Denials) > 0 }

// Findings returns all of them, worst first.
func (v Verdict) Findings() []finding.Finding {
	all := slices.Concat(v.Denials, v.Warnings, v.Silent)
	finding.Sort(all)
	return all
}

// AddressInUse reports whether the provider's own check denies the Service's address. A pool may know better why.
func (v Verdict) AddressInUse() bool {
	return slices.ContainsFunc(v.Denials, func(f finding.Finding) bool { return f.Code == provider.CodeAddressInUse })
}

// WithPoolDenials adds the allocator's denials in place of vaguer findings on the same address:
// the provider's advice to share it does not apply in a pool.
func (v Verdict) WithPoolDenials(denials ...finding.Finding) Verdict {
	if len(denials) > 0 {
		vague := func(f finding.Finding) bool { return f.Code == provider.CodeAddressInUse || f.Code == codePoolUnserved }
		v.Warnings = slices.DeleteFunc(v.Warnings, vague)
		v.Denials = append(slices.DeleteFunc(v.Denials, vague), denials...)
	}
	return v
}

// StoredFindings returns all that is wrong with a Service at rest, worst first. It reads neither req.Old nor req.User.
func StoredFindings(cfg *config.Config, req Request) []finding.Finding {
	req.User = authenticationv1.UserInfo{}
	findings := append(req.settingFindings(cfg, req.Service), IneffectiveIntents(cfg, req.Service, req.Selection)...)
	findings = req.Scope(cfg).Apply(findings)
	for _, violation := range Audit(cfg, req) {
		findings = append(findings, violation.Finding)
	}
	finding.Sort(findings)
	return findings
}

// Audit returns the rules that a stored Service breaks, in any mode but ignore and whoever wrote it.
func Audit(cfg *config.Config, req Request) []policy.Violation {
	req.User = authenticationv1.UserInfo{}
	svc := req.Service
	return req.Scope(cfg).Judge(policy.Subject{Service: svc, Selection: req.Selection, Applied: storedRecord(svc), Stored: svc})
}

// IneffectiveIntents returns what admission would say of a stored Service's neutral annotations at its next update.
func IneffectiveIntents(cfg *config.Config, svc *corev1.Service, selection provider.Selection) []finding.Finding {
	if !isLoadBalancer(svc) {
		return nil
	}
	// Rules have no say in an unchanged Service's translation.
	return translate(cfg, policy.Scope{}, Request{Service: svc, Old: svc, Selection: selection}).warnings
}
