// Package policy finds the rules that cover a request and judges a Service's load balancer by them.
package policy

import (
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

var strictness = []config.Mode{config.ModeAudit, config.ModeWarn, config.ModeEnforce}

// Scope is the part of the policy that covers one user in one namespace.
type Scope struct {
	cfg    *config.Config
	rules  []*config.Rule
	exempt bool
}

// For finds the matching rules. An exempt namespace, user or group has none.
func For(cfg *config.Config, namespace string, namespaceLabels map[string]string, user authenticationv1.UserInfo) Scope {
	exempt := &cfg.Policy.Exempt
	scope := Scope{cfg: cfg}
	scope.exempt = exempt.Namespaces.Match(namespace) ||
		user.Username != "" && exempt.Users.Match(user.Username) ||
		slices.ContainsFunc(user.Groups, exempt.Groups.Match)
	if scope.exempt {
		return scope
	}
	for i := range cfg.Policy.Rules {
		if rule := &cfg.Policy.Rules[i]; rule.Matches(namespace, namespaceLabels) {
			scope.rules = append(scope.rules, rule)
		}
	}
	return scope
}

// IsController reports whether ccmUsers names the user.
func IsController(cfg *config.Config, user authenticationv1.UserInfo) bool {
	return user.Username != "" && cfg.Policy.CCMUsers.Match(user.Username)
}

// Mode governs findings that belong to no rule. It is the strictest among the matching rules,
// or the policy's own when none matches. The exempt are warned at most.
func (s Scope) Mode() config.Mode {
	if len(s.rules) == 0 {
		if s.exempt && s.cfg.Policy.Mode == config.ModeEnforce {
			return config.ModeWarn
		}
		return s.cfg.Policy.Mode
	}
	strictest := 0
	for _, rule := range s.rules {
		strictest = max(strictest, slices.Index(strictness, rule.Mode))
	}
	return strictness[strictest]
}

// Enforced reports whether a matching rule is in enforce mode.
func (s Scope) Enforced() bool { return len(s.rules) > 0 && s.Mode() == config.ModeEnforce }

// Forbids reports whether a matching rule keeps users from setting an annotation.
func (s Scope) Forbids(key string) bool {
	return slices.ContainsFunc(s.rules, func(rule *config.Rule) bool { return rule.ForbidAnnotations.Match(key) })
}

// Default returns the first default that a matching rule gives for an intent. It is unset when none does.
func (s Scope) Default(name provider.Intent) intent.Value {
	for _, rule := range s.rules {
		if value := intent.Default(name, &rule.Defaults); value != "" {
			return value
		}
	}
	return ""
}
