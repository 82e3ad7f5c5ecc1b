package admission

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

// settingFindings are the faults in a Service's keys and values, whatever the policy.
func (r Request) settingFindings(cfg *config.Config, svc *corev1.Service) []finding.Finding {
	findings := intent.CheckKeys(svc.Annotations)
	if p := r.Selection.Provider; p != nil {
		return slices.Concat(findings, p.Check(svc), p.CheckPeers(svc, r.Peers), r.sourceRangeFindings(cfg, svc))
	}
	return findings
}

// checkSettings adds those findings. Of an update's, only the ones that it adds or changes can deny.
func (v *validation) checkSettings(cfg *config.Config) {
	isUpdate := !v.req.becomesLoadBalancer()
	earlier := sync.OnceValue(func() map[finding.Finding]bool {
		faults := map[finding.Finding]bool{}
		for _, f := range v.req.settingFindings(cfg, v.req.Old) {
			faults[faultOf(v.req.Old, f)] = true
		}
		return faults
	})
	for _, f := range v.req.settingFindings(cfg, v.svc) {
		switch weighed, mode := v.scope.Weigh(f); {
		case !isUpdate:
			v.add(mode, weighed)
		case weighed.Severity == finding.Error && sameSetting(v.svc, v.req.Old, f.Field) && earlier()[faultOf(v.svc, f)]:
			v.add(withoutDenial(mode), weighed)
		default:
			v.addChange(f)
		}
	}
	if p := v.req.Selection.Provider; p != nil && isUpdate {
		for _, f := range append(p.CheckChange(v.req.Old, v.svc), p.CheckProxyChange(v.req.Old, v.svc)...) {
			v.addChange(f)
		}
	}
}

// faultOf is what stays the same while a fault does. A port's place in the list is not part of it.
func faultOf(svc *corev1.Service, f finding.Finding) finding.Finding {
	return finding.Finding{Code: f.Code, Field: byPortNumber(svc, f.Field), Message: f.Message}
}

// acceptsDisruption is true only of the update that adds or changes allow-disruption,
// so that an annotation left in a manifest does not accept the next accident too.
func (v *validation) acceptsDisruption() bool {
	return provider.IsSet(v.svc, api.AnnotationAllowDisruption) && !sameSetting(v.svc, v.req.Old, api.AnnotationAllowDisruption)
}

// rulesAgainstAccepting are those that allow-disruption breaks, or would break if it were set.
func (v *validation) rulesAgainstAccepting() []policy.Violation {
	const key = api.AnnotationAllowDisruption
	accepting := policy.Subject{Service: with(v.svc, set(key, v.svc.Annotations[key])), Selection: v.req.Selection}
	return slices.DeleteFunc(v.scope.Judge(accepting), func(broken policy.Violation) bool { return broken.Field != key })
}

// addChange adds a finding on what an update brings. A disruption's message says whether it is accepted, or can be.
func (v *validation) addChange(f finding.Finding) {
	text, present := v.svc.Annotations[api.AnnotationAllowDisruption]
	accepted := false
	switch {
	case f.Code != provider.CodeDisruptive && f.Code != codeTypeChange:
	case v.acceptsDisruption():
		// The message ends with the fix, which is no longer needed.
		if at := strings.LastIndex(f.Message, "; "); at > 0 {
			f.Message = f.Message[:at]
		}
		f.Message, accepted = "accepted by "+api.AnnotationAllowDisruption+": "+f.Message, true
		// The first release promises that any text accepts.
		if slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(text)) {
			f.Message += " (any text accepts, " + finding.Quote(text) + " too; to refuse, leave the annotation out)"
		}
	case len(v.rulesAgainstAccepting()) > 0:
		head, _, _ := strings.Cut(f.Message, " or accept that with ")
		f.Message = strings.TrimRight(head, ",;") + ", as the policy forbids accepting that"
	case present:
		f.Message += " (" + api.AnnotationAllowDisruption + " is left from an earlier update; give it a new value)"
	}
	f, mode := v.scope.Weigh(f)
	if accepted {
		f.Severity = finding.Warning
	}
	v.add(mode, f)
}

// byPortNumber turns spec.ports[1].name into spec.ports[443].name.
func byPortNumber(svc *corev1.Service, field string) string {
	rest, isPort := strings.CutPrefix(field, "spec.ports[")
	index, tail, _ := strings.Cut(rest, "]")
	at, err := strconv.Atoi(index)
	if !isPort || err != nil || at < 0 || at >= len(svc.Spec.Ports) {
		return field
	}
	return fmt.Sprintf("spec.ports[%d]%s", svc.Spec.Ports[at].Port, tail)
}
