// Package finding is how the core reports a problem with a Service.
package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Severity says how sure and how bad a finding is.
type Severity string

const (
	// Error means the controller would fail, silently do something else, or destroy a load balancer.
	Error Severity = "error"
	// Warning means probably a mistake, or a vendor fact that is unverified.
	Warning Severity = "warning"
	// Note is advice. The CLI shows it and admission does not.
	Note Severity = "note"
)

// Code is the stable name of a kind of finding, in kebab case. Scripts match on it.
type Code string

// Finding is one problem. Its message gives the effect, then the fix.
type Finding struct {
	Severity Severity `json:"severity"`
	Code     Code     `json:"code"`
	// Field is an annotation key, or a path such as spec.ports[0].targetPort.
	Field   string `json:"field"`
	Message string `json:"message"`
	// Rule names the policy rule that is broken, if one is.
	Rule string `json:"rule,omitempty"`
}

// New builds a finding. Pass user text through Quote.
func New(severity Severity, code Code, field, format string, args ...any) Finding {
	return Finding{Severity: severity, Code: code, Field: field, Message: fmt.Sprintf(format, args...)}
}

// String is the one-line form used in denials and admission warnings.
func (f Finding) String() string {
	return fmt.Sprintf("[%s] %s: %s", f.Code, Plain(f.Field), f.Message)
}

// Sort puts the worst findings first, in an order that does not depend on map iteration.
func Sort(findings []Finding) {
	rank := []Severity{Error, Warning, Note}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(rank, a.Severity), slices.Index(rank, b.Severity)),
			cmp.Compare(a.Field, b.Field),
			cmp.Compare(a.Code, b.Code),
			cmp.Compare(a.Message, b.Message),
		)
	})
}

// maxQuoted is long enough for the longest vendor key.
const maxQuoted = 100

// Quote makes user text safe for a message: quoted, escaped and cut to length.
func Quote(text string) string {
	if len(text) <= maxQuoted {
		return strconv.Quote(text)
	}
	end := maxQuoted
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(text[:end]) + "..."
}

// Plain returns a name as it is when that is safe, and quoted otherwise.
func Plain(name string) string {
	if quoted := Quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}

// Some joins the first few of a list, and counts the rest.
func Some(items []string) string {
	const mostShown = 5
	if len(items) > mostShown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:mostShown], ", "), len(items)-mostShown)
	}
	return strings.Join(items, ", ")
}

// Join is strings.Join for addresses, names and other values that print as text.
func Join[T any](items []T, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, separator)
}
