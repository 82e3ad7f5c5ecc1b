package doctor

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	// hairpinProxy names that project's Service, and is in each line that it adds to CoreDNS's config.
	hairpinProxy = "hairpin-proxy"
)

func (c *checker) checkWorkarounds(ctx context.Context) Result {
	var found, hostnames []string
	for _, svc := range c.services {
		if svc.Name == hairpinProxy {
			found = append(found, "hairpin-proxy is installed in namespace "+svc.Namespace)
		}
		if c.hidesIP(svc) {
			hostnames = append(hostnames, nameOf(svc))
		}
	}
	coreDNS, err := c.client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err == nil && strings.Contains(coreDNS.Data["Corefile"], hairpinProxy) {
		found = append(found, "the ConfigMap kube-system/coredns still rewrites names to hairpin-proxy")
	}
	if len(hostnames) > 0 {
		found = append(found, "a hostname annotation keeps the IP out of the status of "+finding.Some(hostnames))
	}
	switch {
	case len(found) > 0:
		return result(Warn, "%s", strings.Join(found, "; ")).
			fix("ipMode replaces these; docs/migrating.md gives a safe order to remove them")
	case kube.LacksPermission(err):
		return result(Unknown, "none on Services, but CoreDNS's config is not known: %s", kube.Explain(err))
	}
	return result(Pass, "no hairpin-proxy and no hostname workaround")
}

func (c *checker) hidesIP(svc *corev1.Service) bool {
	serving := c.cfg.Providers().Select(svc, c.detected).Provider
	return svc.Spec.Type == corev1.ServiceTypeLoadBalancer && serving != nil &&
		slices.ContainsFunc(serving.Check(svc), func(f finding.Finding) bool { return f.Code == provider.CodeHostnameWorkaround })
}

func (c *checker) checkServices(context.Context) Result {
	var idle []string
	for _, svc := range c.services {
		unhonoured := admission.IneffectiveIntents(c.cfg, svc, c.cfg.Providers().Select(svc, c.detected))
		if slices.ContainsFunc(unhonoured, func(f finding.Finding) bool { return f.Field != api.AnnotationApplied }) {
			idle = append(idle, nameOf(svc))
		}
	}
	modes := c.checkIPModes()
	if len(idle) == 0 {
		return modes
	}
	fix := "lbshim status -n NAMESPACE SERVICE names the annotation and the way out"
	if modes.Fix != "" {
		fix += "; for ipMode, " + modes.Fix
	}
	return result(Warn, "an lbshim.io annotation is not in effect on %s; %s", finding.Some(idle), modes.Message).fix("%s", fix)
}

// checkIPModes only warns, since a patcher that has just started may not have got to them yet.
func (c *checker) checkIPModes() Result {
	var bypassed, wrong, unsure []string
	held := 0
	for _, svc := range c.services {
		selection := c.cfg.Providers().Select(svc, c.detected)
		decision := ipmode.Decide(c.cfg, svc, selection, ipmode.Sync{})
		switch bypass, found := ipmode.Bypass(ipmode.Advise(c.cfg, svc, selection, ipmode.Sync{}), svc); {
		case found:
			fault, _, _ := strings.Cut(bypass.Message, ", which")
			bypassed = append(bypassed, nameOf(svc)+": "+fault)
		case ipmode.Plan(decision, svc).Mode != "":
			wrong = append(wrong, nameOf(svc))
		case ipmode.Held(svc):
			held++
		case decision.Unsure() && ipmode.Current(svc) == corev1.LoadBalancerIPModeVIP:
			unsure = append(unsure, nameOf(svc))
		}
	}
	switch {
	case len(bypassed) > 0:
		return result(Warn, "%s", finding.Some(bypassed)).
			fix("these need ipMode Proxy: mend the checks that warned or failed, then read the Service's Events")
	case len(wrong) > 0:
		return result(Warn, "ipMode is not what lbshim wants on %s", finding.Some(wrong)).
			fix("mend the checks that failed; if none did, read the Service's Events")
	case len(unsure) > 0:
		return result(Warn, "lbshim cannot tell what ipMode should be on %s", finding.Some(unsure)).
			fix("lbshim status -A -o wide says what would settle it")
	}
	return result(Pass, "no Service has a wrong ipMode; lbshim holds Proxy on %d; only lbshim verify tests traffic", held)
}
