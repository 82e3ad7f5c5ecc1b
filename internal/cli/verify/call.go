package verify

import (
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/verify/probe"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipmode"
)

// ownErrors are the statuses with which a load balancer reports that it has no backend.
var ownErrors = []int{http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// asClient picks the attempt that the port's real clients would make.
func (v *verdict) asClient(pair probe.Pair) probe.Attempt {
	if v.lb.EndsTLS == Yes || v.backend.Protocol == TLS && depthOf(pair.Plain) < served {
		return pair.TLS
	}
	return best(pair)
}

// answers reports whether an attempt on the load balancer's address got as far as one on the backend does.
func (v *verdict) answers(a probe.Attempt) bool {
	if a.Status != v.backend.answer.Status &&
		(slices.Contains(ownErrors, a.Status) || a.Status == http.StatusForbidden && v.limitsClients()) {
		return false
	}
	// A handshake may be the load balancer's own, and then says nothing of the backend.
	if v.backend.Protocol == TLS && v.lb.EndsTLS == No {
		return depthOf(a) >= depthOf(v.backend.answer)
	}
	return depthOf(a) == served
}

func (v *verdict) judgeCall(call callSeen) Call {
	judged := Call{Address: call.address, IPMode: call.mode, Answered: No, Through: Unknown}
	bare := v.asClient(call.seen.Bare)
	switch {
	case v.answers(bare):
		judged.Answered, judged.Through = Yes, v.pathOfAnswer(call)
	case bare.Outcome == probe.Forbidden || bare.Outcome == probe.NoName:
		judged.Answered = Unknown
	case bare.Outcome == probe.NoRoute:
		judged.Answered = Unknown
		v.report(finding.Note, codeUnknown, "pods have no route to %s, as when the cluster lacks its IP family", call.address)
	case v.arrivesUntouched(call):
		judged.Through = v.reportUntouched(call)
	case v.explained():
	case bare.Connected() && (bare.Outcome == probe.Declined || !v.wouldAnswer()):
		judged.Answered = Unknown
		if call.mode == corev1.LoadBalancerIPModeVIP && v.lb.changesBytes() {
			v.report(finding.Warning, finding.PodsBypass, "pods that call %s probably bypass the load balancer, and with it %s; %s",
				call.address, v.whatIsSkipped(), v.bypassFix(call))
		}
	default:
		v.reportUnreached(call, bare)
	}
	return judged
}

// arrivesUntouched reports whether the backend is seen to get the pod's bytes as they were sent.
func (v *verdict) arrivesUntouched(call callSeen) bool {
	bare := v.asClient(call.seen.Bare)
	// A load balancer that changes the bytes chokes on the probe's own header, or passes on two.
	if v.answers(best(call.seen.Header)) {
		return rebuffed(bare) || v.backend.Proxy == Required
	}
	// One that ends TLS shakes hands.
	return v.lb.EndsTLS == Yes && depthOf(bare) == nowhere && v.answers(call.seen.Bare.Plain)
}

// explained reports whether a fault of the backend, or between the two ends, already accounts for a failed call.
func (v *verdict) explained() bool {
	return slices.ContainsFunc(v.findings, func(f finding.Finding) bool {
		return f.Severity == finding.Error && f.Code != finding.PodsBypass && f.Code != finding.PodsCannotReach
	})
}

// wouldAnswer reports whether the probe could recognise this backend's answer, if it came.
func (v *verdict) wouldAnswer() bool {
	return v.backend.known() && (depthOf(v.backend.answer) == served || v.lb.EndsTLS == No)
}

// pathOfAnswer tells whether an answered call went through the load balancer.
func (v *verdict) pathOfAnswer(call callSeen) Answer {
	b, untouched := v.backend, v.arrivesUntouched(call)
	switch {
	case call.mode == "":
		// No dataplane intercepts an address that is not in the status.
		return Yes
	case b.uneven:
	case untouched && v.lb.changesBytes():
		v.report(finding.Note, finding.PodsBypass, "pods that call %s bypass the load balancer, and with it %s; "+
			"they are answered, as the backend takes them either way; %s", call.address, v.whatIsSkipped(), v.bypassFix(call))
		return No
	case b.Proxy == Refused && v.lb.SendsProxy == Yes:
		return No
	case b.Proxy == Required,
		b.Proxy == Accepted && !untouched && rebuffed(v.asClient(call.seen.Header)),
		b.Protocol == Plain && call.seen.Bare.TLS.Handshake,
		// Both ends speak TLS, but they fail differently without it.
		b.Protocol == TLS && v.lb.EndsTLS == Yes && call.mode == corev1.LoadBalancerIPModeProxy &&
			call.seen.Bare.Plain.Status != v.pods[0].seen.Bare.Plain.Status:
		return Yes
	}
	return Unknown
}

// reportUntouched is for a call that fails because it reaches the backend just as the pod sent it.
func (v *verdict) reportUntouched(call callSeen) (through Answer) {
	switch changes := v.lb.changesBytes(); {
	case changes && call.mode != "":
		v.report(finding.Error, finding.PodsBypass, "pods that call %s bypass the load balancer, and fail without %s; %s",
			call.address, v.whatIsSkipped(), v.bypassFix(call))
		return No
	case v.explained():
	case v.lb.SendsProxy == Unknown && call.mode == corev1.LoadBalancerIPModeVIP:
		v.report(finding.Error, finding.PodsBypass, "pods that call %s fail, as they reach the backend without the PROXY header that "+
			"it requires; if clients outside are answered, the load balancer sends one and pods bypass it: %s",
			call.address, v.bypassFix(call))
	case changes:
		v.report(finding.Error, finding.PodsCannotReach, "calls to %s fail without %s, so the load balancer has not applied the "+
			"Service's settings; see the Service's Events", call.address, v.whatIsSkipped())
	default:
		v.report(finding.Error, finding.BackendExpectsProxy, "calls to %s fail, as they reach the backend without the PROXY header "+
			"that it requires; turn PROXY on for the Service, or off in the backend", call.address)
	}
	return Unknown
}

func (v *verdict) whatIsSkipped() string {
	if v.lb.EndsTLS == Yes {
		return "its TLS termination"
	}
	return "its PROXY header"
}

func (v *verdict) bypassFix(call callSeen) string {
	switch {
	case call.mode == corev1.LoadBalancerIPModeProxy:
		return "ipMode is Proxy, so the dataplane ignores ipMode: upgrade kube-proxy or what replaces it, as lbshim doctor advises " +
			"(if clients outside fail too, the load balancer has not applied the Service's settings: see its Events)"
	case ipmode.Dropped(v.svc.Object):
		return "this API server drops ipMode: upgrade the cluster, as lbshim doctor advises"
	case v.svc.Wanted != corev1.LoadBalancerIPModeProxy:
		return "ipMode is VIP and lbshim leaves it so: " + v.svc.Message
	case v.installed:
		return "ipMode is VIP and lbshim has not set Proxy: run lbshim status and lbshim doctor"
	}
	return "ipMode is VIP: install lbshim, which sets it to Proxy"
}

// reportUnreached names the likeliest cause of a call that did not get to the backend.
func (v *verdict) reportUnreached(call callSeen, got probe.Attempt) {
	severity := finding.Error
	var cause string
	switch {
	case v.settings.passThrough && !v.settings.assumed && call.mode == corev1.LoadBalancerIPModeProxy:
		cause = "ipMode is Proxy on a load balancer that passes packets through, so the nodes drop them; set it back to VIP"
	case !got.Connected() && len(v.policies.egress) > 0:
		severity = finding.Warning
		cause = "NetworkPolicy " + finding.Some(v.policies.egress) + " limits the probe's egress, and your own pods may differ; " +
			"admit that address for the pods that need it, and for those with the label " + api.LabelVerify
	case len(v.pods) > 0 && !v.backend.answer.Connected() && call.mode == corev1.LoadBalancerIPModeVIP:
		cause = "the backend's pods take no connection from the probe either, so " + admitTheProbe
	case v.lb.EndsTLS == Yes && v.backend.Protocol == TLS && got.Handshake:
		cause = "the load balancer ends TLS and the backend takes only TLS; point targetPort at a plain port, or pass TLS through"
	case v.limitsClients() && (got.Status == 0 || got.Status == http.StatusForbidden):
		cause = "the Service's source ranges probably shut the cluster out; add the addresses that pods' traffic comes from " +
			"(the nodes', the NAT gateway's, or the pod range where nothing masquerades it) " +
			"to spec.loadBalancerSourceRanges, or to the provider's own key"
	case v.lb.SendsProxy == Unknown && v.backend.Proxy == Refused && got.Connected():
		cause = "the backend refuses a PROXY header, so check whether the load balancer sends one"
	case v.svc.Object.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal:
		cause = "with externalTrafficPolicy Local only nodes with a ready pod answer, so check the load balancer's health checks, " +
			"and any firewall on the way"
	default:
		cause = "check the Service's Events, the load balancer's health checks, and any firewall on the way"
	}
	// A probe that reaches nothing at all may be the only pod that is shut in.
	if !v.backend.answer.Connected() {
		severity = finding.Warning
	}
	v.report(severity, finding.PodsCannotReach, "a pod's call to %s gets %s; %s", call.address, describe(got), cause)
}
