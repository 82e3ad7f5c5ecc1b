package provider

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// checkKeys judges each annotation by itself, against the key tables.
func checkKeys(s service, out *report) {
	for name, value := range s.Annotations {
		if k := s.provider.keys.find(name); k != nil {
			checkKnownKey(s, k, name, value, out)
		} else if name != corev1.AnnotationLoadBalancerSourceRangesKey {
			s.provider.checkStrayKey(name, out)
		}
	}
}

func checkKnownKey(s service, k *key, name, value string, out *report) {
	if s.provider.tooNew[k.name] {
		s.provider.warnTooNew(k, name, out)
		return
	}
	if k.deprecated != "" && s.atLeast(k.deprecatedSince) {
		out.warnf(codeDeprecatedKey, name, "this key is deprecated; %s", k.deprecated)
	}
	if k.value.accepts(value) && k.documented.accepts(value) {
		return
	}
	quoted, want := finding.Quote(value), k.value.want
	switch {
	case k.value.accepts(value):
		out.warnf(codeInvalidValue, name, "%s is outside what the vendor documents, so expect it to be refused; use %s",
			quoted, k.documented.want)
	case k.readIf != nil && !k.readIf(s), k.namesRead != nil && !slices.Contains(k.namesRead(s), name):
		out.warnf(codeIgnoredValue, name,
			"%s is not valid, though the controller does not get to it with the present settings; use %s", quoted, want)
	case k.onBad == fails:
		out.errorf(codeInvalidValue, name,
			"the controller fails on %s, and the load balancer is not created or updated; use %s", quoted, want)
	case k.onBad == readAsOff && looksOff(value):
		out.warnf(codeIgnoredValue, name, "the controller does not know %s and takes it for off; use %s", quoted, want)
	case k.onBad == readAsOff:
		out.errorf(codeIgnoredValue, name, "the controller silently takes %s for off; use %s", quoted, want)
	case k.onBad == misread:
		out.errorf(codeIgnoredValue, name, "the controller does not take %s, so %s; use %s", quoted, k.instead, want)
	case k.onBad == readAsDefault:
		out.warnf(codeIgnoredValue, name, "the controller silently uses its default in place of %s; use %s", quoted, want)
	default:
		out.warnf(codeInvalidValue, name,
			"%s goes to the cloud unchecked, and is not a value that it is known to take; use %s", quoted, want)
	}
}

func (p *Provider) warnTooNew(k *key, name string, out *report) {
	since := k.since
	if p.atLeast(since) {
		since += ", but not in " + strings.Join(k.missingIn, ", ") + ","
	}
	out.warnf(codeKeyTooNew, name,
		"the controller reads this key from %s and providerVersion is %s, so it has no effect; "+
			"upgrade the controller or correct providerVersion",
		since, finding.Plain(p.version))
}

// looksOff reports whether the author of a value meant "off".
func looksOff(value string) bool {
	return slices.Contains([]string{"", "false", "f", "0", "no", "n", "off", "none", "disabled"}, strings.ToLower(strings.TrimSpace(value)))
}

// checkStrayKey warns of a key that this controller does not read, if it was meant for some load balancer.
func (p *Provider) checkStrayKey(name string, out *report) {
	title := p.vendor.title
	_, ownPrefix := p.vendor.cutPrefix(name)
	if !ownPrefix {
		if owner := p.set.owner(name); owner != nil && owner != p {
			out.warnf(codeForeignKey, name, "this key is for %s, and %s does not read it; %s", owner.vendor.title,
				title, p.equivalent(owner, name))
			return
		}
	}
	for _, k := range p.keys.patterned {
		if stem, perPort := strings.CutSuffix(k.name, "<port>"); perPort && strings.HasPrefix(name, stem) {
			out.warnf(codeUnknownKey, name, "%s does not read this key; end it with the port's number, as in %s443", title, stem)
			return
		}
	}
	if meant := p.spelling.suggest(name, ownPrefix); meant != "" {
		out.warnf(codeUnknownKey, name, "%s does not read this key; did you mean %s?", title, meant)
	} else if ownPrefix {
		out.warnf(codeUnknownKey, name, "%s does not read this key as of %s; remove it, unless a newer controller does",
			title, p.vendor.versionRead)
	}
}

// IsVendorKey reports whether a name belongs among the annotations of a provider that lbshim checks.
func (s *Set) IsVendorKey(name string) bool {
	owner := s.owner(name)
	return owner != nil && owner.vendor.leftAlone == ""
}

// owner returns the provider whose key this is.
func (s *Set) owner(name string) *Provider {
	for _, p := range s.providers {
		_, prefixed := p.vendor.cutPrefix(name)
		if k := p.keys.find(name); prefixed || k != nil && !k.anywhere {
			return p
		}
	}
	return nil
}

// equivalent says what takes the place of another vendor's key.
func (p *Provider) equivalent(owner *Provider, name string) string {
	var about topic
	if k := owner.keys.find(name); k != nil {
		// A key with several topics is mainly about the first.
		about = k.topic & -k.topic
	}
	if mine := p.keyAbout(about); mine != nil {
		return "the equivalent here is " + mine.name
	}
	switch {
	case about == topicAddress && p.readsSpecIP():
		return "the equivalent here is " + FieldLoadBalancerIP
	case about == topicSourceRanges && !p.vendor.ignoresSourceRanges:
		return "the equivalent here is " + fieldSourceRanges
	case about == 0:
		rest, _ := owner.vendor.cutPrefix(name)
		if mine := p.spelling.sameWords(rest); mine != "" {
			return "the equivalent here is " + mine
		}
	}
	for intent, topics := range intentTopics {
		if about&topics != 0 && p.vendor.support[intent] != "" {
			return "remove it (" + string(intent) + " here: " + p.vendor.support[intent] + ")"
		}
	}
	return "remove it"
}

// keyAbout returns the first current key on a topic, and prefers one that is about nothing else.
func (p *Provider) keyAbout(about topic) *key {
	var found *key
	for i := range p.vendor.keys {
		k := &p.vendor.keys[i]
		if k.topic&about == 0 || k.deprecated != "" && p.atLeast(k.deprecatedSince) || p.tooNew[k.name] {
			continue
		}
		if k.topic == about {
			return k
		}
		if found == nil {
			found = k
		}
	}
	return found
}
