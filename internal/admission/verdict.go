package admission

import (
	"slices"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// Verdict sorts a request's findings by what admission does with them.
type Verdict struct {
	Denials  []finding.Finding
	Warnings []finding.Finding
	// Silent holds notes, and all that audit mode keeps from the user.
	Silent []finding.Finding
	// Unserved is a pool whose address the Service needs and did not get.
	Unserved *config.Pool
}

// Denied reports whether the request must be refused.
func (v Verdict) Denied() bool { return len(v.Denials) > 0 }

// Findings returns all of them, worst first.
func (v Verdict) Findings() []finding.Finding {
	all := slices.Concat(v.Denials, v.Warnings, v.Silent)
	finding.Sort(all)
	return all
}

// AddressInUse reports whether the provider's own check denies the Service's address. A pool may know better why.
func (v Verdict) AddressInUse() bool {
	return slices.ContainsFunc(v.Denials, func(f finding.Finding) bool { return f.Code == provider.CodeAddressInUse })
}

// WithPoolDenials adds the allocator's denials in place of vaguer findings on the same address:
// the provider's advice to share it does not apply in a pool.
func (v Verdict) WithPoolDenials(denials ...finding.Finding) Verdict {
	if len(denials) > 0 {
		vague := func(f finding.Finding) bool { return f.Code == provider.CodeAddressInUse || f.Code == codePoolUnserved }
		v.Warnings = slices.DeleteFunc(v.Warnings, vague)
		v.Denials = append(slices.DeleteFunc(v.Denials, vague), denials...)
	}
	return v
}
