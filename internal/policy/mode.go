package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
)

// strictness leaves out the unset mode, which so ranks lowest.
var strictness = []config.Mode{config.ModeIgnore, config.ModeAudit, config.ModeWarn, config.ModeEnforce}

// ruling is a mode and where it comes from.
type ruling struct {
	mode config.Mode
	// byCode is set when findings name the code. Only then does enforce deny for a warning.
	byCode bool
	// rule is nil for the policy's own modes.
	rule *config.Rule
}

func stricter(a, b ruling) ruling {
	if more := slices.Index(strictness, b.mode) - slices.Index(strictness, a.mode); more > 0 || more == 0 && b.byCode && !a.byCode {
		return b
	}
	return a
}

// rulingOn governs a finding that is no violation. The rules' findings come first, then the policy's, then the rules' modes,
// then the policy's. Among rules the strictest wins, and one that a label brings can only make the result stricter.
func (s Scope) rulingOn(code finding.Code) ruling {
	var byCode, byMode ruling
	for _, c := range s.covers {
		if !c.byLabel() {
			byCode = stricter(byCode, c.rulingByCode(code))
			byMode = stricter(byMode, ruling{mode: c.Mode, rule: c.Rule})
		}
	}
	if mode := s.cfg.Policy.Findings[code]; byCode.mode == "" && mode != "" {
		byCode = ruling{mode: mode, byCode: true}
	}
	result := cmp.Or(byCode, byMode, ruling{mode: s.cfg.Policy.Mode})
	if s.exempt && !result.byCode && result.mode == config.ModeEnforce {
		result.mode = config.ModeWarn
	}
	for _, c := range s.covers {
		if own := c.rulingByCode(code); c.byLabel() && (own.byCode || !byCode.byCode) {
			result = stricter(result, cmp.Or(own, ruling{mode: c.Mode, rule: c.Rule}))
		}
	}
	return result
}

func (c cover) rulingByCode(code finding.Code) ruling {
	if mode := c.Findings[code]; mode != "" {
		return ruling{mode: mode, byCode: true, rule: c.Rule}
	}
	return ruling{}
}

// Weigh returns the mode of a finding that is no violation, and the finding as that mode shows it.
func (s Scope) Weigh(f finding.Finding) (finding.Finding, config.Mode) {
	if f.Code.AlwaysDenies() {
		return f, config.ModeEnforce
	}
	r := s.rulingOn(f.Code)
	switch {
	case f.Code.NeverDenies() && !r.byCode:
		// Defaults apply in audit mode too, so the user must hear of them.
		return f, config.ModeWarn
	case r.byCode && r.mode == config.ModeEnforce:
		f.Severity = finding.Error
	case r.byCode && r.mode == config.ModeWarn && f.Severity == finding.Note:
		f.Severity = finding.Warning
	}
	if r.rule != nil && (r.byCode || r.mode == config.ModeEnforce && f.Severity == finding.Error) {
		f.Message = withMessage(f.Message, r.rule)
	}
	return f, r.mode
}

// Apply weighs findings that are no violations, and drops the ignored ones.
func (s Scope) Apply(findings []finding.Finding) []finding.Finding {
	kept := make([]finding.Finding, 0, len(findings))
	for _, f := range findings {
		if weighed, mode := s.Weigh(f); mode != config.ModeIgnore {
			kept = append(kept, weighed)
		}
	}
	return kept
}

// Enforced reports whether a matching rule may deny for its limits.
func (s Scope) Enforced() bool {
	enforces := func(modes config.FindingModes) bool {
		return slices.Contains(slices.Collect(maps.Values(modes)), config.ModeEnforce)
	}
	return slices.ContainsFunc(s.covers, func(c cover) bool {
		return c.Mode == config.ModeEnforce || enforces(c.Findings) || enforces(s.cfg.Policy.Findings)
	})
}

func withMessage(text string, rule *config.Rule) string {
	if rule.Message == "" {
		return text
	}
	return text + " (" + rule.Message + ")"
}
