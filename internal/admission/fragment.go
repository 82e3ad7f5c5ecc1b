package admission

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

const codeGatewayMetadata finding.Code = "key-on-gateway-metadata"

// IsSetting reports whether an annotation means something to lbshim or to any provider.
func IsSetting(cfg *config.Config, key string) bool {
	return intent.IsOurs(key) || cfg.Providers().MayRead(key)
}

// ReviewFragment judges part of a Service that something else will generate, such as a Gateway's
// spec.infrastructure.annotations. req.Service holds the namespace and what is shown, which is never the ports.
// All that it leaves unset is unknown, and so are the values of variables, which name annotations or fields.
//
// A finding is kept only if it is on something shown, and no guess at the unknown parts cures it.
func ReviewFragment(cfg *config.Config, req Request, variables ...string) Verdict {
	shown := req.Service
	req.Service, req.Old, req.Peers = StandIn(shown), nil, nil
	_, verdict := ReviewWithVariables(cfg, req, variables)
	verdict = verdict.Only(func(f finding.Finding) bool { return shows(shown, f.Field) })
	if open := sets.New(verdict.Findings()...); len(open) > 0 {
		search := cureSearch{cfg: cfg, guesses: guessesAtUnset(cfg, req, shown), budget: maxReviews}
		verdict = verdict.Only(search.uncured(req, open, open, maxGuessesAtOnce).Has)
	}
	return verdict
}

// ReviewWithVariables is Review for a Service in which some annotations or fields have a value that is filled in later.
// It keeps the findings that are the same whatever those values are.
func ReviewWithVariables(cfg *config.Config, req Request, variables []string) (Mutation, Verdict) {
	mutation, verdict := Review(cfg, req)
	if len(variables) == 0 {
		return mutation, verdict
	}
	fields := specFields(variables)
	verdict = verdict.Only(func(f finding.Finding) bool { return !fields.Has(f.Field) })
	for _, guess := range guessesAtVariables(cfg, req, variables) {
		if len(verdict.Findings()) == 0 {
			break
		}
		verdict = verdict.Only(findingsOf(cfg, guess.applyTo(req)).Has)
	}
	return mutation, verdict
}

// GatewayMetadataFindings warns of settings that are on a Gateway's own metadata and not in spec.infrastructure.annotations.
func GatewayMetadataFindings(cfg *config.Config, own, infrastructure map[string]string) []finding.Finding {
	var findings []finding.Finding
	for key := range own {
		if _, repeated := infrastructure[key]; !repeated && IsSetting(cfg, key) {
			findings = append(findings, finding.New(finding.Warning, codeGatewayMetadata, key,
				"several Gateway implementations do not copy a Gateway's own annotations to its Service; "+
					"move this key to spec.infrastructure.annotations"))
		}
	}
	finding.Sort(findings)
	return findings
}

// StandIn fills in a fragment with what no LoadBalancer Service is without.
func StandIn(shown *corev1.Service) *corev1.Service {
	svc := shown.DeepCopy()
	svc.Spec.Type, svc.Spec.Ports = corev1.ServiceTypeLoadBalancer, []corev1.ServicePort{tcpPort(httpsPort)}
	if len(svc.Spec.Selector) == 0 {
		svc.Spec.Selector = map[string]string{"app": "generated"}
	}
	svc.Spec.ExternalTrafficPolicy = cmp.Or(svc.Spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	return svc
}

func shows(svc *corev1.Service, field string) bool {
	switch field {
	case fieldSourceRanges:
		return len(svc.Spec.LoadBalancerSourceRanges) > 0
	case fieldClass:
		return svc.Spec.LoadBalancerClass != nil
	case fieldFamilies:
		return svc.Spec.IPFamilyPolicy != nil
	case fieldTrafficPolicy:
		return svc.Spec.ExternalTrafficPolicy != ""
	}
	return provider.IsSet(svc, field)
}

// specFields leaves out the annotations, since a misspelt or forbidden key is wrong whatever its value.
// An item stands for its list too.
func specFields(variables []string) sets.Set[string] {
	fields := sets.New[string]()
	for _, name := range variables {
		if list, _, _ := strings.Cut(name, "["); strings.HasPrefix(name, "spec.") {
			fields.Insert(name, list)
		}
	}
	return fields
}

func findingsOf(cfg *config.Config, req Request) findingSet {
	_, verdict := Review(cfg, req)
	return sets.New(slices.Concat(verdict.Denials, verdict.Warnings, verdict.Silent)...)
}

// Only returns the verdict with the findings that pass the test.
func (v Verdict) Only(keep func(finding.Finding) bool) Verdict {
	for _, list := range []*[]finding.Finding{&v.Denials, &v.Warnings, &v.Silent} {
		*list = slices.DeleteFunc(slices.Clone(*list), func(f finding.Finding) bool { return !keep(f) })
	}
	return v
}

const (
	// maxGuessesAtOnce reaches a key that needs both another kind of load balancer and another traffic policy.
	maxGuessesAtOnce = 2
	// maxReviews bounds the time for one fragment. Once it is spent, a fault that a guess only rewords counts as uncured.
	maxReviews = 1000
)

type cureSearch struct {
	cfg     *config.Config
	guesses []guess
	budget  int
}

// uncured returns those of open that no guess cures. all are the request's findings. A guess that only puts another
// fault in a finding's place, as a third protocol does for a key that needs HTTPS, cures it only if further guesses do.
func (s *cureSearch) uncured(req Request, all, open findingSet, depth int) findingSet {
	open = open.Clone()
	for _, guess := range s.guesses {
		if len(open) == 0 {
			break
		}
		s.budget--
		guessed := guess.applyTo(req)
		found := findingsOf(s.cfg, guessed)
		gone := open.Difference(found)
		if len(gone) == 0 {
			continue
		}
		places, successors := placesOf(gone), found.Difference(all)
		maps.DeleteFunc(successors, func(f finding.Finding, _ sets.Empty) bool {
			return f.Severity == finding.Note || !places.Has(placeOf(f))
		})
		if len(successors) > 0 && depth > 1 && s.budget > 0 {
			successors = s.uncured(guessed, found, successors, depth-1)
		}
		taken := placesOf(successors)
		for f := range gone {
			if !taken.Has(placeOf(f)) {
				open.Delete(f)
			}
		}
	}
	return open
}

type findingSet = sets.Set[finding.Finding]

// placeOf is what a finding and its successor have in common.
func placeOf(f finding.Finding) finding.Finding { return finding.Finding{Field: f.Field, Rule: f.Rule} }

func placesOf(findings findingSet) findingSet {
	places := findingSet{}
	for f := range findings {
		places.Insert(placeOf(f))
	}
	return places
}
