package provider

import (
	"slices"
	"strings"
)

// key is one annotation that a controller reads or writes.
type key struct {
	// name is the whole key, or its form in the docs when matches is set.
	name string
	// matches recognises a family of keys, such as one per port.
	matches func(name string) bool
	// mistakenAs is a name that people write for this key, and that looks more like another one.
	mistakenAs string

	value valueType
	onBad badValue
	// documented, when set, is the part of value that the cloud is known to take. The rest is a warning.
	documented valueType
	// instead is the result of a misread value. It completes the sentence "the controller does not take it, so ...".
	instead string
	// readIf, when set, says whether the controller gets as far as a bad value on this Service.
	// One that it never parses is only a warning.
	readIf func(s service) bool
	// namesRead, when set, lists the keys of a family that the controller looks up on this Service. The rest are as under readIf.
	namesRead func(s service) []string
	// filter reads a list of clients that is not just ranges joined by commas. It returns nil for no limit.
	filter func(s service) clientFilter

	// since is the first version that reads the key. Older ones see it as unset.
	since string
	// missingIn are later versions that do not, as they came out before the key was backported.
	missingIn []string
	// deprecated says what to use in its place.
	deprecated string
	// successor is the key that sets the same thing as this deprecated one, if any does.
	successor string
	// deprecatedSince, when set, is the first version that has the replacement.
	deprecatedSince string
	// writtenBack is set when the controller writes the key to the Service.
	writtenBack bool
	// anywhere is set for a key of something other than the load balancer, which other providers must not call foreign.
	anywhere bool
	// creationOnly is set when a change does not reach a live load balancer.
	creationOnly bool
	// rereadIf, when set, says whether an edit makes the controller read a creationOnly key after all.
	rereadIf func(old, s service) bool
	topic    topic
	// choosesKind is set when the key picks the kind of load balancer, or whether the controller builds one at all.
	choosesKind bool

	// undoTo is the value that Undo leaves, where removing the key does not turn the feature off.
	undoTo string
	// undoKeeps is set when Undo must leave the key once the load balancer is built, because it fixes its kind.
	undoKeeps bool
}

// badValue is what a controller does with a value that it cannot parse.
type badValue uint8

const (
	// fails stops the reconcile.
	fails badValue = iota
	// readAsOff silently turns the feature off: an error, unless the value looks like a way to say "off".
	readAsOff
	// readAsDefault silently falls back to the default: a warning.
	readAsDefault
	// unchecked goes to the cloud's API as it is, with an unverified result: a warning.
	unchecked
	// misread silently gives another result, which the key's instead names: an error.
	misread
)

// topic is what a key is about, as a set of bits. It ties a key to an intent, and to its equivalents on other clouds.
type topic uint32

const (
	topicProxy topic = 1 << iota
	topicClientIP
	topicPool
	topicL4
	topicCertificate
	// topicAddress keys request a fixed address. When not empty they appear in Reading.AddressFields.
	topicAddress
	// topicConditionalAddress keys request one only on some Services, so the vendor's read lists them itself.
	topicConditionalAddress
	// topicAdoption keys can attach to an existing load balancer. When not empty they appear in Reading.AdoptionKeys.
	topicAdoption
	topicHostname
	topicIPMode
	topicInternal
	// topicSourceRanges keys hold a list of the clients that may connect.
	topicSourceRanges
	topicAlgorithm
	topicRedirect
	topicStickiness
	topicSize
	topicNodes
)

// plainKeys declares keys that have nothing but a type, and whose bad values fail.
func plainKeys(prefix string, value valueType, names ...string) []key {
	return keysLike(key{value: value}, prefix, names...)
}

// keysLike declares keys that differ only in their names.
func keysLike(like key, prefix string, names ...string) []key {
	keys := slices.Repeat([]key{like}, len(names))
	for i, name := range names {
		keys[i].name = prefix + name
	}
	return keys
}

// keyIndex finds a vendor's key by name.
type keyIndex struct {
	exact     map[string]*key
	patterned []*key
}

func indexKeys(keys []key) keyIndex {
	index := keyIndex{exact: make(map[string]*key, len(keys))}
	for i := range keys {
		if k := &keys[i]; k.matches != nil {
			index.patterned = append(index.patterned, k)
		} else {
			index.exact[k.name] = k
		}
	}
	return index
}

func (x keyIndex) find(name string) *key {
	if k, ok := x.exact[name]; ok {
		return k
	}
	for _, k := range x.patterned {
		if k.matches(name) {
			return k
		}
	}
	return nil
}

// cutPrefix returns what follows one of the vendor's prefixes in name.
func (v *vendor) cutPrefix(name string) (rest string, ok bool) {
	for _, prefix := range v.prefixes {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return rest, true
		}
	}
	return name, false
}
