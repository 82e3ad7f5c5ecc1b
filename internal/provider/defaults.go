package provider

import (
	"maps"
	"slices"

	"github.com/lbshim/lbshim/internal/finding"
)

// CheckDefault judges one entry of providerDefaults. An error is a value that the key does not take.
// An unknown key is only a warning, since it may be newer than our lists.
func (s *Set) CheckDefault(name, value string) []finding.Finding {
	var out report
	reader, k := s.defaultsReader(name)
	switch {
	case k == nil:
		if meant := s.suggestDefault(name); meant != "" {
			out.warnf(codeUnknownKey, name, "no provider is known to read this key, so it has no effect; did you mean %s?", meant)
		} else {
			out.warnf(codeUnknownKey, name,
				"no provider is known to read this key, so it has no effect; remove it, unless a newer controller does")
		}
	case !k.value.accepts(value) && k.onBad == unchecked:
		out.warnf(codeInvalidValue, name, "%s is not a value that the cloud is known to take; use %s", finding.Quote(value), k.value.want)
	case !k.value.accepts(value):
		out.errorf(codeInvalidValue, name, "use %s", k.value.want)
	case !slices.Contains(s.inUse(), reader):
		out.warnf(codeForeignKey, name,
			"this key is for %s, which serves no Service under this config; remove it, or correct provider",
			reader.vendor.title)
	case reader.tooNew[k.name]:
		reader.warnTooNew(k, name, &out)
	}
	return out.findings
}

// inUse returns the providers that the config can select.
func (s *Set) inUse() []*Provider {
	if s.fallback == nil {
		return s.providers
	}
	used, mapped := []*Provider{s.fallback}, slices.Collect(maps.Values(s.classes))
	for _, p := range s.providers {
		if p != s.fallback && slices.Contains(mapped, p) {
			used = append(used, p)
		}
	}
	return used
}

// defaultsReader finds a key or an option, first among the providers in use: a custom one may reuse another's key.
func (s *Set) defaultsReader(name string) (*Provider, *key) {
	for _, p := range slices.Concat(s.inUse(), s.providers) {
		if k := p.keys.find(name); k != nil {
			return p, k
		}
		if i := slices.IndexFunc(p.vendor.options, func(option key) bool { return option.name == name }); i >= 0 {
			return p, &p.vendor.options[i]
		}
	}
	return nil, nil
}

func (s *Set) suggestDefault(name string) string {
	if owner := s.owner(name); owner != nil {
		return owner.spelling.suggest(name, true)
	}
	for _, p := range s.inUse() {
		if at := finding.Closest(squeeze(name), maxTypos-1, p.vendor.options, func(k key) string { return squeeze(k.name) }); at >= 0 {
			return p.vendor.options[at].name
		}
		if meant := p.spelling.suggest(name, false); meant != "" {
			return meant
		}
	}
	return ""
}
