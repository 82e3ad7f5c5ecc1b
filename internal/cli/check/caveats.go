package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/finding"
)

var skipHints = map[string]string{skipLiveChanges: " (pass --base or --base-ref)", skipNamespaceLabels: " (pass --namespace-labels)"}

// Caveats say, a line each, what the findings do not cover.
func (r *Report) Caveats() []string {
	var lines, files, rules []string
	for _, v := range r.Variables {
		lines = append(lines, fmt.Sprintf("Skipped, as it holds a variable: %s: %s: %s",
			manifest.Place(v.File, v.Line), finding.Plain(v.Field), finding.Quote(v.Value)))
	}
	for _, broken := range r.Broken {
		lines = append(lines, "Skipped, as it cannot be read: "+broken.Error())
	}
	for _, reason := range slices.Sorted(maps.Keys(r.SkippedFiles)) {
		files = append(files, fmt.Sprintf("%d %s", r.SkippedFiles[reason], reason))
	}
	if len(files) > 0 {
		lines = append(lines, "Skipped files: "+strings.Join(files, ", "))
	}
	if len(r.Embedded)+r.SkippedFiles[manifest.SkipTemplate] > 0 {
		lines = append(lines, "Rendering first (helm template, kustomize build) would check more")
	}
	for _, skip := range r.Skipped {
		if skip.Rule == skipProviderKeys {
			lines = append(lines, skip.Message)
		} else {
			rules = append(rules, skip.Rule+skipHints[skip.Rule])
		}
	}
	if len(rules) > 0 {
		lines = append(lines, "Skipped, as it needs a cluster: "+strings.Join(slices.Compact(rules), ", "))
	}
	return lines
}

// NothingChecked is the warning that keeps an empty result from looking clean, or is empty.
func (r *Report) NothingChecked() string {
	switch {
	case r.isEmpty() && len(r.SkippedFiles) == 0:
		return "nothing was checked: the input is empty; did the command that makes it fail?"
	case r.Checked() == 0:
		return "nothing was checked: no LoadBalancer Service or settings for one were found"
	}
	return ""
}
