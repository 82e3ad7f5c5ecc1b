package provider

import (
	"cmp"
	"slices"
)

// Description is what lbshim knows about a provider, for `lbshim providers` and the docs.
type Description struct {
	Name  Name   `json:"name"`
	Title string `json:"title"`
	// Source and VersionRead name the code that the facts come from. A custom provider has neither.
	Source      string `json:"source,omitempty"`
	VersionRead string `json:"versionRead,omitempty"`
	// LeftAlone is why lbshim neither patches nor checks its Services.
	LeftAlone string `json:"leftAlone,omitempty"`
	// SetsIPModeSince is the first version that sets ipMode by itself, and SetsIPModeWhen says in which cases.
	SetsIPModeSince string `json:"setsIPModeSince,omitempty"`
	SetsIPModeWhen  string `json:"setsIPModeWhen,omitempty"`

	ProviderIDPrefixes []string `json:"providerIDPrefixes,omitempty"`
	Classes            []string `json:"classes,omitempty"`
	// Marked is set when lbshim recognises what the controller writes on the Services that it serves.
	Marked      bool     `json:"marked,omitempty"`
	KeyPrefixes []string `json:"keyPrefixes,omitempty"`

	Intents []IntentSupport `json:"intents,omitempty"`
	// Notes may hold Markdown code spans.
	Notes []string `json:"notes,omitempty"`
	// Keys is the whole list, sorted. A provider that is left alone has only KeyPrefixes.
	Keys []KeyDescription `json:"keys,omitempty"`
}

// IntentSupport says how an intent is met, or why it cannot be.
type IntentSupport struct {
	Intent  Intent `json:"intent"`
	Support string `json:"support"`
}

// KeyDescription is one annotation of a provider.
type KeyDescription struct {
	Name   string `json:"name"`
	Values string `json:"values"`
	// OnBadValue is what the controller does with any other value.
	OnBadValue   string `json:"onBadValue,omitempty"`
	Since        string `json:"since,omitempty"`
	Deprecated   string `json:"deprecated,omitempty"`
	WrittenBack  bool   `json:"writtenBack,omitempty"`
	CreationOnly bool   `json:"creationOnly,omitempty"`
}

var badValueEffects = map[badValue]string{fails: "fails", readAsOff: "read as off",
	readAsDefault: "read as the default", unchecked: "not checked", misread: "silently misread"}

// Describe returns every provider's description: the custom ones, then the built-in ones.
func (s *Set) Describe() []Description {
	descriptions := make([]Description, len(s.providers))
	for i, p := range s.providers {
		descriptions[i] = p.vendor.describe()
	}
	return descriptions
}

func (v *vendor) describe() Description {
	d := Description{
		Name: v.name, Title: v.title, Source: v.source, VersionRead: v.versionRead, LeftAlone: v.leftAlone,
		SetsIPModeSince: v.nativeSince, SetsIPModeWhen: v.nativeWhen,
		ProviderIDPrefixes: v.providerIDs, Classes: v.classes, Marked: v.marked != nil, KeyPrefixes: v.prefixes, Notes: v.notes,
	}
	if v.leftAlone != "" {
		return d
	}
	for _, intent := range []Intent{IntentProxyProtocol, IntentClientIP, IntentIPPool, IntentL4} {
		d.Intents = append(d.Intents, IntentSupport{intent, v.support[intent]})
	}
	for _, k := range v.keys {
		described := KeyDescription{
			Name: k.name, Values: cmp.Or(k.value.want, text.want),
			Since: k.since, Deprecated: k.deprecated, WrittenBack: k.writtenBack, CreationOnly: k.creationOnly,
		}
		if k.value.valid != nil {
			described.OnBadValue = badValueEffects[k.onBad]
		}
		d.Keys = append(d.Keys, described)
	}
	slices.SortFunc(d.Keys, func(a, b KeyDescription) int { return cmp.Compare(a.Name, b.Name) })
	return d
}

// NativeIPMode says in words when the controller sets ipMode by itself.
func (d Description) NativeIPMode() string {
	switch {
	case d.Source == "":
		return "unknown"
	case d.SetsIPModeSince == "":
		return "never"
	}
	return "from " + d.SetsIPModeSince + ", " + d.SetsIPModeWhen
}

// Remarks returns what there is to say about the key besides its values.
func (k KeyDescription) Remarks() []string {
	var remarks []string
	if k.Since != "" {
		remarks = append(remarks, "from "+k.Since)
	}
	if k.CreationOnly {
		remarks = append(remarks, "read at creation only")
	}
	if k.WrittenBack {
		remarks = append(remarks, "written by the controller")
	}
	if k.Deprecated != "" {
		remarks = append(remarks, "deprecated: "+k.Deprecated)
	}
	return remarks
}
