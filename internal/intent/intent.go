// Package intent reads the neutral lbshim.io annotations and the record of what lbshim wrote for them.
package intent

import (
	"slices"
	"strings"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

const codeMalformed finding.Code = "intent-malformed"

// All lists the intents in the order of translation: whether the client's address is preserved
// depends on the two before it.
var All = [...]provider.Intent{provider.IntentProxyProtocol, provider.IntentL4, provider.IntentClientIP, provider.IntentIPPool}

// Key is the annotation that states an intent.
func Key(intent provider.Intent) string { return keys[slices.Index(All[:], intent)] }

var keys = [len(All)]string{api.AnnotationProxyProtocol, api.AnnotationL4Mode, api.AnnotationPreserveClientIP, api.AnnotationIPPool}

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

// Bool is the value of a boolean intent.
func Bool(on bool) Value {
	if on {
		return True
	}
	return False
}

var (
	proxyValues  = []string{"v1", "v2", "true", "none", "false"}
	boolValues   = []string{"true", "false"}
	ipModeValues = []string{"Proxy", "VIP", api.IPModeIgnore}
)

// Parse reads an annotation's text. The finding is nil when the text is well-formed.
func Parse(intent provider.Intent, text string) (Value, *finding.Finding) {
	switch intent {
	case provider.IntentIPPool:
		if text == "" || text != strings.TrimSpace(text) {
			problem := finding.New(finding.Error, codeMalformed, Key(intent),
				"%s is not a pool's name; name a pool, with no spaces around it, or remove the annotation", finding.Quote(text))
			return "", &problem
		}
	case provider.IntentProxyProtocol:
		if !slices.Contains(proxyValues, text) {
			return "", notOneOf(Key(intent), text, proxyValues)
		}
		if text == "false" {
			return Value(provider.ProxyNone), nil
		}
	default:
		if !slices.Contains(boolValues, text) {
			return "", notOneOf(Key(intent), text, boolValues)
		}
	}
	return Value(text), nil
}

// CheckIPMode returns nil when text is a value of lbshim.io/ip-mode.
func CheckIPMode(text string) *finding.Finding {
	if slices.Contains(ipModeValues, text) {
		return nil
	}
	return notOneOf(api.AnnotationIPMode, text, ipModeValues)
}

func notOneOf(key, text string, values []string) *finding.Finding {
	fix := "use one of " + strings.Join(values, ", ")
	for _, value := range values {
		if strings.EqualFold(strings.TrimSpace(text), value) {
			fix = "did you mean " + finding.Quote(value) + "?"
		}
	}
	problem := finding.New(finding.Error, codeMalformed, key, "%s is not a value of this annotation; %s", finding.Quote(text), fix)
	return &problem
}
