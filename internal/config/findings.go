package config

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/lbshim/lbshim/internal/finding"
)

// FindingModes give the findings of a code a mode of their own.
type FindingModes map[finding.Code]Mode

func (m FindingModes) validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, code := range slices.Sorted(maps.Keys(m)) {
		mode, codePath := m[code], path.Key(string(code))
		switch badMode := oneOf(codePath, mode, ModeIgnore, ModeAudit, ModeWarn, ModeEnforce); {
		case !slices.Contains(finding.Codes(), code):
			errs = append(errs, field.Invalid(path, code,
				"no finding has this code"+suggest(code, finding.Codes(), "docs/reference/findings.md lists them")))
		case len(badMode) > 0:
			errs = append(errs, badMode...)
		case code.AlwaysDenies() && mode != ModeEnforce:
			errs = append(errs, field.Invalid(codePath, mode,
				"this refusal protects traffic or addresses, and denies in every mode; remove the entry"))
		case code.NeverDenies() && mode == ModeEnforce:
			errs = append(errs, field.Invalid(codePath, mode,
				"this finding only tells what lbshim did, and cannot deny; use a rule's allow for what must hold"))
		}
	}
	return errs
}

// suggest ends a message with the nearest of the known names, or else with the advice.
func suggest[T ~string](given T, known []T, advice string) string {
	lower := func(name T) string { return strings.ToLower(string(name)) }
	if at := finding.Closest(lower(given), len(given)/3, known, lower); at >= 0 {
		return "; did you mean " + finding.Quote(string(known[at])) + "?"
	}
	return "; " + advice
}
