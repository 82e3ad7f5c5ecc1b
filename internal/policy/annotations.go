package policy

import (
	"maps"
	"slices"

	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	codeAnnotationValue    finding.Code = "policy-annotation-value"
	codeRequiredAnnotation finding.Code = "policy-required-annotation"
)

// annotationValues judges every spelling, whoever wrote it, since which of them wins is the controller's business.
func (j *judge) annotationValues() {
	for _, key := range slices.Sorted(maps.Keys(j.rule.Allow.Annotations)) {
		allowed := j.rule.Allow.Annotations[key]
		for _, value := range j.scope.cfg.Providers().Values(j.Service, key, j.Selection) {
			if allowed.Match(value.Text) {
				continue
			}
			quoted := make([]string, len(allowed))
			for i, pattern := range allowed {
				quoted[i] = finding.Quote(pattern)
			}
			j.report(codeAnnotationValue, value.Key, []string{value.Key + "=" + value.Text},
				"allows the values %s, not %s; %s", list(quoted), finding.Quote(value.Text), j.fixFor(key, value))
		}
	}
}

func (j *judge) fixFor(key string, value provider.Value) string {
	for _, name := range intent.All {
		if written, ok := j.Applied[name].Wrote[value.Key]; ok && written == value.Text {
			return "lbshim writes this for " + intent.Key(name) + ", so change that"
		}
	}
	switch {
	case value.Assumed:
		return "the controller assumes that when the annotation is missing, so set an allowed value"
	case value.Key != key:
		return "this is the same setting as " + key + ", so give that an allowed value and remove this key"
	}
	return "choose an allowed value"
}

func (j *judge) requiredAnnotations() {
	providers := j.scope.cfg.Providers()
	for _, key := range j.rule.RequireAnnotations {
		values := slices.DeleteFunc(providers.Values(j.Service, key, j.Selection), func(v provider.Value) bool {
			return v.Unread && v.Key != key
		})
		// An empty spelling can outrank the other.
		missing := len(values) == 0 || slices.ContainsFunc(values, func(v provider.Value) bool { return v.Text == "" })
		if missing && !providers.IsForeign(key, j.Selection) {
			fix := "give it a value"
			if value, fixed := j.fixedValue(key); fixed {
				fix = "set it to " + finding.Quote(value)
			}
			j.report(codeRequiredAnnotation, key, []string{key}, "requires this annotation; %s", fix)
		}
	}
}

// fixedValue is the default of a key that the rule both forbids and requires. Users may write it too, or a Service that is
// older than the rule could never meet it.
func (j *judge) fixedValue(key string) (value string, fixed bool) {
	value, fixed = j.rule.Defaults.Annotations[key]
	return value, fixed && j.rule.ForbidAnnotations.Match(key) && slices.Contains(j.rule.RequireAnnotations, key)
}

// forbids also takes the other spellings of a key whose value the rule fixes, by forbidding it beside a default.
func (j *judge) forbids(key string) bool {
	for fixed := range j.rule.Defaults.Annotations {
		if slices.Contains(j.scope.cfg.Providers().Spellings(fixed), key) && j.rule.ForbidAnnotations.Match(fixed) {
			return true
		}
	}
	return j.rule.ForbidAnnotations.Match(key)
}
