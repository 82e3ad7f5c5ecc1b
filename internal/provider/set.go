package provider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// Settings is the part of the config that chooses and tunes providers.
type Settings struct {
	// Default serves Services that have no class. Empty means Auto.
	Default Name
	// Version is that of Default's controller; under Auto, of whichever cloud the nodes show.
	Version string
	// Versions are those of any provider's controller, and win over Version.
	Versions map[Name]string
	// Defaults are annotations that the controller assumes through its own configuration.
	Defaults map[string]string
	Classes  map[string]Name
	Custom   []Custom
}

// Set holds every provider, and picks the one that serves a Service.
type Set struct {
	// providers has the custom ones first, so that they win detection.
	providers []*Provider
	// fallback is nil under Auto.
	fallback *Provider
	classes  map[string]*Provider
	defaults map[string]string
	// renamed pairs each deprecated key with its successor.
	renamed [][2]string
}

// Selection is the provider that serves a Service, and how sure that is.
type Selection struct {
	// Provider is nil when none is known.
	Provider *Provider
	// Guessed is set when the nodes' providerID chose it.
	Guessed bool
	// UnmappedClass is set when the config does not map the Service's class, and no provider that lbshim reads has it.
	// Provider is then nil, or one that is left alone and known to serve that class.
	UnmappedClass bool
}

// NewSet builds the providers for the settings.
func NewSet(settings Settings) (*Set, error) {
	if settings.Version != "" && !IsVersion(settings.Version) {
		return nil, fmt.Errorf("providerVersion: %s is not a version such as v1.2.3", finding.Quote(settings.Version))
	}
	set := &Set{classes: map[string]*Provider{}, defaults: settings.Defaults}
	for _, custom := range settings.Custom {
		v := custom.vendor()
		if _, taken := set.Get(v.name); taken || IsReserved(v.name) {
			return nil, fmt.Errorf("customProviders: the name %s is taken", finding.Quote(string(v.name)))
		}
		p := set.add(v, settings)
		for _, class := range v.classes {
			set.classes[class] = p
		}
	}
	for _, v := range builtIn {
		if _, declared := set.Get(v.name); !declared {
			set.add(v, settings)
		}
	}

	var err error
	if !settings.auto() {
		if set.fallback, err = set.Named(settings.Default); err != nil {
			return nil, fmt.Errorf("provider: %w", err)
		}
	}
	for _, class := range slices.Sorted(maps.Keys(settings.Classes)) {
		if set.classes[class], err = set.Named(settings.Classes[class]); err != nil {
			return nil, fmt.Errorf("classes[%s]: %w", finding.Plain(class), err)
		}
	}
	return set, nil
}

// laterNames became built in after configs could declare them. A custom provider of such a name replaces the built-in one.
var laterNames = []Name{"gke"}

// IsReserved reports whether a custom provider cannot have the name.
func IsReserved(name Name) bool {
	return name == Auto || slices.Contains(Names(), name) && !slices.Contains(laterNames, name)
}

func (s Settings) auto() bool { return s.Default == "" || s.Default == Auto }

func (s *Set) add(v *vendor, settings Settings) *Provider {
	version := ""
	if v.name == settings.Default || settings.auto() && len(v.providerIDs) > 0 {
		version = settings.Version
	}
	p := newProvider(v, s, cmp.Or(settings.Versions[v.name], version), settings.Defaults)
	s.providers = append(s.providers, p)
	for i := range v.keys {
		if k := &v.keys[i]; k.successor != "" {
			s.renamed = append(s.renamed, [2]string{k.name, k.successor})
		}
	}
	return p
}

// Named is Get with an error that lists the names.
func (s *Set) Named(name Name) (*Provider, error) {
	if p, ok := s.Get(name); ok {
		return p, nil
	}
	names := make([]Name, len(s.providers))
	for i, p := range s.providers {
		names[i] = p.Name()
	}
	return nil, fmt.Errorf("unknown provider %s; use one of %s", finding.Quote(string(name)), finding.Join(names, ", "))
}

// Get returns the provider of that name.
func (s *Set) Get(name Name) (*Provider, bool) {
	for _, p := range s.providers {
		if p.vendor.name == name {
			return p, true
		}
	}
	return nil, false
}

// Detect names the cloud that a node's spec.providerID belongs to.
func (s *Set) Detect(providerID string) (Name, bool) {
	for _, p := range s.providers {
		for _, prefix := range p.vendor.providerIDs {
			if strings.HasPrefix(providerID, prefix) {
				return p.Name(), true
			}
		}
	}
	return "", false
}

// Select picks the Service's provider. detected comes from the nodes, and is empty if unknown.
func (s *Set) Select(svc *corev1.Service, detected Name) Selection {
	if class := svc.Spec.LoadBalancerClass; class != nil {
		return s.selectByClass(*class)
	}
	if s.fallback != nil {
		return Selection{Provider: s.fallback}
	}
	p, ok := s.Get(detected)
	return Selection{Provider: p, Guessed: ok}
}

func (s *Set) selectByClass(class string) Selection {
	if p, ok := s.classes[class]; ok {
		return Selection{Provider: p}
	}
	for _, p := range s.providers {
		if slices.Contains(p.vendor.classes, class) {
			return Selection{Provider: p, UnmappedClass: p.vendor.leftAlone != ""}
		}
	}
	return Selection{UnmappedClass: true}
}

// OtherImplementation names a controller that nodes do not reveal and that has left its mark on the Service.
// Anyone can forge a mark, so it may only make lbshim more careful.
func OtherImplementation(svc *corev1.Service) (Name, bool) {
	for _, v := range builtIn {
		if v.marked != nil && v.marked(svc) {
			return v.name, true
		}
	}
	return "", false
}
