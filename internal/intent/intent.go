// Package intent reads the neutral lbshim.io annotations and the record of what lbshim wrote for them.
package intent

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

const codeMalformed finding.Code = "intent-malformed"

// IsOurs reports whether a key has lbshim's prefix.
func IsOurs(key string) bool { return strings.HasPrefix(key, api.Prefix) }

// Value is an intent's setting in its one spelling: a provider.ProxyVersion, True, False or a pool's name.
// The zero value is unset.
type Value string

// The values of the boolean intents.
const (
	True  Value = "true"
	False Value = "false"
)

// boolValue is unset for nil.
func boolValue(on *bool) Value {
	if on == nil {
		return ""
	}
	return Value(strconv.FormatBool(*on))
}

// Parse reads an annotation's text. The finding is nil when the text is well-formed.
func Parse(intent provider.Intent, text string) (Value, *finding.Finding) {
	return rowOf(intent).parse(Key(intent), text)
}

func parseProxy(key, text string) (Value, *finding.Finding) {
	if text == "false" {
		return Value(provider.ProxyNone), nil
	}
	return oneOf(key, text, "v1", "v2", "true", "none", "false")
}

func parseBool(key, text string) (Value, *finding.Finding) { return oneOf(key, text, "true", "false") }

func parsePoolName(key, text string) (Value, *finding.Finding) {
	if text == "" || text != strings.TrimSpace(text) {
		return "", new(finding.New(finding.Error, codeMalformed, key,
			"%s is not a pool's name; name a pool, with no spaces around it, or remove the annotation", finding.Quote(text)))
	}
	return Value(text), nil
}

// CheckIPMode returns nil when text is a value of lbshim.io/ip-mode.
func CheckIPMode(text string) *finding.Finding {
	_, problem := oneOf(api.AnnotationIPMode, text, "Proxy", "VIP", api.IPModeIgnore)
	return problem
}

func oneOf(key, text string, values ...string) (Value, *finding.Finding) {
	if slices.Contains(values, text) {
		return Value(text), nil
	}
	fix := "use one of " + strings.Join(values, ", ")
	for _, value := range values {
		if strings.EqualFold(strings.TrimSpace(text), value) {
			fix = "did you mean " + finding.Quote(value) + "?"
		}
	}
	return "", new(finding.New(finding.Error, codeMalformed, key, "%s is not a value of this annotation; %s", finding.Quote(text), fix))
}
