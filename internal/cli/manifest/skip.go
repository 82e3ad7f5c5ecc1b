package manifest

import (
	"bytes"
	"regexp"
)

// SkipReason says why a file was not read.
type SkipReason string

// The reasons, as JSON output gives them.
const (
	SkipExcluded  SkipReason = "excluded"
	SkipTemplate  SkipReason = "template"
	SkipEncrypted SkipReason = "encrypted"
	// SkipForeign is another tool's YAML or JSON, or a broken file with no sign of a Service.
	SkipForeign SkipReason = "not-kubernetes"
	// SkipLink is a link that leads nowhere.
	SkipLink SkipReason = "broken-link"
	// SkipParent is a link to a folder above the one that was named.
	SkipParent SkipReason = "link-to-parent"
)

var (
	encryptedStart = regexp.MustCompile(`^\s*(\x00GITCRYPT|\$ANSIBLE_VAULT;|age-encryption\.org/|-----BEGIN (AGE|PGP) |U2FsdGVkX1)`)
	// templateMark covers Go, Jinja, Terraform and ERB templates, and a variable that stands for whole lines.
	templateMark = regexp.MustCompile(`\{\{|\{%|%\{|<%|^\s*\$\{`)
	// A whole action in quotes, or any in a comment, is not why the text does not parse.
	quotedOrComment = regexp.MustCompile(`(^|[\s:,\[{])("([^"\\]|\\.)*"|'[^']*')|(^|\s)#.*`)
	wholeAction     = regexp.MustCompile("^\\s*#.*|\\{\\{[^`]*?}}|\\{%.*?%}|%\\{.*?}|<%.*?%>")
	serviceKind     = regexp.MustCompile(`(?m)(^|[{,] ?"?|^\s*")kind"?\s*:\s*["']?Service\b`)
	balancer        = regexp.MustCompile(`(?i)\btype"?\s*[:=][\s\x{00A0}]*["']?LoadBalancer\b`)
	objectKind      = regexp.MustCompile(`\b(apiVersion|kind)"?\s*:`)
)

func isEncrypted(data []byte) bool { return encryptedStart.Match(data[:min(len(data), 64)]) }

func isTemplate(text []byte) bool {
	withoutActions := func(inert []byte) []byte { return wholeAction.ReplaceAll(inert, nil) }
	for line := range bytes.Lines(text) {
		if bytes.ContainsAny(line, "{%") && templateMark.Match(quotedOrComment.ReplaceAllFunc(line, withoutActions)) {
			return true
		}
	}
	return false
}

// excuse returns why text that cannot be parsed is none of lbshim's business, or nothing when it may be.
func (o Options) excuse(text []byte) SkipReason {
	switch {
	case isTemplate(text):
		return SkipTemplate
	case serviceKind.Match(text), balancer.Match(text), o.mentionsSetting(string(text)):
		return ""
	}
	return SkipForeign
}

// skip notes a part of the file that was not read.
func (f *File) skip(reason SkipReason, text []byte) {
	if f.Skipped != SkipTemplate {
		f.Skipped = reason
	}
	f.Incomplete = f.Incomplete || reason != SkipForeign || objectKind.Match(text)
}
