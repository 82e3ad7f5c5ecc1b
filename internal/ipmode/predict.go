package ipmode

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// Predict is what the entries with an IP will hold, whether lbshim or the vendor sets it, and lbshim's decision.
// The decision's message is reworded to explain that mode, and who sets it. The Service need not have a status.
func Predict(cfg *config.Config, svc *corev1.Service, sel provider.Selection) (corev1.LoadBalancerIPMode, Decision) {
	decision := Decide(cfg, svc, sel, Sync{})
	if svc.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return vip, decision
	}
	var reading provider.Reading
	if sel.Provider != nil {
		reading = sel.Provider.Read(svc)
	}
	mode, why := proxy, decision.Message
	switch asked := reading.AskedIPMode; {
	case asked == proxy, asked == vip:
		mode, why = asked, "the controller sets it, as its own annotation asks; lbshim changes nothing"
	case asked != "":
		mode, why = vip, "the controller does not take "+finding.Quote(string(asked))+" in its own ipMode annotation; lbshim changes nothing"
	case reading.NativeProxy:
		why = explainNative(sel.Provider, decision)
	case decision.Action == Hold:
		why = "lbshim sets it, because " + why
	case decision.Action == Keep && Held(svc):
		why = "lbshim keeps it: " + why
	case reading.Path == provider.PathUnknown && !Held(svc) && Current(svc) == proxy:
		why = "the status has it already, and not from lbshim: " + why
	default:
		mode = vip
	}
	decision.Message = why
	return mode, decision
}

func explainNative(p *provider.Provider, decision Decision) string {
	native := "the controller sets it by itself (from " + p.SetsIPModeSince() + ")"
	if decision.Action == Revert && decision.Reason == ReasonAnnotation {
		return native + ", even though " + decision.Message + ", which only stops lbshim"
	}
	native += ", so lbshim is not needed for that unless yours is older: then set providerVersion"
	if decision.Action == Hold {
		return decision.Message + "; " + native
	}
	return native
}
