package admission

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

// A refusal is a neutral annotation that lbshim cannot honour. It denies in every mode.
const (
	codeUnsupported   finding.Code = "intent-unsupported"
	codeNoProvider    finding.Code = "intent-no-provider"
	codeContradiction finding.Code = "intent-contradiction"
)

func refusal(code finding.Code, field, format string, args ...any) *finding.Finding {
	return new(finding.New(finding.Error, code, field, format, args...))
}

// withdrawRefusal reports whether the intent's annotation had one.
func (t *translation) withdrawRefusal(name provider.Intent) bool {
	count := len(t.refusals)
	t.refusals = slices.DeleteFunc(t.refusals, func(f finding.Finding) bool { return f.Field == intent.Key(name) })
	return len(t.refusals) < count
}

// retryRefused gives a refused intent another turn, since a later one may have cleared its way.
func (t *translation) retryRefused() {
	for _, name := range intent.All {
		if text, asked := t.svc.Annotations[intent.Key(name)]; asked && t.withdrawRefusal(name) {
			t.translateAnnotation(name, text)
		}
	}
}

// admitMetSince withdraws the refusals of intents that have come to hold, and reports whether there was one.
func (t *translation) admitMetSince(before *corev1.Service) (admitted bool) {
	if len(t.refusals) == 0 || t.provider == nil {
		return false
	}
	for _, name := range intent.All {
		if name != provider.IntentIPPool && t.metOnlyBy(t.svc, before, name) {
			admitted = t.withdrawRefusal(name) || admitted
		}
	}
	return admitted
}

func unsupported(name provider.Intent, want intent.Value, why error) *finding.Finding {
	return refusal(codeUnsupported, intent.Key(name), "%s cannot be honoured: %v", finding.Quote(string(want)), why)
}

// unknownPool is for a name that is neither the config's nor, as why says, the provider's.
func (t *translation) unknownPool(want intent.Value, why error) *finding.Finding {
	names := make([]string, len(t.cfg.Pools))
	for i := range t.cfg.Pools {
		names[i] = finding.Quote(t.cfg.Pools[i].Name)
	}
	hint := "; as a pool of the provider's own it cannot be honoured: " + why.Error()
	nameOf := func(pool config.Pool) string { return pool.Name }
	if at := finding.Closest(strings.ToLower(string(want)), len(want)/3, t.cfg.Pools, nameOf); at >= 0 {
		hint = "; did you mean " + names[at] + "?"
	}
	return refusal(codeUnsupported, intent.Key(provider.IntentIPPool), "%s is not one of the pools in lbshim's config (%s)%s",
		finding.Quote(string(want)), strings.Join(names, ", "), hint)
}

func (t *translation) noProvider(key string) *finding.Finding {
	if class := t.svc.Spec.LoadBalancerClass; class != nil {
		return refusal(codeNoProvider, key,
			"lbshim knows no provider for class %s; "+
				"use the vendor's own annotations, or have the class mapped under classes in lbshim's config", finding.Quote(*class))
	}
	return refusal(codeNoProvider, key,
		"lbshim does not know this cluster's provider; use the vendor's own annotations, or have provider set in lbshim's config")
}

func (t *translation) contradiction(name provider.Intent, want intent.Value, keys []string) *finding.Finding {
	settings := make([]string, len(keys))
	for i, key := range keys {
		settings[i] = finding.Plain(key)
		if value, ok := provider.Setting(t.svc, key); ok {
			settings[i] += ": " + finding.Quote(value)
		}
		for _, owner := range intent.All {
			if _, ours := t.record[owner].Wrote[key]; ours {
				settings[i] += " (written for " + string(owner) + ")"
			}
		}
	}
	return refusal(codeContradiction, intent.Key(name), "%s contradicts %s; "+
		"remove one of the two", finding.Quote(string(want)), strings.Join(settings, ", "))
}

// checkIPMode covers the one neutral annotation that lbshim acts on itself instead of translating it.
func (t *translation) checkIPMode() {
	problem := t.ipModeProblem(t.svc)
	if problem == nil {
		return
	}
	if t.old != nil && t.ipModeProblem(t.old) == nil {
		t.refusals = append(t.refusals, *problem)
		return
	}
	t.refuse(api.AnnotationIPMode, *problem)
}

func (t *translation) ipModeProblem(svc *corev1.Service) *finding.Finding {
	text, asked := svc.Annotations[api.AnnotationIPMode]
	if !asked {
		return nil
	}
	mode := corev1.LoadBalancerIPMode(text)
	problem := intent.CheckIPMode(text)
	if problem != nil || t.provider == nil || mode != corev1.LoadBalancerIPModeProxy && mode != corev1.LoadBalancerIPModeVIP {
		return problem
	}
	switch reading := t.provider.Read(svc); {
	case mode == corev1.LoadBalancerIPModeProxy && reading.Path == provider.PathPassThrough:
		return refusal(codeUnsupported, api.AnnotationIPMode,
			`"Proxy" would cut off all outside traffic, because this load balancer passes packets through; remove the annotation`)
	case reading.AskedIPMode != "" && reading.AskedIPMode != mode:
		return refusal(codeContradiction, api.AnnotationIPMode, "%s contradicts %s's own ipMode annotation, which asks for %s and wins; "+
			"remove one of the two",
			finding.Quote(text), t.provider.Name(), finding.Quote(string(reading.AskedIPMode)))
	}
	return nil
}
