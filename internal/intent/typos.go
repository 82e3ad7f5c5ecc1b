package intent

import (
	"slices"
	"strings"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
)

const codeUnknownKey finding.Code = "intent-unknown-key"

// userNames are the annotations that people write, without the prefix.
var userNames = func() (names []string) {
	for _, intent := range All {
		names = append(names, string(intent))
	}
	return append(names, "ip-mode", "allow-disruption")
}()

// toolKeys are the annotations that lbshim itself writes.
var toolKeys = []string{api.AnnotationApplied, api.AnnotationProbe, api.AnnotationHandover}

// CheckKeys warns of keys that look meant for lbshim and that it does not read.
func CheckKeys(annotations map[string]string) []finding.Finding {
	var findings []finding.Finding
	for key := range annotations {
		domain, name, prefixed := strings.Cut(key, "/")
		if !prefixed && slices.Contains(userNames, key) {
			domain, name = strings.TrimSuffix(api.Prefix, "/"), key
		}
		ours := IsOurs(key)
		if ours && (slices.Contains(userNames, name) || slices.Contains(toolKeys, key)) || !ours && !resemblesDomain(domain) {
			continue
		}
		if meant, ok := closestName(name); ok {
			findings = append(findings, finding.New(finding.Warning, codeUnknownKey, key,
				"lbshim does not read this key, so it has no effect; did you mean %s?", api.Prefix+meant))
		} else if ours {
			findings = append(findings, finding.New(finding.Warning, codeUnknownKey, key,
				"lbshim does not read this key, so it has no effect; the keys are %s", strings.Join(userNames, ", ")))
		}
	}
	return findings
}

func resemblesDomain(domain string) bool {
	const slips = 2
	return strings.Contains(domain, "lbshim") ||
		finding.Closest(strings.ToLower(domain)+"/", slips, []string{api.Prefix}, strings.ToLower) == 0
}

// closestName also finds a name that was cut short, such as client-ip, or written in the config's camel case.
func closestName(name string) (string, bool) {
	const shortestPart = 4
	bare := strings.NewReplacer("-", "", "_", "", ".", "").Replace
	name = bare(strings.ToLower(name))
	at := slices.IndexFunc(userNames, func(known string) bool { return len(name) >= shortestPart && strings.Contains(bare(known), name) })
	if at < 0 {
		at = finding.Closest(name, len(name)/4+1, userNames, bare)
	}
	return userNames[max(at, 0)], at >= 0
}
