package provider

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/lbshim/lbshim/internal/api"
)

// portPlaceholder stands for a Service port's number in Match.ListItem.
const portPlaceholder = "{port}"

// Custom declares, in the config, a provider that lbshim does not know.
type Custom struct {
	Name Name `json:"name"`
	// ProviderIDPrefixes let Auto find the provider. They win over those of the built-in ones.
	ProviderIDPrefixes []string `json:"providerIDPrefixes,omitempty"`
	// Classes are the loadBalancerClass values that it serves.
	Classes []string `json:"classes,omitempty"`
	// Proxies is false when packets reach the node still addressed to the load balancer. It has no default,
	// as a wrong guess is an outage.
	Proxies *bool `json:"proxies"`

	// In each list, one match is enough.
	ProxyProtocol  []ProxyMatch `json:"proxyProtocol,omitempty"`
	TLSTermination []Match      `json:"tlsTermination,omitempty"`
	HTTP           []Match      `json:"http,omitempty"`
	HostnameOnly   []Match      `json:"hostnameOnly,omitempty"`
}

// Match says which values of an annotation turn a feature on. With neither Values nor ListItem, any but the empty one does.
type Match struct {
	Annotation string   `json:"annotation"`
	Values     []string `json:"values,omitempty"`
	// ListItem is looked for among the value's comma-separated items, for each port in turn.
	ListItem   string `json:"listItem,omitempty"`
	IgnoreCase bool   `json:"ignoreCase,omitempty"`
	// KeptWhenRemoved is false when a live load balancer is known to turn the feature off with the annotation.
	KeptWhenRemoved *bool `json:"keptWhenRemoved,omitempty"`
}

// ProxyMatch is a Match for the PROXY protocol.
type ProxyMatch struct {
	Match `json:",inline"`
	// Version is v1, v2, or empty when unknown.
	Version ProxyVersion `json:"version,omitempty"`
	// OffValue turns the PROXY protocol off. Giving it also declares that any other value is a mistake.
	OffValue string `json:"offValue,omitempty"`
}

// Validate returns what is wrong with the declaration.
func (c Custom) Validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if IsReserved(c.Name) {
		errs = append(errs, field.Invalid(path.Child("name"), c.Name, "a built-in provider has this name; choose another"))
	}
	errs = append(errs, invalidIf(path.Child("name"), string(c.Name), validation.IsDNS1123Label(string(c.Name)))...)
	if c.Proxies == nil {
		errs = append(errs, field.Required(path.Child("proxies"),
			"true if the load balancer connects to node ports or pods, false if packets keep its IP as their destination"))
	}
	for i, prefix := range c.ProviderIDPrefixes {
		if prefix == "" {
			errs = append(errs, field.Required(path.Child("providerIDPrefixes").Index(i), "an empty prefix would match every node"))
		}
	}
	for i, class := range c.Classes {
		errs = append(errs, invalidIf(path.Child("classes").Index(i), class, validation.IsQualifiedName(class))...)
	}
	for i, match := range c.ProxyProtocol {
		errs = append(errs, match.validate(path.Child("proxyProtocol").Index(i))...)
	}
	for _, list := range []struct {
		name    string
		matches []Match
	}{{"tlsTermination", c.TLSTermination}, {"http", c.HTTP}, {"hostnameOnly", c.HostnameOnly}} {
		for i, match := range list.matches {
			errs = append(errs, match.validate(path.Child(list.name).Index(i))...)
		}
	}
	return errs
}

func invalidIf(path *field.Path, value string, problems []string) field.ErrorList {
	if len(problems) == 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, value, problems[0])}
}

