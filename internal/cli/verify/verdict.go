package verify

import (
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/verify/probe"
	"github.com/lbshim/lbshim/internal/finding"
)

const (
	codeNoReadyPod   finding.Code = "no-ready-pod"
	codeNotListening finding.Code = "backend-not-listening"
	codeUnknown      finding.Code = "traffic-unknown"
)

const admitTheProbe = "if a NetworkPolicy keeps the probe out, admit pods with the label " + api.LabelVerify

// verdict judges one port. An error needs a call that failed or two ends that are seen to disagree,
// every doubt is a warning, and the rest are notes.
type verdict struct {
	*portFacts
	backend  backend
	lb       LoadBalancer
	findings []finding.Finding
}

func judge(facts *portFacts) (Port, []finding.Finding) {
	v := &verdict{portFacts: facts, backend: readBackend(facts.pods), lb: facts.settings.LoadBalancer}
	for _, call := range v.calls {
		v.learnFrom(call)
	}
	port := Port{Port: v.servicePort().Port, Calls: []Call{}}
	v.judgeBackend()
	port.Match = v.judgeMatch()
	for _, call := range v.calls {
		port.Calls = append(port.Calls, v.judgeCall(call))
	}
	// A call that works through the load balancer settles what the settings leave open.
	if port.Match == Unknown && slices.ContainsFunc(port.Calls, func(c Call) bool { return c.Answered == Yes && c.Through == Yes }) {
		port.Match = Yes
	}
	if resultOf(v.findings) == Pass {
		v.reportDoubts(port)
	}
	port.Backend, port.LoadBalancer, port.Result = v.backend.Backend, v.lb, resultOf(v.findings)
	return port, v.findings
}

func (v *verdict) servicePort() corev1.ServicePort { return v.svc.Object.Spec.Ports[v.index] }

func (v *verdict) report(severity finding.Severity, code finding.Code, format string, args ...any) {
	v.findings = append(v.findings, finding.New(severity, code, fmt.Sprintf("spec.ports[%d]", v.index), format, args...))
}

// learnFrom lets traffic overrule the settings: a header can linger, or come from the controller's own configuration.
func (v *verdict) learnFrom(call callSeen) {
	b, bare := v.backend, v.asClient(call.seen.Bare)
	asked := v.lb.SendsProxy
	switch answered := v.answers(bare); {
	case b.uneven:
	case b.Proxy == Required && answered:
		if v.lb.SendsProxy = Yes; asked == No {
			v.report(finding.Note, finding.BackendExpectsProxy, "the backend requires the PROXY header that %s sends, but the "+
				"Service does not ask for one; set %s, so that a new load balancer sends it too", call.address, api.AnnotationProxyProtocol)
		}
	case b.Proxy == Required && call.mode == "" && v.arrivesUntouched(call):
		v.lb.SendsProxy = No
	case b.Proxy == Required && v.settings.assumed && asked == No:
		v.lb.SendsProxy = Unknown
	case b.Proxy == Refused && answered && call.mode == "":
		if v.lb.SendsProxy = No; asked == Yes {
			v.report(finding.Warning, finding.BackendRejectsProxy, "the Service asks for a PROXY header, which %s does not send "+
				"yet and the backend refuses; turn it off on the Service before the load balancer catches up", call.address)
		}
	case b.Proxy == Refused && !answered && call.mode != corev1.LoadBalancerIPModeVIP && v.sameAsAfterHeader(call):
		v.lb.SendsProxy = Yes
	}
}

// sameAsAfterHeader reports whether a call without a header got the very complaint that the backend has about one.
func (v *verdict) sameAsAfterHeader(call callSeen) bool {
	got := v.asClient(call.seen.Bare)
	// Plain text at a TLS backend gets the same complaint.
	inTheClear := v.backend.Protocol == TLS && got.Handshake
	return got.Status == http.StatusBadRequest && v.backend.onHeader.Status == got.Status && !inTheClear
}

