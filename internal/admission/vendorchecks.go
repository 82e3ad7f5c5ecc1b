package admission

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

func (r Request) vendorFindings(svc *corev1.Service) []finding.Finding {
	if p := r.Selection.Provider; p != nil {
		return append(p.Check(svc), p.CheckPeers(svc, r.Peers)...)
	}
	return nil
}

// vendorChecks adds the provider's findings. Of an update's errors, only those that it adds or changes can deny.
func (v *validation) vendorChecks() {
	mode, findings := v.scope.Mode(), v.req.vendorFindings(v.svc)
	if v.req.becomesLoadBalancer() || v.req.Selection.Provider == nil {
		v.add(mode, findings...)
		return
	}
	earlier := map[finding.Finding]bool{}
	if slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Error }) {
		for _, f := range v.req.vendorFindings(v.req.Old) {
			earlier[faultOf(v.req.Old, f)] = true
		}
	}
	for _, f := range findings {
		if earlier[faultOf(v.svc, f)] && sameSetting(v.svc, v.req.Old, f.Field) {
			v.addOld(mode, f)
		} else {
			v.add(mode, v.weighDisruption(f))
		}
	}
	for _, f := range v.req.Selection.Provider.CheckChange(v.req.Old, v.svc) {
		v.add(mode, v.weighDisruption(f))
	}
}

// faultOf is what stays the same while a fault does. A port's place in the list is not part of it.
func faultOf(svc *corev1.Service, f finding.Finding) finding.Finding {
	return finding.Finding{Code: f.Code, Field: byPortNumber(svc, f.Field), Message: f.Message}
}

// weighDisruption accepts a disruptive change only in the update that adds or changes allow-disruption,
// so that an annotation left in a manifest does not accept the next accident too.
func (v *validation) weighDisruption(f finding.Finding) finding.Finding {
	if _, present := v.svc.Annotations[api.AnnotationAllowDisruption]; f.Code != provider.CodeDisruptive || !present {
		return f
	}
	if sameSetting(v.svc, v.req.Old, api.AnnotationAllowDisruption) {
		f.Message += " (" + api.AnnotationAllowDisruption + " is left from an earlier update; give it a new value)"
		return f
	}
	f.Severity = finding.Warning
	// The message ends with the fix, which is no longer needed.
	if at := strings.LastIndex(f.Message, "; "); at > 0 {
		f.Message = f.Message[:at]
	}
	f.Message = "accepted by " + api.AnnotationAllowDisruption + ": " + f.Message
	return f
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
