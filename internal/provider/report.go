package provider

import (
	"slices"

	"github.com/lbshim/lbshim/internal/finding"
)

// The codes that other packages match on.
const (
	// CodeDisruptive marks a change that recreates the load balancer or loses its IP. lbshim.io/allow-disruption accepts it.
	CodeDisruptive         finding.Code = "disruptive-change"
	CodeAddressInUse       finding.Code = "address-in-use"
	CodeHostnameWorkaround finding.Code = "hostname-workaround"
)

// The kinds of fault that many vendors have.
const (
	codeInvalidValue       finding.Code = "invalid-value"
	codeIgnoredValue       finding.Code = "ignored-value"
	codeUnknownKey         finding.Code = "unknown-key"
	codeForeignKey         finding.Code = "foreign-key"
	codeDeprecatedKey      finding.Code = "deprecated-key"
	codeKeyTooNew          finding.Code = "key-too-new"
	codeNoEffect           finding.Code = "no-effect"
	codeMissingKey         finding.Code = "missing-key"
	codeInvalidCombination finding.Code = "invalid-combination"
	codeUnsupportedPort    finding.Code = "unsupported-port"
	codeChangeIgnored      finding.Code = "change-ignored"
	codeChangeFails        finding.Code = "change-fails"
	codeRiskyChange        finding.Code = "risky-change"
	codeSharedBalancer     finding.Code = "shared-load-balancer"
)

// report collects findings. A message gives the effect, then the fix, and quotes the offending value:
// admission tells an old fault from a new one by comparing findings.
type report struct{ findings []finding.Finding }

func (r *report) addf(severity finding.Severity, code finding.Code, field, format string, args ...any) {
	r.findings = append(r.findings, finding.New(severity, code, field, format, args...))
}

func (r *report) errorf(code finding.Code, field, format string, args ...any) {
	r.addf(finding.Error, code, field, format, args...)
}

func (r *report) warnf(code finding.Code, field, format string, args ...any) {
	r.addf(finding.Warning, code, field, format, args...)
}

func (r *report) notef(code finding.Code, field, format string, args ...any) {
	r.addf(finding.Note, code, field, format, args...)
}

// errorIf makes an error of a fault that is certain, and a warning of one that a flag or the cloud may cure.
func errorIf(certain bool) finding.Severity {
	if certain {
		return finding.Error
	}
	return finding.Warning
}

// warningIf makes a warning of a fault that is likely, and a note of one that is merely possible.
func warningIf(likely bool) finding.Severity {
	if likely {
		return finding.Warning
	}
	return finding.Note
}

// disruptive reports a change from one value to another that costs the load balancer or its IP.
func (r *report) disruptive(field, from, to, effect string) {
	r.errorf(CodeDisruptive, field, "changing %s to %s %s; keep the old value, or accept that with lbshim.io/allow-disruption",
		finding.Quote(from), finding.Quote(to), effect)
}

// mayMove reports a request for an address, where the present one is unknown.
func (r *report) mayMove(field, request string) {
	r.warnf(codeRiskyChange, field, "the Service loses its address unless %s names the present one; make sure that it does",
		finding.Quote(request))
}

func (r *report) sorted() []finding.Finding {
	finding.Sort(r.findings)
	return slices.Compact(r.findings)
}
