package check

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/policy"
)

var listIndex = regexp.MustCompile(`\[\d+\]`)

func withoutIndexes(path string) string { return listIndex.ReplaceAllString(path, "[]") }

// faultOf is what stays the same while a fault does. Its line and a port's place in the list do not.
func faultOf(f Finding) finding.Finding {
	fault := f.Finding
	fault.Field = withoutIndexes(fault.Field)
	return fault
}

// markOld marks the findings that the base would get too, were it applied again as it is.
func (c *comparison) markOld(report *Report) {
	options := c.options
	options.Base, options.isBaseline = &Base{files: options.Base.files, isRevision: options.Base.isRevision}, true
	baseline := Run(c.cfg, options.Base.files, options)

	type serviceFault struct {
		source *manifest.Service
		fault  finding.Finding
	}
	known, ends := map[serviceFault]bool{}, map[*manifest.Service]proxyEnds{}
	for _, svc := range baseline.Services {
		ends[svc.source] = svc.ends
		for _, f := range svc.Findings {
			known[serviceFault{svc.source, faultOf(f)}] = true
		}
	}
	for at, svc := range report.Services {
		old := c.matches[svc.source]
		if old == nil {
			continue
		}
		for i, f := range svc.Findings {
			svc.Findings[i].Old = known[serviceFault{old.Service, faultOf(f)}] || svc.lessened[f.Finding]
		}
		// An export may hold backends that were never the input's.
		if !old.exported {
			lost := c.lostBackend(asReceived(svc.source.Object, svc.Namespace), ends[old.Service], svc.ends, svc.File, svc.Line)
			report.Services[at].Findings = append(svc.Findings, lost...)
		}
	}
	c.compareEmbedded(report, baseline.Embedded)
	c.compareGateways(report)
	markOldVariables(report.Variables, baseline.Variables)
}

// markOldVariables counts them, so that one may move and a copy is new.
func markOldVariables(now, before []Variable) {
	left := map[Variable]int{}
	for _, v := range before {
		left[Variable{Field: v.Field, Value: v.Value}]++
	}
	for i, v := range now {
		same := Variable{Field: v.Field, Value: v.Value}
		now[i].Old = left[same] > 0
		left[same]--
	}
}

// lessened spares an update that mends part of a violation, and so changes its message.
func lessened(cfg *config.Config, update admission.Request, mutated *corev1.Service) map[finding.Finding]bool {
	if update.Old == nil {
		return nil
	}
	before, after := update, update
	before.Service, after.Service = update.Old, mutated
	earlier, found := policy.FactsOf(admission.Audit(cfg, before)), map[finding.Finding]bool{}
	for _, violation := range admission.Audit(cfg, after) {
		found[violation.Finding] = violation.Within(earlier)
	}
	return found
}