func (v *verdict) judgeBackend() {
	selector := v.svc.Object.Spec.Selector
	target := v.servicePort().TargetPort
	switch {
	case len(selector) == 0:
		v.backend.doubt = "the Service has no selector, and only its own pods are called"
	case len(v.pods) == 0:
		v.report(finding.Error, codeNoReadyPod, "no ready pod matches %s and has target port %s, so no client is answered; "+
			"check the pods, the selector and targetPort", labels.Set(selector), target.String())
	case v.nothingListens():
		v.report(finding.Error, codeNotListening, "pod %s refuses connections at %s, so no client is answered; "+
			"correct targetPort, or make the backend listen there", v.pods[0].name, v.pods[0].address)
	}
}

// nothingListens holds back where there may be a NetworkPolicy, as some dataplanes refuse what one denies.
func (v *verdict) nothingListens() bool {
	return v.policies.none &&
		!slices.ContainsFunc(v.pods, func(pod podSeen) bool { return pod.seen.Bare.Plain.Outcome != probe.Refused }) &&
		!slices.ContainsFunc(v.calls, func(call callSeen) bool { return v.answers(best(call.seen.Bare)) })
}

func (v *verdict) judgeMatch() Answer {
	port, takes := v.servicePort().Port, v.backend.Proxy
	who := "the backend"
	if v.backend.uneven {
		who = "one of the backend's pods"
	}
	switch {
	case v.lb.SendsProxy == Yes && (takes == Refused || takes == Mixed):
		fix := "turn PROXY on in the backend, or off on the Service"
		if v.settings.SendsProxy != Yes {
			fix = "the Service does not ask for it, so turn it off there explicitly or at the cloud, or on in the backend"
		}
		v.report(finding.Error, finding.BackendRejectsProxy, "the load balancer sends a PROXY header on port %d and %s refuses it, "+
			"so clients fail; %s", port, who, fix)
		return No
	case v.lb.SendsProxy == No && takes == Required, takes == Mixed:
		rest := "the load balancer sends none, so clients fail; turn PROXY on for the Service, or off in the backend"
		if v.lb.SendsProxy == Unknown {
			rest = "another refuses it, so some clients fail; give them all the same setting"
		} else if v.settings.SendsProxy == Yes {
			rest = "the load balancer has not applied the Service's setting for it, so clients fail; see the Service's Events"
		}
		v.report(finding.Error, finding.BackendExpectsProxy, "%s requires a PROXY header on port %d and %s", who, port, rest)
		return No
	case v.lb.SendsProxy == Unknown || !v.backend.known():
		return Unknown
	case v.lb.EndsTLS == Yes && v.backend.Protocol == TLS:
		// It depends on whether the load balancer encrypts again.
		return Unknown
	}
	return Yes
}

// reportDoubts keeps a port from passing on what was not seen.
func (v *verdict) reportDoubts(port Port) {
	number := port.Port
	// An address that pods have no route to counts only if there is no other.
	anyAnswered := slices.ContainsFunc(port.Calls, func(call Call) bool { return call.Answered == Yes })
	open := slices.IndexFunc(v.calls, func(call callSeen) bool {
		got := v.asClient(call.seen.Bare)
		return !v.answers(got) && (got.Outcome != probe.NoRoute || !anyAnswered)
	})
	switch {
	case v.backend.doubt != "":
		fix := "test it with a client of its own"
		if len(v.pods) > 0 && !v.backend.answer.Connected() {
			fix = admitTheProbe
		}
		v.report(finding.Warning, codeUnknown, "cannot tell what the backend of port %d takes: %s; %s", number, v.backend.doubt, fix)
	case len(v.calls) == 0:
		v.report(finding.Warning, codeUnknown, "port %d cannot be called, as the load balancer has no address yet; "+
			"see the Service's Events", number)
	case open >= 0:
		v.report(finding.Warning, codeUnknown, "cannot tell whether pods reach %s: the call gets %s; test it with a client of its own",
			v.calls[open].address, describe(v.asClient(v.calls[open].seen.Bare)))
	case port.Match == Unknown && v.lb.SendsProxy == Unknown:
		v.report(finding.Warning, codeUnknown, "cannot tell whether the load balancer sends a PROXY header on port %d, so call it "+
			"from outside too; lbshim says: %s", number, v.svc.Message)
	case port.Match == Unknown:
		v.report(finding.Warning, codeUnknown, "the load balancer ends TLS on port %d and the backend takes only TLS, which works "+
			"only if the load balancer encrypts again; call it from outside too", number)
	}
}
