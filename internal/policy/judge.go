package policy

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	codeForbiddenAnnotation finding.Code = "policy-forbidden-annotation"
	codeUnreadable          finding.Code = "policy-unknown-provider"
	codeUnmappedClass       finding.Code = "policy-unmapped-class"
	codeAdoption            finding.Code = "policy-adoption"
)

// Subject is a Service to judge.
type Subject struct {
	Service   *corev1.Service
	Selection provider.Selection
	// Applied is what lbshim is known to have written, never what the Service merely claims.
	Applied intent.Record
	// PendingPool is the pool whose address the Service has yet to get.
	PendingPool *config.Pool
	// Stored is the Service at rest, if there is one. The keys on it that its controller writes back are the
	// controller's, and advice to remove one could cost the load balancer.
	Stored *corev1.Service
	// ViaStatus opens those keys too, unless they adopt: MetalLB, which the default ccmUsers miss, writes one with its status.
	ViaStatus bool
}

// Violation is one way in which a Service breaks one rule.
type Violation struct {
	finding.Finding
	Rule *config.Rule
	// Mode is what the rule's findings or else the policy's give the code, or else the rule's own.
	Mode config.Mode

	// facts are the offending settings in full, where the message may group or shorten them.
	facts []string
}

type fact struct {
	rule *config.Rule
	code finding.Code
	text string
}

// Facts are all the ways in which one state of a Service breaks the rules.
type Facts map[fact]bool

// FactsOf indexes violations.
func FactsOf(violations []Violation) Facts {
	facts := Facts{}
	for _, v := range violations {
		for _, text := range v.facts {
			facts[fact{v.Rule, v.Code, text}] = true
		}
	}
	return facts
}

// Within reports whether an earlier state of the Service already broke the rule in all of these ways.
func (v Violation) Within(earlier Facts) bool {
	return !slices.ContainsFunc(v.facts, func(text string) bool { return !earlier[fact{v.Rule, v.Code, text}] })
}

// Violation words one, with the rule's name before the text and its message after. Drop it if its Mode is ignore.
func (s Scope) Violation(rule *config.Rule, code finding.Code, field, format string, args ...any) Violation {
	broken := finding.New(finding.Error, code, field, "rule %s %s", finding.Quote(rule.Name), fmt.Sprintf(format, args...))
	broken.Rule, broken.Message = rule.Name, withMessage(broken.Message, rule)
	return Violation{Finding: broken, Rule: rule, Mode: cmp.Or(rule.Findings[code], s.cfg.Policy.Findings[code], rule.Mode)}
}

// Judge returns every violation of every matching rule that no exception lifts, in any mode but ignore.
func (s Scope) Judge(subject Subject) []Violation {
	if len(s.covers) == 0 {
		return nil
	}
	j := judge{Subject: subject, scope: s}
	if p := subject.Selection.Provider; subject.Selection.Readable() {
		j.served, j.reading = intent.Service{Service: subject.Service, Provider: p, Config: s.cfg}, p.Read(subject.Service)
	}
	for _, c := range s.covers {
		if c.excepted {
			continue
		}
		j.rule = c.Rule
		j.forbiddenAnnotations()
		j.annotationValues()
		j.requiredAnnotations()
		if j.rule.Allow.Limits() {
			j.limits()
		}
	}
	return j.violations
}

// judge collects one Service's violations, rule by rule.
type judge struct {
	Subject
	scope Scope
	// served has no provider when lbshim cannot read the load balancer.
	served  intent.Service
	reading provider.Reading

	rule       *config.Rule
	violations []Violation
}

func (j *judge) report(code finding.Code, field string, facts []string, format string, args ...any) {
	if violation := j.scope.Violation(j.rule, code, field, format, args...); violation.Mode != config.ModeIgnore {
		violation.facts = facts
		j.violations = append(j.violations, violation)
	}
}

func (j *judge) forbiddenAnnotations() {
	for key, value := range j.Service.Annotations {
		if key == api.AnnotationApplied || !j.forbids(key) || j.Applied.Wrote(key, value) {
			continue
		}
		switch only, fixed := j.fixedValue(key); {
		case j.writtenBack(key), fixed && value == only:
		case fixed:
			j.report(codeForbiddenAnnotation, key, []string{key + "=" + value}, "forbids any value but %s; use that", finding.Quote(only))
		default:
			j.report(codeForbiddenAnnotation, key, []string{key + "=" + value}, "forbids this annotation; remove it")
		}
	}
}

func (j *judge) writtenBack(key string) bool {
	if j.served.Provider == nil || !j.served.Provider.WritesBack(key) {
		return false
	}
	return j.Stored != nil && j.Stored.Annotations[key] == j.Service.Annotations[key] ||
		j.ViaStatus && !slices.Contains(j.reading.AdoptionKeys, key)
}

// limits are the checks that need a reading of the load balancer. Each skips a rule that does not set it.
var limits = []func(*judge){(*judge).adoption, (*judge).proxyProtocol, (*judge).l4Mode, (*judge).clientIP, (*judge).ipPool}

func (j *judge) limits() {
	j.ipMode()
	switch class := j.Service.Spec.LoadBalancerClass; {
	case j.Selection.UnmappedClass && class != nil:
		j.report(codeUnmappedClass, "spec.loadBalancerClass", []string{fingerprint(j.Service)},
			"limits load balancers, and lbshim cannot read those of class %s; remove the class, "+
				"or have it mapped under classes in lbshim's config",
			finding.Quote(*class))
	case j.served.Provider == nil:
		j.report(codeUnreadable, editedField(j.Stored, j.Service), []string{fingerprint(j.Service)},
			"limits load balancers, and lbshim does not know how this cluster's controller builds them; "+
				"have provider set to a supported one in lbshim's config")
	default:
		for _, limit := range limits {
			limit(j)
		}
	}
}

func (j *judge) adoption() {
	for _, key := range j.reading.AdoptionKeys {
		if value := j.Service.Annotations[key]; !j.Applied.Wrote(key, value) && !j.writtenBack(key) {
			j.report(codeAdoption, key, []string{key + "=" + value},
				"limits load balancers, and this key can attach the Service to an existing one that is outside those limits; remove it")
		}
	}
}
