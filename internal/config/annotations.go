package config

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// AnnotationKeys lists the keys that the rule gives a default, limits or requires.
func (r *Rule) AnnotationKeys() []string {
	var keys []string
	r.eachAnnotationKey(nil, func(_ *field.Path, key string) { keys = append(keys, key) })
	return keys
}

func (r *Rule) eachAnnotationKey(path *field.Path, visit func(path *field.Path, key string)) {
	for _, key := range slices.Sorted(maps.Keys(r.Defaults.Annotations)) {
		visit(path.Child("defaults", "annotations"), key)
	}
	for _, key := range slices.Sorted(maps.Keys(r.Allow.Annotations)) {
		visit(path.Child("allow", "annotations"), key)
	}
	for i, key := range r.RequireAnnotations {
		visit(path.Child("requireAnnotations").Index(i), key)
	}
}

func (r *Rule) validateAnnotationKeys(path *field.Path) (errs field.ErrorList) {
	r.eachAnnotationKey(path, func(path *field.Path, key string) {
		switch {
		case strings.HasPrefix(key, api.Prefix):
			errs = append(errs, field.Invalid(path, key, "lbshim's own keys have fields of their own under defaults and allow"))
		case provider.IsField(key) || key == corev1.LastAppliedConfigAnnotation:
			errs = append(errs, field.Invalid(path, key, "not an annotation that a rule can govern"))
		case strings.ContainsAny(key, "*?"):
			errs = append(errs, field.Invalid(path, key, "give the whole key; only forbidAnnotations takes wildcards in keys"))
		default:
			errs = append(errs, annotationKeys(path, map[string]string{key: ""})...)
		}
	})
	for _, key := range slices.Sorted(maps.Keys(r.Allow.Annotations)) {
		if r.Allow.Annotations[key] == nil {
			errs = append(errs, field.Required(path.Child("allow", "annotations").Key(key),
				"list the allowed values, or [] for none"))
		}
	}
	return errs
}

// checkAnnotationRules needs the providers. A default that its rule forbids is no mistake: only lbshim may then set the key.
func (c *Config) checkAnnotationRules() (errs field.ErrorList, warnings []string) {
	if c.providers == nil {
		return nil, nil
	}
	warn := func(path *field.Path, f finding.Finding) {
		warnings = append(warnings, path.String()+": "+finding.Plain(f.Field)+": "+f.Message)
	}
	for i := range c.Policy.Rules {
		rule, path := &c.Policy.Rules[i], field.NewPath("policy", "rules").Index(i)
		checkName := func(path *field.Path, key string) {
			for _, f := range c.providers.CheckKeyName(key) {
				warn(path, f)
			}
		}
		rule.eachAnnotationKey(path, checkName)
		for at, key := range rule.ForbidAnnotations {
			if !strings.ContainsAny(key, "*?") {
				checkName(path.Child("forbidAnnotations").Index(at), key)
			}
		}
		path = path.Child("defaults", "annotations")
		for _, key := range slices.Sorted(maps.Keys(rule.Defaults.Annotations)) {
			value := rule.Defaults.Annotations[key]
			for _, f := range c.providers.CheckAnnotationDefault(key, value) {
				if f.Severity == finding.Error {
					errs = append(errs, field.Invalid(path.Key(key), value, f.Message))
				} else {
					warn(path, f)
				}
			}
			if cause := c.refusalOfDefault(rule, key, value); cause != "" {
				errs = append(errs, field.Invalid(path.Key(key), value, cause))
			}
		}
	}
	return errs, warnings
}

func (c *Config) refusalOfDefault(rule *Rule, key, value string) string {
	for _, spelling := range c.providers.Spellings(key) {
		if allowed, limited := rule.Allow.Annotations[spelling]; limited && !allowed.Match(value) {
			return "not in this rule's allow.annotations, so a Service that gets it breaks the rule; change one of the two"
		}
		if value == "" && slices.Contains(rule.RequireAnnotations, spelling) {
			return "an empty value does not meet this rule's requireAnnotations"
		}
		if _, twice := rule.Defaults.Annotations[spelling]; twice && spelling > key {
			return spelling + " is the same setting; keep one of the two"
		}
	}
	return ""
}
