package config

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// Warnings are the probable mistakes that do not stop the config from loading, one line each.
// They can never become errors, since released versions load such a config.
func (c *Config) Warnings() []string {
	_, ofAnnotations := c.checkAnnotationRules()
	warnings := slices.Concat(c.providerWarnings, ofAnnotations, c.sharedClasses())
	for i := range c.Policy.Rules {
		rule, path := &c.Policy.Rules[i], field.NewPath("policy", "rules").Index(i)
		warnings = slices.Concat(warnings, c.forbiddenDefaults(rule, path), c.unknownPools(rule, path),
			c.forbiddenRequirements(rule, path))
	}
	return warnings
}

func (c *Config) forbiddenRequirements(rule *Rule, path *field.Path) (warnings []string) {
	for i, key := range rule.RequireAnnotations {
		hasDefault := func(r Rule) bool { return r.Defaults.Annotations[key] != "" }
		if rule.ForbidAnnotations.Match(key) && !slices.ContainsFunc(c.Policy.Rules, hasDefault) {
			warnings = append(warnings, fmt.Sprintf("%s: this rule also forbids %s, so no user can meet it; give the key a default",
				path.Child("requireAnnotations").Index(i), finding.Quote(key)))
		}
	}
	return warnings
}

func (c *Config) sharedClasses() (warnings []string) {
	claimed := map[string]provider.Name{}
	for i, custom := range c.CustomProviders {
		for _, class := range custom.Classes {
			if earlier, taken := claimed[class]; taken && earlier != custom.Name {
				warnings = append(warnings, fmt.Sprintf(
					"customProviders[%d]: the class %s is also that of %s, which so never serves it; keep it in one",
					i, finding.Quote(class), earlier))
			}
			claimed[class] = custom.Name
		}
	}
	return warnings
}

func (c *Config) forbiddenDefaults(rule *Rule, path *field.Path) []string {
	defaults, allow := &rule.Defaults, &rule.Allow
	return slices.Concat(
		forbidden(path, "proxyProtocol", optional(defaults.ProxyProtocol), allow.ProxyProtocol, ProxySetting.mayMeet),
		forbidden(path, "preserveClientIP", defaults.PreserveClientIP, allow.PreserveClientIP, equal),
		forbidden(path, "l4Mode", defaults.L4Mode, allow.L4Mode, equal),
		forbidden(path, "ipPool", optional(defaults.IPPool), allow.IPPool, c.samePool),
	)
}

// forbidden warns of a default that meets none of the allowed values. Nil is no default, or no limit.
func forbidden[T any](rule *field.Path, name string, value *T, allowed []T, meets func(value, allowed T) bool) []string {
	if value == nil || allowed == nil || slices.ContainsFunc(allowed, func(one T) bool { return meets(*value, one) }) {
		return nil
	}
	return []string{fmt.Sprintf(
		"%s: the default %s is not in this rule's allow.%s, so a Service that gets it breaks the rule; change one of the two",
		rule.Child("defaults", name), finding.Quote(fmt.Sprint(*value)), name)}
}

func optional[T ~string](value T) *T {
	if value == "" {
		return nil
	}
	return &value
}

func equal(a, b bool) bool { return a == b }

// mayMeet takes true for any version, on either side: as a default it leaves the choice to the provider.
func (s ProxySetting) mayMeet(allowed ProxySetting) bool {
	pair := []provider.ProxyVersion{s.Version(), allowed.Version()}
	return s == allowed || slices.Contains(pair, provider.ProxyOn) && !slices.Contains(pair, provider.ProxyNone)
}

// samePool also holds for two names of the same annotations.
func (c *Config) samePool(a, b string) bool {
	first, firstKnown := c.Pool(a)
	second, secondKnown := c.Pool(b)
	return a == b || firstKnown && secondKnown && len(first.Annotations) > 0 && maps.Equal(first.Annotations, second.Annotations)
}

func (c *Config) unknownPools(rule *Rule, path *field.Path) (warnings []string) {
	check := func(path *field.Path, name string) {
		if _, known := c.Pool(name); known || c.mayBeProvidersPool(name) {
			return
		}
		fix := "add it to pools or correct the name"
		if c.Provider == provider.Auto {
			fix += ", or name the provider if this is one of its own pools"
		}
		warnings = append(warnings, fmt.Sprintf("%s: no pool is named %s; %s", path, finding.Quote(name), fix))
	}
	if name := rule.Defaults.IPPool; name != "" {
		check(path.Child("defaults", "ipPool"), name)
	}
	for i, name := range rule.Allow.IPPool {
		check(path.Child("allow", "ipPool").Index(i), name)
	}
	return warnings
}

// mayBeProvidersPool reports whether the config names a provider with pools of its own, which lbshim cannot list.
func (c *Config) mayBeProvidersPool(pool string) bool {
	return slices.ContainsFunc(append(slices.Collect(maps.Values(c.Classes)), c.Provider), func(name provider.Name) bool {
		p, known := c.providers.Get(name)
		if !known {
			return false
		}
		_, err := p.WritePool(&corev1.Service{}, pool)
		return err == nil
	})
}

// HasIntentDefaults reports whether some rule gives an intent to new Services.
func (c *Config) HasIntentDefaults() bool {
	return slices.ContainsFunc(c.Policy.Rules, func(rule Rule) bool {
		d := &rule.Defaults
		return d.ProxyProtocol != "" || d.PreserveClientIP != nil || d.L4Mode != nil || d.IPPool != ""
	})
}
