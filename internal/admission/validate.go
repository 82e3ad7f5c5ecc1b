package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/policy"
)

const (
	codePoolUnserved finding.Code = "pool-exhausted"
	codePoolPending  finding.Code = "pool-address-pending"
	codeUntranslated finding.Code = "intent-untranslated"
)

// Validate judges a Service that has been through Mutate.
func Validate(cfg *config.Config, req Request) Verdict {
	if Skip(cfg, req) {
		return Verdict{}
	}
	v := &validation{scope: req.Scope(cfg), req: req, svc: req.withStoredStatus()}
	if req.dropsLoadBalancer() {
		v.checkTypeChange()
		return v.Verdict
	}
	t := translate(cfg, v.scope, req)
	expected := Mutation{Pool: t.pool, record: t.record, refusals: t.refusals}
	violations, verified := v.violations(expected), false
	// The fast path counts the keys that Mutate has just written as the user's, and is taken when even that finds nothing.
	if len(violations) > 0 || len(t.refusals) > 0 || t.svc != t.incoming || t.pool != nil {
		var again Mutation
		if _, again, verified = verifyRecord(cfg, v.scope, req); verified {
			expected, violations = again, v.violations(again)
		}
	}
	if v.Unserved = expected.Pool; v.Unserved != nil {
		v.add(config.ModeEnforce, finding.New(finding.Error, codePoolUnserved, api.AnnotationIPPool,
			"pool %s gave this Service no address; free one, or choose another pool", finding.Quote(v.Unserved.Name)))
	}
	if !verified {
		v.untranslated(expected)
	}
	v.add(config.ModeEnforce, expected.refusals...)
	v.checkFamilies(expected.record)
	v.checkSettings(cfg)
	v.addViolations(violations)
	finding.Sort(v.Denials)
	finding.Sort(v.Warnings)
	finding.Sort(v.Silent)
	return v.Verdict
}

// Review is Mutate and Validate for a caller that hands out no addresses, such as an offline check.
func Review(cfg *config.Config, req Request) (Mutation, Verdict) {
	mutation := Mutate(cfg, req)
	if assigned, err := mutation.Assign(mutation.Preferred...); err == nil {
		mutation = assigned
	}
	req.Service = mutation.Service
	verdict := Validate(cfg, req)
	verdict.Warnings = append(verdict.Warnings, mutation.Warnings...)
	verdict.Silent = append(verdict.Silent, mutation.silent...)
	if pool := verdict.Unserved; pool != nil {
		verdict.Denials = slices.DeleteFunc(verdict.Denials, func(f finding.Finding) bool { return f.Code == codePoolUnserved })
		pending, mode := req.Scope(cfg).Weigh(finding.New(finding.Note, codePoolPending, api.AnnotationIPPool,
			"the Service gets an address from pool %s when a cluster admits it", finding.Quote(pool.Name)))
		verdict.add(mode, pending)
	}
	return mutation, verdict
}

// validation collects a verdict.
type validation struct {
	Verdict
	scope policy.Scope
	req   Request
	svc   *corev1.Service
}

// untranslated refuses a new intent whose translation is missing, as it would be stored and do nothing.
func (v *validation) untranslated(expected Mutation) {
	for _, name := range intent.All {
		key := intent.Key(name)
		if _, asked := v.svc.Annotations[key]; !asked || !v.req.becomesLoadBalancer() && sameSetting(v.svc, v.req.Old, key) {
			continue
		}
		for written, value := range expected.record[name].Wrote {
			if !has(v.svc, written, value) {
				v.add(config.ModeEnforce, finding.New(finding.Error, codeUntranslated, key,
					"%s is missing, so lbshim's mutating webhook did not run or another one undid its work; "+
						"try again, then run lbshim doctor", finding.Plain(written)))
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
	var earlier policy.Facts
	if len(violations) > 0 && !v.req.becomesLoadBalancer() {
		before := v.scope.Before(v.req.Old, v.svc)
		earlier = policy.FactsOf(before.Judge(policy.Subject{Service: v.req.Old, Selection: v.req.Selection}))
	}
	for _, violation := range violations {
		if violation.Within(earlier) {
			v.add(withoutDenial(violation.Mode), violation.Finding)
		} else {
			v.add(violation.Mode, violation.Finding)
		}
	}
}
