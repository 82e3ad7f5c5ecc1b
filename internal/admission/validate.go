package admission

import (
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	// CodePoolUnserved is the denial that goes with Verdict.Unserved.
	CodePoolUnserved finding.Code = "pool-exhausted"

	codePoolPending  finding.Code = "pool-address-pending"
	codeUntranslated finding.Code = "intent-untranslated"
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

// Denied reports whether the request must be refused.
func (v Verdict) Denied() bool { return len(v.Denials) > 0 }

// Findings returns all of them, worst first.
func (v Verdict) Findings() []finding.Finding {
	all := slices.Concat(v.Denials, v.Warnings, v.Silent)
	finding.Sort(all)
	return all
}

// Validate judges a Service that has been through Mutate.
func Validate(cfg *config.Config, req Request) Verdict {
	if Passes(cfg, req) {
		return Verdict{}
	}
	scope := req.scope(cfg)
	v := newValidation(cfg, scope, req)
	t := translate(cfg, scope, req)
	expected := Mutation{Pool: t.pool, record: t.record, refusals: t.refusals}
	violations, reproduced := v.violations(expected), false
	// So far the keys that Mutate has just written have counted as the user's. That is stricter, and much cheaper.
	if len(violations) > 0 || len(t.refusals) > 0 || t.svc != t.incoming || t.pool != nil {
		var again Mutation
		if _, again, reproduced = reproduce(cfg, scope, req); reproduced {
			expected, violations = again, v.violations(again)
		}
	}
	if pool := expected.Pool; pool != nil {
		v.Unserved = pool
		v.add(config.ModeEnforce, finding.New(finding.Error, CodePoolUnserved, intent.Key(provider.IntentIPPool),
			"pool %s gave this Service no address; free one, or choose another pool", finding.Quote(pool.Name)))
	}
	if !reproduced {
		v.untranslated(expected)
	}
	return v.finish(expected.refusals, violations)
}

// Review is both steps for a caller that hands out no addresses, such as an offline check.
func Review(cfg *config.Config, req Request) (Mutation, Verdict) {
	mutation := Mutate(cfg, req)
	if Passes(cfg, req) {
		return mutation, Verdict{}
	}
	if assigned, err := mutation.Assign(mutation.Preferred...); err == nil {
		mutation = assigned
	}
	req.Service = mutation.Service
	v := newValidation(cfg, req.scope(cfg), req)
	v.Warnings = slices.Clone(mutation.Warnings)
	if pool := mutation.Pool; pool != nil {
		v.add(config.ModeWarn, finding.New(finding.Note, codePoolPending, intent.Key(provider.IntentIPPool),
			"the Service gets an address from pool %s when a cluster admits it", finding.Quote(pool.Name)))
	}
	return mutation, v.finish(mutation.refusals, v.violations(mutation))
}

// Audit returns the rules that a stored Service breaks, whatever their mode and whoever wrote it.
func Audit(cfg *config.Config, svc *corev1.Service, selection provider.Selection, namespaceLabels map[string]string) []policy.Violation {
	scope := policy.For(cfg, svc.Namespace, namespaceLabels, authenticationv1.UserInfo{})
	return scope.Judge(policy.Subject{Service: svc, Selection: selection, Applied: storedRecord(svc), Stored: svc})
}

// Unhonoured returns what admission would say of a stored Service's neutral annotations at its next update.
func Unhonoured(cfg *config.Config, svc *corev1.Service, selection provider.Selection) []finding.Finding {
	if !isLoadBalancer(svc) {
		return nil
	}
	// Rules have no say in an unchanged Service's translation.
	return translate(cfg, policy.Scope{}, Request{Service: svc, Old: svc, Selection: selection}).warnings
}

// storedRecord is empty when the record is unreadable.
func storedRecord(svc *corev1.Service) intent.Record {
	record, _ := intent.ParseRecord(svc.Annotations[api.AnnotationApplied])
	return record
}

// validation collects a verdict.
type validation struct {
	Verdict
	scope policy.Scope
	req   Request
	svc   *corev1.Service
	// neverDeny is set for a cloud controller.
	neverDeny bool
}

func newValidation(cfg *config.Config, scope policy.Scope, req Request) *validation {
	return &validation{scope: scope, req: req, svc: req.withStoredStatus(), neverDeny: policy.IsController(cfg, req.User)}
}

func (v *validation) finish(refusals []finding.Finding, violations []policy.Violation) Verdict {
	v.add(config.ModeEnforce, refusals...)
	v.add(v.scope.Mode(), intent.CheckKeys(v.svc.Annotations)...)
	v.vendorChecks()
	v.addViolations(violations)
	finding.Sort(v.Denials)
	finding.Sort(v.Warnings)
	finding.Sort(v.Silent)
	return v.Verdict
}

func (v *validation) add(mode config.Mode, findings ...finding.Finding) {
	for _, f := range findings {
		switch {
		case f.Severity == finding.Note || mode == config.ModeAudit:
			v.Silent = append(v.Silent, f)
		case f.Severity == finding.Error && mode == config.ModeEnforce && !v.neverDeny:
			v.Denials = append(v.Denials, f)
		default:
			v.Warnings = append(v.Warnings, f)
		}
	}
}

// addOld shows a fault that the request did not bring, without denying.
func (v *validation) addOld(mode config.Mode, f finding.Finding) {
	if mode == config.ModeEnforce {
		mode = config.ModeWarn
	}
	v.add(mode, f)
}

// untranslated refuses a new intent whose translation is missing, as it would be stored and do nothing.
func (v *validation) untranslated(expected Mutation) {
	for _, of := range intent.All {
		key := intent.Key(of)
		if _, asked := v.svc.Annotations[key]; !asked || !v.req.becomesLoadBalancer() && sameSetting(v.svc, v.req.Old, key) {
			continue
		}
		for written, value := range expected.record[of].Wrote {
			if !has(v.svc, written, value) {
				v.add(config.ModeEnforce, finding.New(finding.Error, codeUntranslated, key,
					"%s is missing, so lbshim's mutating webhook did not run or another one undid its work; try again, then run lbshim doctor", finding.Plain(written)))
			}
		}
	}
}

func (v *validation) violations(translated Mutation) []policy.Violation {
	subject := policy.Subject{
		Service: v.svc, Selection: v.req.Selection, Applied: translated.record, PendingPool: translated.Pool, ViaStatus: v.req.ViaStatus,
	}
	if !v.req.becomesLoadBalancer() {
		subject.Stored = v.req.Old
	}
	return v.scope.Judge(subject)
}

func (v *validation) addViolations(violations []policy.Violation) {
	var earlier []policy.Violation
	if len(violations) > 0 && !v.req.becomesLoadBalancer() {
		earlier = v.scope.Judge(policy.Subject{Service: v.req.Old, Selection: v.req.Selection})
	}
	for _, violation := range violations {
		if violation.Within(earlier) {
			v.addOld(violation.Rule.Mode, violation.Finding)
		} else {
			v.add(violation.Rule.Mode, violation.Finding)
		}
	}
}
