package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// weigh corrects an update's verdict for what the base does not show, and for what the API server would refuse.
func (c *comparison) weigh(s subject, mutation admission.Mutation, verdict admission.Verdict) admission.Verdict {
	source, update, mutated := s.source, s.request, mutation.Service
	if update.Old == nil {
		return verdict
	}
	if was, class := update.Old.Spec.LoadBalancerClass, mutated.Spec.LoadBalancerClass; !ptr.Equal(was, class) &&
		!c.spellsOutAddedClass(s) {
		verdict.Denials = append(verdict.Denials, finding.New(finding.Error, provider.CodeDisruptive, "spec.loadBalancerClass",
			"Kubernetes refuses a change from %s to %s, and a forced apply builds a new load balancer; "+
				"keep the old class, or add a new Service", finding.Quote(ptr.Deref(was, "")), finding.Quote(ptr.Deref(class, ""))))
		return verdict
	}
	p, svc := update.Selection.Provider, new(*mutated)
	svc.Status = update.Old.Status
	switch old := c.matches[source]; {
	case p == nil:
	case mutation.Pool != nil:
		verdict.Warnings = append(verdict.Warnings, update.Scope(c.cfg).Apply(onceAssigned(p, update.Old, mutation))...)
	case !old.exported:
		return softenFirstPin(p, update.Old, svc, withoutAbsentAddress(p, update.Old, verdict))
	case lastApplied(old.Object) == nil:
		verdict.Warnings = append(verdict.Warnings, update.Scope(c.cfg).Apply(ifIDsAreDropped(p, update.Old, svc, source.Object))...)
	}
	return verdict
}

// onceAssigned finds what a new address from the pool will do, by trying one.
func onceAssigned(p *provider.Provider, old *corev1.Service, pending admission.Mutation) (findings []finding.Finding) {
	assigned, _ := pending.Assign(pending.Pool.Range().Firsts()[0])
	for _, f := range addedChanges(p, old, pending.Service, assigned.Service) {
		findings = append(findings, doubted(f, "when pool "+finding.Quote(pending.Pool.Name)+" gives it an address such as this"))
	}
	return findings
}

// withoutAbsentAddress drops the complaint that a pool gave no address, since no manifest shows the one that it gave.
func withoutAbsentAddress(p *provider.Provider, old *corev1.Service, verdict admission.Verdict) admission.Verdict {
	if len(p.Read(old).AddressFields) == 0 {
		verdict.Warnings = slices.DeleteFunc(verdict.Warnings, func(f finding.Finding) bool {
			return f.Code == "intent-not-in-effect" && f.Field == api.AnnotationIPPool
		})
	}
	return verdict
}

// softenFirstPin spares the usual way to keep an address, which is to name it. Only an export can tell that from a move.
func softenFirstPin(p *provider.Provider, old, svc *corev1.Service, verdict admission.Verdict) admission.Verdict {
	if len(p.Read(old).AddressFields) > 0 {
		return verdict
	}
	changes, pins, had := p.CheckChange(old, svc), p.KeysFor(svc, provider.IntentIPPool), p.KeysFor(old, provider.IntentIPPool)
	var softened []finding.Finding
	verdict = verdict.Only(func(f finding.Finding) bool {
		isFirstPin := f.Severity == finding.Error && slices.Contains(changes, f) &&
			slices.Contains(pins, f.Field) && !slices.Contains(had, f.Field)
		if isFirstPin {
			softened = append(softened,
				doubted(f, "unless this names the address that it has, which an export as the base would show"))
		}
		return !isFirstPin
	})
	verdict.Warnings = append(verdict.Warnings, softened...)
	return verdict
}

// ifIDsAreDropped finds the edits that are harmless only while the controller's ID stays, as it does in an apply.
func ifIDsAreDropped(p *provider.Provider, old, svc, written *corev1.Service) (findings []finding.Finding) {
	ids := slices.DeleteFunc(p.IDKeys(svc), func(key string) bool { return written.Annotations[key] != "" })
	replaced := svc.DeepCopy()
	provider.Edit{Remove: ids}.Apply(replaced)
	for _, f := range addedChanges(p, old, svc, replaced) {
		if !slices.Contains(ids, f.Field) {
			findings = append(findings, doubted(f, "if "+ids[0]+" is dropped, as a replace does"))
		}
	}
	return findings
}

// addedChanges are the faults that an update to variant has, and one to svc has not.
func addedChanges(p *provider.Provider, old, svc, variant *corev1.Service) []finding.Finding {
	anyway := p.CheckChange(old, svc)
	return slices.DeleteFunc(p.CheckChange(old, variant), func(f finding.Finding) bool { return slices.Contains(anyway, f) })
}

func doubted(f finding.Finding, condition string) finding.Finding {
	f.Severity, f.Message = finding.Warning, condition+": "+f.Message
	return f
}

// spellsOutAddedClass reports whether an update names the class that the cluster gave to the base's manifest.
func (c *comparison) spellsOutAddedClass(s subject) bool {
	class, p := s.request.Service.Spec.LoadBalancerClass, s.request.Selection.Provider
	return !c.matches[s.source].exported && s.request.Old.Spec.LoadBalancerClass == nil &&
		class != nil && p != nil && p.AddsClass(*class)
}
