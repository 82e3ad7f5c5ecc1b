package recordings

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

// disagreement is one way in which lbshim and a step differ.
type disagreement struct {
	// id is "CASE / STEP: TOPIC", as the lists of known ones have it.
	id, detail string
}

// replayed is a step with what the core makes of it.
type replayed struct {
	Step
	// before is the case's last step whose sync succeeded, or the zero Step.
	before  Step
	service *corev1.Service
	reading provider.Reading
	errors  []finding.Finding
}

// topics each return what differs, or nothing. All but the first two need a load balancer that was synced.
var topics = []struct {
	name    string
	applies func(replayed) bool
	differs func(replayed) string
}{
	{"leftover", func(r replayed) bool { return !r.wantsBalancer() }, replayed.leftover},
	{"sync", replayed.wantsBalancer, replayed.sync},
	{"path", replayed.built, replayed.path},
	{"listeners", replayed.built, replayed.listeners},
	{"address", replayed.built, replayed.address},
	{"status", replayed.built, replayed.status},
	{"intent", replayed.built, replayed.intents},
}

func replay(p *provider.Provider, steps []Step) []disagreement {
	var found []disagreement
	lastSynced := map[string]Step{}
	for _, step := range steps {
		if step.Denied {
			continue
		}
		r := replayed{Step: step, before: lastSynced[step.Case], service: step.Service()}
		r.reading = p.Read(r.service)
		findings := slices.Concat(p.Check(r.service), p.CheckChange(r.before.Service(), step.Written()))
		r.errors = slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Severity != finding.Error })
		for _, topic := range topics {
			if !topic.applies(r) {
				continue
			}
			if detail := topic.differs(r); detail != "" {
				found = append(found, disagreement{fmt.Sprintf("%s / %s: %s", step.Case, step.Name, topic.name), detail})
			}
		}
		if !step.Failed {
			lastSynced[step.Case] = step
		}
	}
	return found
}

func (r replayed) wantsBalancer() bool { return !r.Gone && r.Spec.Type == "" }
func (r replayed) built() bool         { return r.wantsBalancer() && !r.Failed && r.Cloud != nil }

func (r replayed) leftover() string {
	if r.Cloud != nil {
		return "the load balancer outlived its Service"
	}
	return ""
}

const codeDisruptive finding.Code = "disruptive-change"

// silentCodes are the errors which say that a sync succeeds, and does the wrong thing.
var silentCodes = []finding.Code{"ignored-value", "wrong-kind-of-load-balancer", "change-ignored", codeDisruptive}

func (r replayed) sync() string {
	at := slices.IndexFunc(r.errors, func(f finding.Finding) bool { return !slices.Contains(silentCodes, f.Code) })
	switch {
	case r.Failed && len(r.errors) == 0:
		return "the sync failed, and lbshim finds no error"
	case !r.Failed && at >= 0:
		return "the sync succeeded, and lbshim finds " + r.errors[at].String()
	}
	return ""
}

func (r replayed) path() string {
	if r.reading.Path != provider.PathUnknown && (r.reading.Path == provider.PathPassThrough) != r.Cloud.PassThrough {
		return fmt.Sprintf("pass-through is %t, and lbshim reads the opposite", r.Cloud.PassThrough)
	}
	return ""
}

// listeners lets the cloud keep a setting from the step before, where lbshim knows that it lingers.
func (r replayed) listeners() string {
	if r.reading.Path != provider.PathProxying {
		return ""
	}
	read := byPort(r.readListeners())
	built := byPort(r.Cloud.Listeners)
	agrees := func(read, built Listener) bool {
		if r.before.Cloud != nil && !r.reading.ClearsProxy && read.Proxy == "" {
			read.Proxy = built.Proxy
		}
		if r.before.Cloud != nil && !r.reading.ClearsListeners {
			read.TLS, read.HTTP = read.TLS || built.TLS, read.HTTP || built.HTTP
		}
		if built.Proxy == provider.ProxyOn && read.Proxy != "" {
			read.Proxy = built.Proxy // The cloud's API does not name the version.
		}
		return read == built
	}
	if !slices.EqualFunc(read, built, agrees) {
		return fmt.Sprintf("the cloud has %q, and lbshim reads %q", built, read)
	}
	return ""
}