func (m Match) validate(path *field.Path) field.ErrorList {
	// The API server also checks annotation keys in lower case.
	errs := invalidIf(path.Child("annotation"), m.Annotation, validation.IsQualifiedName(strings.ToLower(m.Annotation)))
	if strings.HasPrefix(m.Annotation, api.Prefix) {
		errs = append(errs, field.Invalid(path.Child("annotation"), m.Annotation, "name an annotation that the cloud's controller reads"))
	}
	if len(m.Values) > 0 && m.ListItem != "" {
		errs = append(errs, field.Forbidden(path.Child("listItem"), "give values or listItem, not both"))
	}
	if strings.ContainsAny(strings.ReplaceAll(m.ListItem, portPlaceholder, ""), ",{}") {
		errs = append(errs, field.Invalid(path.Child("listItem"), m.ListItem,
			"give one item, without commas; the only placeholder is "+portPlaceholder))
	}
	if i := slices.Index(m.Values, ""); i >= 0 {
		errs = append(errs, field.Required(path.Child("values").Index(i), "an empty annotation always counts as off"))
	}
	return errs
}

func (m ProxyMatch) validate(path *field.Path) field.ErrorList {
	errs := m.Match.validate(path)
	if m.Version != "" && m.Version != ProxyV1 && m.Version != ProxyV2 {
		errs = append(errs, field.NotSupported(path.Child("version"), m.Version, []ProxyVersion{ProxyV1, ProxyV2}))
	}
	if m.OffValue != "" && (len(m.Values) == 0 || m.accepts(m.OffValue, 0)) {
		errs = append(errs, field.Invalid(path.Child("offValue"), m.OffValue, "needs values, and must not be one of them"))
	}
	return errs
}

func (m Match) accepts(value string, port int32) bool {
	same := func(a, b string) bool { return a == b || m.IgnoreCase && strings.EqualFold(a, b) }
	switch {
	case value == "":
		return false
	case m.ListItem != "":
		want := strings.ReplaceAll(m.ListItem, portPlaceholder, strconv.Itoa(int(port)))
		return slices.ContainsFunc(strings.Split(value, ","), func(item string) bool { return same(strings.TrimSpace(item), want) })
	}
	return len(m.Values) == 0 || slices.ContainsFunc(m.Values, func(want string) bool { return same(value, want) })
}

func (m Match) lingers() bool { return m.KeptWhenRemoved == nil || *m.KeptWhenRemoved }

// matchAny reports whether a match holds for the port, and if so stores its annotation in cause.
func matchAny(s service, matches []Match, port int32, cause *string) bool {
	for _, m := range matches {
		if m.accepts(s.get(m.Annotation), port) {
			*cause = m.Annotation
			return true
		}
	}
	return false
}

func (c Custom) vendor() *vendor {
	v := &vendor{
		name: c.Name, title: string(c.Name),
		providerIDs: c.ProviderIDPrefixes, classes: c.Classes,
		keys: c.keys(),
		support: map[Intent]string{
			IntentProxyProtocol: "its declaration has no proxyProtocol entry with values",
			IntentClientIP:      "only through the PROXY protocol or HTTP mode",
			IntentIPPool:        "a declaration names none",
			IntentL4:            "lbshim reads the mode, and the cloud's own annotations set it",
		},
		read: c.read,
	}
	if slices.ContainsFunc(c.ProxyProtocol, func(m ProxyMatch) bool { return len(m.Values) > 0 }) {
		v.writeProxy, v.support[IntentProxyProtocol] = c.writeProxy, "as its declaration says"
	}
	v.writeClientIP = clientIPByHeader
	if c.path() == PathPassThrough {
		v.support[IntentClientIP] = "externalTrafficPolicy Local"
		v.writeClientIP = writeTrafficPolicy
	}
	return v
}

func (c Custom) path() Path {
	if c.Proxies != nil && *c.Proxies {
		return PathProxying
	}
	return PathPassThrough
}

// keys has one entry for each annotation, however many matches name it.
func (c Custom) keys() []key {
	var keys []key
	declare := func(name string, about topic) *key {
		i := slices.IndexFunc(keys, func(k key) bool { return k.name == name })
		if i < 0 {
			i, keys = len(keys), append(keys, key{name: name, value: text})
		}
		keys[i].topic |= about
		return &keys[i]
	}
	for _, m := range c.ProxyProtocol {
		if k := declare(m.Annotation, topicProxy); m.OffValue != "" {
			k.value, k.onBad = c.proxyValues(m.Annotation), readAsOff
			if m.lingers() {
				k.undoTo = m.OffValue
			}
		}
	}
	for _, m := range slices.Concat(c.TLSTermination, c.HTTP) {
		declare(m.Annotation, topicL4)
	}
	for _, m := range c.HostnameOnly {
		declare(m.Annotation, topicHostname)
	}
	return keys
}

