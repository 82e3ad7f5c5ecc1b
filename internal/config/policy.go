package config

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lbshim/lbshim/internal/provider"
)

// Policy is the platform team's defaults and limits.
type Policy struct {
	Mode     Mode   `json:"mode"`
	Exempt   Exempt `json:"exempt"`
	CCMUsers Globs  `json:"ccmUsers"`
	// GatewayControllerNamespaces are where a Service's label is believed about the namespace of its Gateway.
	GatewayControllerNamespaces Globs        `json:"gatewayControllerNamespaces"`
	Findings                    FindingModes `json:"findings"`
	Exceptions                  []Exception  `json:"exceptions"`
	Rules                       []Rule       `json:"rules"`
}

// Mode is what an error finding does at admission.
type Mode string

// The modes, from lenient to strict.
const (
	ModeAudit   Mode = "audit"
	ModeWarn    Mode = "warn"
	ModeEnforce Mode = "enforce"
)

// ModeIgnore drops a finding. Only FindingModes take it.
const ModeIgnore Mode = "ignore"

// Exempt lists whom the policy leaves alone.
type Exempt struct {
	Namespaces Globs `json:"namespaces"`
	Users      Globs `json:"users"`
	Groups     Globs `json:"groups"`
}

// Rule holds defaults and limits for some namespaces.
type Rule struct {
	Name              string                `json:"name"`
	Namespaces        Globs                 `json:"namespaces"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	ServiceSelector   *metav1.LabelSelector `json:"serviceSelector"`
	// Message ends each of the rule's denials and warnings.
	Message string `json:"message"`
	// Mode is the policy's when the file gives none.
	Mode               Mode         `json:"mode"`
	Defaults           Defaults     `json:"defaults"`
	Allow              Allow        `json:"allow"`
	ForbidAnnotations  Globs        `json:"forbidAnnotations"`
	RequireAnnotations []string     `json:"requireAnnotations"`
	Findings           FindingModes `json:"findings"`
	// Quota is the most addresses of each pool that one namespace may have. None is nil in a valid config.
	Quota map[string]*int `json:"quota"`

	selector, serviceSelector labels.Selector
}

// Matches reports whether the rule covers a namespace. With both a name list and a selector, both must match.
func (r *Rule) Matches(namespace string, namespaceLabels map[string]string) bool {
	return (len(r.Namespaces) == 0 || r.Namespaces.Match(namespace)) &&
		(r.selector == nil || r.selector.Matches(labels.Set(namespaceLabels)))
}

// SelectsServices reports whether the rule is only for Services with certain labels.
func (r *Rule) SelectsServices() bool { return r.serviceSelector != nil && !r.serviceSelector.Empty() }

// Selects reports whether the rule is for a Service with these labels.
func (r *Rule) Selects(serviceLabels map[string]string) bool {
	return !r.SelectsServices() || r.serviceSelector.Matches(labels.Set(serviceLabels))
}

// SelectorKeys lists the labels that a selector reads. It takes nil.
func SelectorKeys(selector *metav1.LabelSelector) []string {
	if selector == nil {
		return nil
	}
	keys := slices.Collect(maps.Keys(selector.MatchLabels))
	for _, requirement := range selector.MatchExpressions {
		keys = append(keys, requirement.Key)
	}
	return keys
}

// Defaults are the intents and annotations that a new LoadBalancer Service gets. A zero field is no default.
type Defaults struct {
	ProxyProtocol    ProxySetting      `json:"proxyProtocol"`
	PreserveClientIP *bool             `json:"preserveClientIP"`
	L4Mode           *bool             `json:"l4Mode"`
	IPPool           string            `json:"ipPool"`
	Annotations      map[string]string `json:"annotations"`
}

// Allow limits each intent and annotation to a list. A nil list is no limit; an empty one allows nothing.
type Allow struct {
	ProxyProtocol    []ProxySetting   `json:"proxyProtocol"`
	PreserveClientIP []bool           `json:"preserveClientIP"`
	L4Mode           []bool           `json:"l4Mode"`
	IPPool           []string         `json:"ipPool"`
	IPMode           []string         `json:"ipMode"`
	Annotations      map[string]Globs `json:"annotations"`
}

// Limits reports whether any intent is limited.
func (a *Allow) Limits() bool {
	return a.ProxyProtocol != nil || a.PreserveClientIP != nil || a.L4Mode != nil || a.IPPool != nil || a.IPMode != nil
}

// ProxySetting is a provider.ProxyVersion that YAML may also spell as a bare true or false.
type ProxySetting provider.ProxyVersion

// UnmarshalJSON keeps a wrong value as text, so that validation can name its field.
func (s *ProxySetting) UnmarshalJSON(data []byte) error {
	switch text := strings.Trim(string(data), `"`); text {
	case "null":
	case "false":
		*s = ProxySetting(provider.ProxyNone)
	default:
		*s = ProxySetting(text)
	}
	return nil
}

// Version is the setting in the provider's terms.
func (s ProxySetting) Version() provider.ProxyVersion { return provider.ProxyVersion(s) }