func (r replayed) readListeners() []Listener {
	var listeners []Listener
	for _, port := range r.reading.Ports {
		listener := Listener{Port: r.service.Spec.Ports[port.Index].Port, TLS: port.TLS, HTTP: port.HTTP}
		if port.Proxy != provider.ProxyNone {
			listener.Proxy = port.Proxy
		}
		listeners = append(listeners, listener)
	}
	return listeners
}

// byPort merges the TCP and UDP listeners of one number, as a reading does not say which a port gets.
func byPort(listeners []Listener) []Listener {
	var merged []Listener
	for _, l := range slices.SortedStableFunc(slices.Values(listeners), func(a, b Listener) int { return int(a.Port - b.Port) }) {
		if len(merged) == 0 || merged[len(merged)-1].Port != l.Port {
			merged = append(merged, Listener{Port: l.Port})
		}
		m := &merged[len(merged)-1]
		m.Proxy, m.TLS, m.HTTP = max(m.Proxy, l.Proxy), m.TLS || l.TLS, m.HTTP || l.HTTP
	}
	return merged
}

func (r replayed) address() string {
	foreseen := slices.ContainsFunc(r.errors, func(f finding.Finding) bool { return f.Code == codeDisruptive })
	switch {
	case r.before.Cloud == nil || foreseen == r.Cloud.NewAddress:
		return ""
	case foreseen:
		return "the address stayed, and lbshim calls the change disruptive"
	}
	return "the address changed, and lbshim does not call that disruptive"
}

func (r replayed) status() string {
	native := r.reading.AskedIPMode == corev1.LoadBalancerIPModeProxy || r.reading.AskedIPMode == "" && r.reading.NativeProxy
	switch hasIP := len(r.Status.IPs) > 0; {
	case r.reading.HostnameOnly == hasIP:
		return fmt.Sprintf("the status has the IPs %q, and lbshim reads HostnameOnly as %t", r.Status.IPs, r.reading.HostnameOnly)
	case hasIP && native != (r.Status.IPMode == corev1.LoadBalancerIPModeProxy):
		return fmt.Sprintf("the controller left ipMode at %s, and lbshim expects the other", r.Status.IPMode)
	}
	return ""
}

// intents judges by the cloud alone whether an intent that lbshim admitted is met.
func (r replayed) intents() string {
	every := func(is func(Listener) bool) bool {
		return !slices.ContainsFunc(r.Cloud.Listeners, func(l Listener) bool { return !l.UDP && !is(l) })
	}
	var unmet []string
	expect := func(key string, met bool) {
		if !met {
			unmet = append(unmet, fmt.Sprintf("%s is %s, and the cloud has %q", key, r.Annotations[key], r.Cloud.Listeners))
		}
	}
	if text, ok := r.Annotations[api.AnnotationProxyProtocol]; ok {
		value, _ := intent.Parse(provider.IntentProxyProtocol, text)
		expect(api.AnnotationProxyProtocol, every(func(l Listener) bool { return l.sends(provider.ProxyVersion(value)) }))
	}
	if text, ok := r.Annotations[api.AnnotationL4Mode]; ok {
		expect(api.AnnotationL4Mode, every(func(l Listener) bool { return !l.TLS && !l.HTTP }) == (text == "true"))
	}
	if r.Annotations[api.AnnotationPreserveClientIP] == "true" {
		expect(api.AnnotationPreserveClientIP, r.Cloud.PassThrough && r.Spec.Local ||
			!r.Cloud.PassThrough && every(func(l Listener) bool { return l.Proxy != "" || l.HTTP }))
	}
	return strings.Join(unmet, "; ")
}

func (l Listener) sends(version provider.ProxyVersion) bool {
	if l.Proxy == "" || version == provider.ProxyNone {
		return l.Proxy == "" && version == provider.ProxyNone
	}
	return l.Proxy == version || l.Proxy == provider.ProxyOn || version == provider.ProxyOn
}
