package provider

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// valueType is the values that a controller's parser takes. The zero value takes any text.
type valueType struct {
	// want completes the sentence "use ...".
	want  string
	valid func(string) bool
}

func (t valueType) accepts(value string) bool { return t.valid == nil || t.valid(value) }

// These call the same library functions as the controllers do.
var (
	text          = valueType{want: "any text"}
	boolean       = valueType{`"true" or "false"`, parses(strconv.ParseBool)}
	integer       = valueType{"a whole number", parses(strconv.Atoi)}
	duration      = valueType{`a duration with a unit, such as "15s"`, parses(time.ParseDuration)}
	labelSelector = valueType{"a label selector", func(v string) bool { _, err := labels.Parse(v); return err == nil }}
	ipAddress     = valueType{"an IP address", func(v string) bool { return net.ParseIP(v) != nil }}
	cidr          = valueType{"a CIDR range", func(v string) bool { _, _, err := net.ParseCIDR(v); return err == nil }}
)

// statusHostname is for a value that a controller copies into the status, where the API server checks it.
var statusHostname = valueType{"a DNS name in lower case and without a final dot", func(v string) bool {
	return len(validation.IsDNS1123Subdomain(v)) == 0 && net.ParseIP(v) == nil
}}

func parses[T any](parse func(string) (T, error)) func(string) bool {
	return func(value string) bool {
		_, err := parse(value)
		return err == nil
	}
}

// oneOf takes exactly the given values.
func oneOf(values ...string) valueType {
	return valueType{"exactly " + alternatives(values), func(v string) bool { return slices.Contains(values, v) }}
}

// oneOfAnyCase takes the given values in any case.
func oneOfAnyCase(values ...string) valueType {
	return valueType{alternatives(values), func(v string) bool {
		return slices.ContainsFunc(values, func(want string) bool { return strings.EqualFold(v, want) })
	}}
}

func every(items []string, valid func(string) bool) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !valid(item) })
}

// listOf takes items joined by commas, and does not trim them.
func listOf(item valueType) valueType {
	return valueType{"a list joined by commas without spaces, each item " + item.want, func(v string) bool {
		return every(strings.Split(v, ","), item.accepts)
	}}
}

// orEmpty also takes the empty string.
func orEmpty(t valueType) valueType {
	return valueType{t.want, func(v string) bool { return v == "" || t.accepts(v) }}
}

// nonEmpty is for a key that counts as soon as it is present. Charts render such keys empty.
func nonEmpty(what string) valueType {
	return valueType{what + ", or remove the key", func(v string) bool { return v != "" }}
}

// between takes whole numbers within both bounds.
func between(least, most int) valueType {
	return valueType{"a number from " + strconv.Itoa(least) + " to " + strconv.Itoa(most), func(v string) bool {
		n, err := strconv.Atoi(v)
		return err == nil && n >= least && n <= most
	}}
}

// trimmed ignores spaces around the value.
func trimmed(t valueType) valueType {
	return valueType{t.want, func(v string) bool { return t.accepts(strings.TrimSpace(v)) }}
}

// commaSet is a list's items in order, each once.
func commaSet(list string) []string {
	return slices.Compact(slices.Sorted(strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' })))
}

func alternatives(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	last := len(quoted) - 1
	if last == 0 {
		return quoted[0]
	}
	return strings.Join(quoted[:last], ", ") + " or " + quoted[last]
}

// parseAddress reads an IP address as net.ParseIP does, which takes no zone.
func parseAddress(value string) (netip.Addr, bool) {
	if value == "" {
		return netip.Addr{}, false
	}
	address, err := netip.ParseAddr(value)
	return address.Unmap(), err == nil && address.Zone() == ""
}

// listsPort reports whether a list of decimal numbers joined by commas holds port.
func listsPort(list string, port int32) bool {
	if list == "" {
		return false
	}
	for item := range strings.SplitSeq(list, ",") {
		if n, err := strconv.Atoi(item); err == nil && n == int(port) {
			return true
		}
	}
	return false
}
