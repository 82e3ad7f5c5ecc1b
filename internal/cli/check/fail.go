package check

import (
	"slices"

	"github.com/lbshim/lbshim/internal/finding"
)

// Threshold is the least that fails a check.
type Threshold string

// The values of --fail-on.
const (
	FailOnError   Threshold = "error"
	FailOnWarning Threshold = "warning"
	FailOnDenied  Threshold = "denied"
)

// Checked counts the Services and embedded settings that were judged.
func (r *Report) Checked() int { return len(r.Services) + len(r.Embedded) + len(r.Removed) }

// isEmpty reports that the input held no object at all.
func (r *Report) isEmpty() bool { return r.Checked()+r.OtherObjects+len(r.Problems) == 0 }

// Unjudged says why a report with no findings would still prove too little for FailOnWarning, or is empty.
func (r *Report) Unjudged() string {
	switch {
	case r.isEmpty():
		return "the input is empty"
	case slices.ContainsFunc(r.Variables, func(v Variable) bool { return !v.Old }):
		return "a value with a variable was not judged"
	case slices.ContainsFunc(r.Skipped, func(skip Skip) bool { return skip.Rule == skipNamespaceLabels }):
		return "a rule was skipped for want of a namespace's labels"
	}
	return ""
}

// Fails reports whether something new reaches the threshold.
func (r *Report) Fails(threshold Threshold) bool {
	switch threshold {
	case FailOnDenied:
		return r.isDenied()
	case FailOnWarning:
		return r.Fails(FailOnError) || r.Count(finding.Warning) > 0 || r.Unjudged() != ""
	default:
		return r.isDenied() || r.Count(finding.Error) > 0
	}
}

func (r *Report) isDenied() bool {
	isNewError := func(f Finding) bool { return f.Severity == finding.Error && !f.Old }
	return slices.ContainsFunc(r.Services, func(svc Service) bool { return svc.Denied }) ||
		slices.ContainsFunc(r.Removed, func(removed Removed) bool { return removed.Denied }) ||
		// Settings are judged as for a new Service, while a live one may keep its old faults.
		slices.ContainsFunc(r.Embedded, func(e Embedded) bool { return e.Denied && slices.ContainsFunc(e.Findings, isNewError) })
}