// proxyValues takes what any match gives a meaning to, as one annotation may choose TCP, PROXY or HTTP.
func (c Custom) proxyValues(annotation string) valueType {
	matches := slices.Concat(c.TLSTermination, c.HTTP, c.HostnameOnly)
	for _, m := range c.ProxyProtocol {
		matches = append(matches, m.Match)
		if m.OffValue != "" {
			matches = append(matches, Match{Annotation: m.Annotation, Values: []string{m.OffValue}, IgnoreCase: m.IgnoreCase})
		}
	}
	matches = slices.DeleteFunc(matches, func(m Match) bool { return m.Annotation != annotation })
	var values []string
	for _, m := range matches {
		if len(m.Values) == 0 {
			return text
		}
		values = append(values, m.Values...)
	}
	return valueType{alternatives(slices.Compact(slices.Sorted(slices.Values(values)))), func(v string) bool {
		return v == "" || slices.ContainsFunc(matches, func(m Match) bool { return m.accepts(v, 0) })
	}}
}

func (c Custom) read(s service) Reading {
	r := Reading{Path: c.path()}
	r.Ports = s.readPorts(func(port *corev1.ServicePort) (Port, bool) {
		read := Port{TLS: matchAny(s, c.TLSTermination, port.Port, &r.cause.tls), HTTP: matchAny(s, c.HTTP, port.Port, &r.cause.http)}
		for _, m := range c.ProxyProtocol {
			if read.Proxy == "" && m.accepts(s.get(m.Annotation), port.Port) {
				read.Proxy, r.cause.proxy = cmp.Or(m.Version, ProxyOn), m.Annotation
			}
		}
		r.HostnameOnly = r.HostnameOnly || matchAny(s, c.HostnameOnly, port.Port, &r.cause.hostname)
		return read, true
	})
	r.ClearsProxy = !slices.ContainsFunc(c.ProxyProtocol, func(m ProxyMatch) bool {
		return m.lingers() && s.get(m.Annotation) == ""
	})
	r.ClearsListeners = !slices.ContainsFunc(c.TLSTermination, Match.lingers) && !slices.ContainsFunc(c.HTTP, Match.lingers)
	r.PreservesClientIP = r.carriesClientIP() || r.Path == PathPassThrough && s.local()
	return r
}

func (c Custom) writeProxy(s service, version ProxyVersion) (Edit, error) {
	var edit Edit
	for _, m := range c.ProxyProtocol {
		if m.OffValue != "" && version == ProxyNone {
			edit = edit.with(m.Annotation, m.OffValue)
		}
	}
	chosen := slices.IndexFunc(c.ProxyProtocol,
		func(m ProxyMatch) bool { return len(m.Values) > 0 && (version == ProxyOn || version == m.Version) })
	switch {
	case chosen >= 0:
		edit = setKey(c.ProxyProtocol[chosen].Annotation, c.ProxyProtocol[chosen].Values[0])
	case version != ProxyNone:
		return Edit{}, fmt.Errorf(`the declaration of %s has no proxyProtocol entry with values and version `+
			`%s; use "true"`, c.Name, version)
	}
	// Any other annotation that turns PROXY on would contradict the edit.
	for _, m := range c.ProxyProtocol {
		_, written := edit.Set[m.Annotation]
		on := slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return m.accepts(s.get(m.Annotation), port.Port) })
		if _, assumed := s.provider.defaults[m.Annotation]; on && !written && assumed {
			edit = edit.with(m.Annotation, "")
		} else if on && !written {
			edit = edit.without(s, m.Annotation)
		}
	}
	return edit, nil
}
