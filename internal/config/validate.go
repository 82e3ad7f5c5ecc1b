package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

var (
	modes         = []Mode{ModeAudit, ModeWarn, ModeEnforce}
	proxySettings = []ProxySetting{"none", "v1", "v2", "true"}

	// A pattern with any other character could never match, which would turn its rule off in silence.
	namespaceGlob  = regexp.MustCompile(`^[a-z0-9*?-]+$`)
	annotationGlob = regexp.MustCompile(`^[A-Za-z0-9*?./_-]+$`)
)

// compile validates the config and builds its parsed forms.
func (c *Config) compile() error {
	ipMode := field.NewPath("ipMode")
	errs := slices.Concat(
		oneOf(field.NewPath("apiVersion"), c.APIVersion, api.ConfigVersion),
		oneOf(field.NewPath("kind"), c.Kind, kind),
		c.compileProviders(),
		oneOf(ipMode.Child("action"), c.IPMode.Action, ActionPatch, ActionObserve, ActionDisabled),
		eachOneOf(ipMode.Child("when"), c.IPMode.When, TriggerProxyProtocol, TriggerTLSTermination, TriggerHTTP, TriggerAlways),
		c.Policy.compile(field.NewPath("policy")),
		c.compilePools(field.NewPath("pools")),
		c.compileShares(),
	)
	annotationErrs, _ := c.checkAnnotationRules()
	return append(errs, annotationErrs...).ToAggregate()
}

func (c *Config) compileProviders() field.ErrorList {
	var errs field.ErrorList
	names := provider.Names()
	for i, custom := range c.CustomProviders {
		path := field.NewPath("customProviders").Index(i)
		errs = append(errs, custom.Validate(path)...)
		if slices.ContainsFunc(c.CustomProviders[:i], func(other provider.Custom) bool { return other.Name == custom.Name }) {
			errs = append(errs, field.Duplicate(path.Child("name"), custom.Name))
		}
		if !slices.Contains(names, custom.Name) {
			names = append(names, custom.Name)
		}
	}
	errs = append(errs, oneOf(field.NewPath("provider"), c.Provider, append([]provider.Name{provider.Auto}, names...)...)...)
	for _, class := range slices.Sorted(maps.Keys(c.Classes)) {
		errs = append(errs, oneOf(field.NewPath("classes").Key(class), c.Classes[class], names...)...)
	}
	for _, name := range slices.Sorted(maps.Keys(c.ProviderVersions)) {
		path, version := field.NewPath("providerVersions").Key(string(name)), c.ProviderVersions[name]
		if errs = append(errs, oneOf(path, name, names...)...); !provider.IsVersion(version) {
			errs = append(errs, field.Invalid(path, version, "not a version such as v1.2.3"))
		}
	}
	errs = append(errs, annotationKeys(field.NewPath("providerDefaults"), c.ProviderDefaults)...)
	if len(errs) > 0 {
		return errs
	}
	set, err := provider.NewSet(provider.Settings{
		Default: c.Provider, Version: c.ProviderVersion, Versions: c.ProviderVersions,
		Defaults: c.ProviderDefaults, Classes: c.Classes, Custom: c.CustomProviders,
	})
	if err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("provider"), c.Provider, err.Error())}
	}
	c.providers = set
	return c.checkProviderDefaults(field.NewPath("providerDefaults"))
}

func (c *Config) checkProviderDefaults(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	c.providerWarnings = nil
	for _, key := range slices.Sorted(maps.Keys(c.ProviderDefaults)) {
		value := c.ProviderDefaults[key]
		for _, f := range c.providers.CheckDefault(key, value) {
			if f.Severity == finding.Error {
				errs = append(errs, field.Invalid(path.Key(key), value, f.Message))
			} else {
				c.providerWarnings = append(c.providerWarnings, path.Key(key).String()+": "+f.Message)
			}
		}
	}
	return errs
}

func (p *Policy) compile(path *field.Path) field.ErrorList {
	errs := slices.Concat(
		oneOf(path.Child("mode"), p.Mode, modes...),
		p.Exempt.Namespaces.validate(path.Child("exempt", "namespaces"), namespaceGlob, "a namespace"),
		p.GatewayControllerNamespaces.validate(path.Child("gatewayControllerNamespaces"), namespaceGlob, "a namespace"),
		p.Findings.validate(path.Child("findings")),
	)
	var names []string
	for i := range p.Rules {
		rule, rulePath := &p.Rules[i], path.Child("rules").Index(i)
		if slices.Contains(names, rule.Name) {
			errs = append(errs, field.Duplicate(rulePath.Child("name"), rule.Name))
		}
		names = append(names, rule.Name)
		errs = append(errs, rule.compile(rulePath, p.Mode)...)
	}
	for i := range p.Exceptions {
		errs = append(errs, p.Exceptions[i].compile(path.Child("exceptions").Index(i), names)...)
	}
	return errs
}

