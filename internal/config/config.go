// Package config reads and validates lbshim's config file.
package config

import (
	"net/netip"
	"slices"

	"github.com/lbshim/lbshim/internal/provider"
)

const kind = "Config"

// Config is a validated config with its defaults filled in. Get one from Load, Parse or Default.
type Config struct {
	APIVersion       string                   `json:"apiVersion"`
	Kind             string                   `json:"kind"`
	Provider         provider.Name            `json:"provider"`
	ProviderVersion  string                   `json:"providerVersion"`
	ProviderVersions map[provider.Name]string `json:"providerVersions"`
	ProviderDefaults map[string]string        `json:"providerDefaults"`
	Classes          map[string]provider.Name `json:"classes"`
	CustomProviders  []provider.Custom        `json:"customProviders"`
	IPMode           IPMode                   `json:"ipMode"`
	Policy           Policy                   `json:"policy"`
	Pools            []Pool                   `json:"pools"`

	providers        *provider.Set
	providerWarnings []string
}

// Providers returns the providers as this config sets them up.
func (c *Config) Providers() *provider.Set { return c.providers }

// Pool finds a pool by name.
func (c *Config) Pool(name string) (*Pool, bool) {
	at := slices.IndexFunc(c.Pools, func(p Pool) bool { return p.Name == name })
	if at < 0 {
		return nil, false
	}
	return &c.Pools[at], true
}

// PoolWith returns the pool that an address is in, or nil.
func (c *Config) PoolWith(address netip.Addr) *Pool {
	for i := range c.Pools {
		if c.Pools[i].Range().Contains(address) {
			return &c.Pools[i]
		}
	}
	return nil
}

// IPMode says when and whether lbshim holds ipMode at Proxy.
type IPMode struct {
	Action Action    `json:"action"`
	When   []Trigger `json:"when"`
}

// Action is what lbshim does about a wrong ipMode.
type Action string

// The values of ipMode.action.
const (
	ActionPatch    Action = "patch"
	ActionObserve  Action = "observe"
	ActionDisabled Action = "disabled"
)

// Trigger is a property of a load balancer that calls for ipMode Proxy.
type Trigger string

// The values of ipMode.when.
const (
	TriggerProxyProtocol  Trigger = "ProxyProtocol"
	TriggerTLSTermination Trigger = "TLSTermination"
	TriggerHTTP           Trigger = "HTTP"
	TriggerAlways         Trigger = "Always"
)

// Pool is either addresses that lbshim hands out, or a name for vendor annotations.
type Pool struct {
	Name        string            `json:"name"`
	Addresses   []string          `json:"addresses"`
	Exclude     []string          `json:"exclude"`
	Annotations map[string]string `json:"annotations"`
	// Reserved keeps addresses for Services, by namespace/name.
	Reserved map[string]string `json:"reserved"`

	parsed       Addresses
	reservations reservations
}

// Allocates reports whether lbshim hands out this pool's addresses.
func (p *Pool) Allocates() bool { return len(p.Addresses) > 0 }

// Range is the pool's addresses less its exclusions.
func (p *Pool) Range() Addresses { return p.parsed }
