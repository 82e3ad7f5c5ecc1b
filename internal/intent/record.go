package intent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	recordVersion = 1
	// maxRecordBytes is all that a Service's annotations may hold.
	maxRecordBytes = 256 << 10
)

// ErrNewerRecord marks a record that a later release wrote.
var ErrNewerRecord = errors.New("a newer release of lbshim wrote it")

// Annotations is the record's entry for the policy's annotation defaults. It is no intent, so earlier releases drop it.
const Annotations provider.Intent = "annotations"

// Record is the content of lbshim.io/applied: what lbshim wrote on a Service, by intent.
type Record map[provider.Intent]Entry

// Entry is what lbshim did about one intent.
type Entry struct {
	// Default is the policy default that the Service got when it became a LoadBalancer.
	Default Value `json:"default,omitempty"`
	// Value is the setting that Wrote stands for. It is unset when Wrote is only what a removed intent left behind.
	Value Value `json:"value,omitempty"`
	// Wrote maps annotation keys, items of lists, spec.externalTrafficPolicy and spec.loadBalancerIP to their values.
	Wrote map[string]string `json:"wrote,omitempty"`
	// Replaced holds the user's own settings that went when the annotation came. A rollback may mean them.
	Replaced map[string]string `json:"replaced,omitempty"`
	// Defaults, under Annotations, are those that the Service started with. Wrote has the ones that still stand.
	Defaults map[string]string `json:"defaults,omitempty"`
}

type document struct {
	Creator string `json:"creator,omitempty"`
	Intents Record `json:"intents"`
	Version int    `json:"version"`
}

// ParseRecord reads lbshim.io/applied. Empty text is an empty record. Fields and intents that it does
// not know are dropped, so that later releases can add some.
func ParseRecord(text string) (Record, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > maxRecordBytes {
		return nil, errors.New("larger than the limit of 256 KiB")
	}
	var doc document
	err := json.Unmarshal([]byte(text), &doc)
	switch {
	case doc.Version > recordVersion:
		return nil, fmt.Errorf("version %d: %w", doc.Version, ErrNewerRecord)
	case err != nil:
		return nil, fmt.Errorf("not a record: %s", finding.Quote(err.Error()))
	case doc.Version != recordVersion:
		return nil, errors.New("not a record: it has no valid version")
	}
	for intent, entry := range doc.Intents {
		if intent == Annotations {
			doc.Intents[intent] = Entry{Wrote: entry.Wrote, Defaults: entry.Defaults}
		} else if !slices.Contains(All, intent) {
			delete(doc.Intents, intent)
		} else if err := entry.validate(intent); err != nil {
			return nil, fmt.Errorf("%s: %w", intent, err)
		}
	}
	return doc.Intents, nil
}

func (e Entry) validate(intent provider.Intent) error {
	for _, value := range []Value{e.Default, e.Value} {
		if value == "" {
			continue
		}
		if parsed, _ := Parse(intent, string(value)); parsed != value {
			return fmt.Errorf("%s is not one of its values", finding.Quote(string(value)))
		}
	}
	return nil
}

// String is the annotation's text, with sorted keys. It is empty when there is nothing to remember.
func (r Record) String() string { return r.CreatedBy("") }

// CreatedBy is the annotation's text, which also names the user who created the Service unless that is empty.
func (r Record) CreatedBy(user string) string {
	kept := make(Record, len(r))
	for intent, entry := range r {
		if entry.Default != "" || len(entry.Wrote)+len(entry.Defaults) > 0 {
			kept[intent] = entry
		}
	}
	if len(kept) == 0 && user == "" {
		return ""
	}
	// Maps of strings always encode.
	text, _ := json.Marshal(document{Creator: user, Intents: kept, Version: recordVersion})
	return string(text)
}

// Creator is the user that a record's text names, if any.
func Creator(text string) string {
	var doc document
	if !strings.Contains(text, `"creator"`) || json.Unmarshal([]byte(text), &doc) != nil {
		return ""
	}
	return doc.Creator
}

// Wrote reports whether lbshim wrote this value at this key, or each item of it.
func (r Record) Wrote(key, value string) bool {
	for _, entry := range r {
		if written, ok := entry.Wrote[key]; ok && written == value {
			return true
		}
	}
	items := provider.Items(key, value)
	for item, value := range items {
		if !r.Wrote(item, value) {
			return false
		}
	}
	return len(items) > 0
}