func (r *Rule) compile(path *field.Path, policyMode Mode) field.ErrorList {
	errs := slices.Concat(
		r.Namespaces.validate(path.Child("namespaces"), namespaceGlob, "a namespace"),
		r.ForbidAnnotations.validate(path.Child("forbidAnnotations"), annotationGlob, "an annotation key"),
		eachOneOf(path.Child("allow", "proxyProtocol"), r.Allow.ProxyProtocol, proxySettings...),
		eachOneOf(path.Child("allow", "ipMode"), r.Allow.IPMode, "Proxy", "VIP", "ignore"),
		r.validateAnnotationKeys(path),
		r.Findings.validate(path.Child("findings")),
		oneLine(path.Child("message"), &r.Message),
		compileSelector(path.Child("namespaceSelector"), r.NamespaceSelector, &r.selector),
		compileSelector(path.Child("serviceSelector"), r.ServiceSelector, &r.serviceSelector),
	)
	if r.Mode == "" {
		r.Mode = policyMode
	} else {
		errs = append(errs, oneOf(path.Child("mode"), r.Mode, modes...)...)
	}
	if r.Defaults.ProxyProtocol != "" {
		errs = append(errs, oneOf(path.Child("defaults", "proxyProtocol"), r.Defaults.ProxyProtocol, proxySettings...)...)
	}
	return errs
}

func compileSelector(path *field.Path, given *metav1.LabelSelector, into *labels.Selector) field.ErrorList {
	if given == nil {
		return nil
	}
	var err error
	if *into, err = metav1.LabelSelectorAsSelector(given); err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	return nil
}

// oneLine joins the lines of a text for users. The API server drops a warning that has a control character.
func oneLine(path *field.Path, text *string) field.ErrorList {
	const maxLength = 500
	*text = strings.Join(strings.Fields(*text), " ")
	switch {
	case len(*text) > maxLength:
		return field.ErrorList{field.TooLong(path, nil, maxLength)}
	case strings.ContainsFunc(*text, unicode.IsControl):
		return field.ErrorList{field.Invalid(path, *text, "has a control character")}
	}
	return nil
}

func (c *Config) compilePools(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i := range c.Pools {
		current, poolPath := &c.Pools[i], path.Index(i)
		errs = append(errs, current.compile(poolPath)...)
		for _, earlier := range c.Pools[:i] {
			if earlier.Name == current.Name {
				errs = append(errs, field.Duplicate(poolPath.Child("name"), current.Name))
			}
			if earlier.parsed.Overlaps(current.parsed) {
				errs = append(errs, field.Invalid(poolPath.Child("addresses"), current.Addresses, "overlaps pool "+earlier.Name))
			}
		}
	}
	return errs
}

func (p *Pool) compile(path *field.Path) field.ErrorList {
	errs := annotationKeys(path.Child("annotations"), p.Annotations)
	if p.Name == "" {
		errs = append(errs, field.Required(path.Child("name"), "Services choose a pool by its name"))
	}
	for _, cause := range validation.IsValidLabelValue(p.Name) {
		errs = append(errs, field.Invalid(path.Child("name"), p.Name, cause))
	}
	switch {
	case p.Allocates() && len(p.Annotations) > 0:
		errs = append(errs, field.Forbidden(path.Child("annotations"), "a pool has addresses or annotations, not both"))
	case p.Allocates():
		parsed, err := parseAddresses(p.Addresses, p.Exclude)
		if err != nil {
			errs = append(errs, field.Invalid(path.Child("addresses"), field.OmitValueType{}, err.Error()))
		}
		p.parsed = parsed
	case len(p.Exclude) > 0:
		errs = append(errs, field.Forbidden(path.Child("exclude"), "needs addresses"))
	case p.Annotations == nil:
		errs = append(errs, field.Required(path, "give addresses or annotations"))
	}
	return errs
}

func (g Globs) validate(path *field.Path, form *regexp.Regexp, subject string) field.ErrorList {
	var errs field.ErrorList
	for i, pattern := range g {
		if !form.MatchString(pattern) {
			errs = append(errs, field.Invalid(path.Index(i), pattern, "can never match "+subject+"; the wildcards are * and ?"))
		}
	}
	return errs
}

func annotationKeys(path *field.Path, annotations map[string]string) field.ErrorList {
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			errs = append(errs, field.Invalid(path, key, "not an annotation key"))
		}
	}
	return errs
}

func oneOf[T ~string](path *field.Path, value T, allowed ...T) field.ErrorList {
	if slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, string(value), allowed)}
}

func eachOneOf[T ~string](path *field.Path, values []T, allowed ...T) field.ErrorList {
	var errs field.ErrorList
	for i, value := range values {
		errs = append(errs, oneOf(path.Index(i), value, allowed...)...)
	}
	return errs
}
