package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	codeProxyProtocol finding.Code = "policy-proxy-protocol"
	codeL4Mode        finding.Code = "policy-l4-mode"
	codeClientIP      finding.Code = "policy-client-ip"
	codeIPMode        finding.Code = "policy-ip-mode"
)

func (j *judge) proxyProtocol() {
	allowed := j.rule.Allow.ProxyProtocol
	if allowed == nil {
		return
	}
	anyVersion := slices.Contains(allowed, config.ProxySetting(provider.ProxyOn))
	var facts []string
	for _, port := range j.reading.Ports {
		if !slices.Contains(allowed, config.ProxySetting(port.Proxy)) && (!anyVersion || port.Proxy == provider.ProxyNone) {
			facts = append(facts, j.onPort(string(port.Proxy), port))
		}
	}
	words := list(allowed)
	if slices.Equal(allowed, []config.ProxySetting{config.ProxySetting(provider.ProxyNone)}) {
		words = `only to be off ("none")`
	}
	j.reportIntent(codeProxyProtocol, provider.IntentProxyProtocol, facts, words)
}

func (j *judge) l4Mode() {
	allowed := j.rule.Allow.L4Mode
	if allowed == nil {
		return
	}
	var facts []string
	for _, port := range j.reading.Ports {
		if l4 := !port.TLS && !port.HTTP; !slices.Contains(allowed, l4) {
			facts = append(facts, j.onPort(work(port), port))
		}
	}
	j.reportIntent(codeL4Mode, provider.IntentL4, facts, list(allowed))
}

func work(port provider.Port) string {
	switch {
	case port.TLS && port.HTTP:
		return "HTTPS termination"
	case port.TLS:
		return "TLS termination"
	case port.HTTP:
		return "HTTP"
	}
	return "plain L4"
}

func (j *judge) clientIP() {
	allowed, preserves := j.rule.Allow.PreserveClientIP, j.reading.PreservesClientIP
	if allowed != nil && !slices.Contains(allowed, preserves) {
		j.reportIntent(codeClientIP, provider.IntentClientIP, []string{strconv.FormatBool(preserves)}, list(allowed))
	}
}

// ipMode limits the two overrides. A Service that sets neither is left to lbshim's own decision.
func (j *judge) ipMode() {
	allowed := j.rule.Allow.IPMode
	if allowed == nil {
		return
	}
	if ours, ok := j.Service.Annotations[api.AnnotationIPMode]; ok && !slices.Contains(allowed, ours) {
		j.report(codeIPMode, api.AnnotationIPMode, []string{ours},
			"allows the ipMode overrides %s, not %s; remove the annotation", list(allowed), finding.Quote(ours))
	}
	if vendors := string(j.reading.AskedIPMode); vendors != "" && !slices.Contains(allowed, vendors) {
		j.report(codeIPMode, "metadata.annotations", []string{"vendor " + vendors},
			"allows the ipMode overrides %s, and %s's own ipMode annotation asks for %s; remove that annotation",
			list(allowed), j.served.Provider.Name(), finding.Quote(vendors))
	}
}

func (j *judge) onPort(setting string, port provider.Port) string {
	return fmt.Sprintf("%s on port %d", setting, j.Service.Spec.Ports[port.Index].Port)
}

func (j *judge) reportIntent(code finding.Code, name provider.Intent, facts []string, allowed string) {
	if len(facts) == 0 {
		return
	}
	field, fix := j.blame(name)
	j.report(code, field, facts, "allows %s %s, and this load balancer would have %s; %s", name, allowed, finding.Some(facts), fix)
}

// blame names what the user should edit to change an intent.
func (j *judge) blame(name provider.Intent) (field, fix string) {
	if _, ok := j.Service.Annotations[intent.Key(name)]; ok {
		return intent.Key(name), "choose an allowed value"
	}
	spellings := slices.DeleteFunc(j.served.KeysFor(name), func(key string) bool {
		_, ours := j.Applied[name].Wrote[key]
		return ours
	})
	if len(spellings) == 0 {
		return intent.Key(name), "set this annotation to an allowed value"
	}
	return spellings[0], "change or remove " + strings.Join(spellings, ", ")
}

func list[T any](values []T) string { return "[" + finding.Join(values, ", ") + "]" }
