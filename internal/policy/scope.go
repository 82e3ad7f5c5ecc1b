// Package policy finds the rules that cover a request and judges a Service's load balancer by them.
package policy

import (
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

// Target is all that decides which rules cover a Service.
type Target struct {
	Service                                 *corev1.Service
	NamespaceLabels, GatewayNamespaceLabels map[string]string
	User                                    authenticationv1.UserInfo
	Now                                     time.Time
}

// Scope is the part of the policy that covers one user's write of one Service.
type Scope struct {
	cfg    *config.Config
	covers []cover
	exempt bool
}

// cover is one rule's hold on a Service.
type cover struct {
	*config.Rule
	// own is set when the rule matches the Service's namespace. If not, it matches the Gateway's.
	own bool
	// defaults and quota say whether those parts apply. The limits always do.
	defaults, quota bool
	// excepted is set when an exception lifts the limits and the quota.
	excepted bool
}

// byLabel reports whether a label of the Service brings the rule, so that a tenant may have chosen it.
func (c cover) byLabel() bool { return !c.own || c.SelectsServices() }

// For finds the matching rules. An exempt user or group has none, and an exempt namespace brings none.
func For(cfg *config.Config, t Target) Scope {
	exempt, svc := &cfg.Policy.Exempt, t.Service
	if t.User.Username != "" && exempt.Users.Match(t.User.Username) || slices.ContainsFunc(t.User.Groups, exempt.Groups.Match) {
		return Scope{cfg: cfg, exempt: true}
	}
	scope := Scope{cfg: cfg, exempt: exempt.Namespaces.Match(svc.Namespace)}
	gateway, believed := GatewayNamespace(svc), believedGatewayNamespace(cfg, svc) != ""
	for i := range cfg.Policy.Rules {
		rule := &cfg.Policy.Rules[i]
		own := !scope.exempt && rule.Matches(svc.Namespace, t.NamespaceLabels)
		gateways := gateway != "" && !exempt.Namespaces.Match(gateway) && rule.Matches(gateway, t.GatewayNamespaceLabels)
		if (own || gateways) && rule.Selects(svc.Labels) {
			scope.covers = append(scope.covers, cover{
				Rule: rule, own: own, defaults: own || believed, quota: believed && gateways || !believed && own,
				excepted: t.isExcepted(cfg, rule),
			})
		}
	}
	return scope
}

// isExcepted goes by the Service's real name, never by a label.
func (t Target) isExcepted(cfg *config.Config, rule *config.Rule) bool {
	return slices.ContainsFunc(cfg.Policy.Exceptions, func(e config.Exception) bool {
		return e.Holds(t.Now) && slices.Contains(e.Rules, rule.Name) && e.Covers(t.Service.Namespace, t.Service.Name)
	})
}

// Before keeps the rules that covered the Service before an update too. It answers in full for one that it is labelled into.
func (s Scope) Before(old, svc *corev1.Service) Scope {
	s.covers = slices.DeleteFunc(slices.Clone(s.covers), func(c cover) bool {
		return !c.Selects(old.Labels) || !c.own && GatewayNamespace(old) != GatewayNamespace(svc)
	})
	return s
}

// ServiceLabels lists the keys of the labels that can bring a Service under a rule.
func ServiceLabels(cfg *config.Config) []string {
	if len(cfg.Policy.Rules) == 0 {
		return nil
	}
	keys := []string{GatewayNamespaceLabel}
	for i := range cfg.Policy.Rules {
		keys = append(keys, config.SelectorKeys(cfg.Policy.Rules[i].ServiceSelector)...)
	}
	return keys
}

// IsController reports whether ccmUsers names the user.
func IsController(cfg *config.Config, user authenticationv1.UserInfo) bool {
	return user.Username != "" && cfg.Policy.CCMUsers.Match(user.Username)
}

// Forbids reports whether a matching rule keeps users from setting an annotation. An exception makes no difference:
// what lbshim takes for its own would outlast it.
func (s Scope) Forbids(key string) bool {
	return slices.ContainsFunc(s.covers, func(c cover) bool { return c.ForbidAnnotations.Match(provider.AnnotationOf(key)) })
}

// Default returns the first default that a matching rule gives for an intent. It is unset when none does.
func (s Scope) Default(name provider.Intent) intent.Value {
	for _, c := range s.covers {
		if value := intent.Default(name, &c.Defaults); value != "" && c.defaults {
			return value
		}
	}
	return ""
}

// AnnotationDefaults returns the first default for each setting, but none that is for another provider.
func (s Scope) AnnotationDefaults(serving provider.Selection) map[string]string {
	defaults := map[string]string{}
	given := func(key string) bool { _, ok := defaults[key]; return ok }
	for _, c := range s.covers {
		for key, value := range c.Defaults.Annotations {
			providers := s.cfg.Providers()
			if c.defaults && !slices.ContainsFunc(providers.Spellings(key), given) && !providers.IsForeign(key, serving) {
				defaults[key] = value
			}
		}
	}
	return defaults
}
