package intent

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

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

// CheckKeys warns of keys that look meant for lbshim and that it does not read.
func CheckKeys(annotations map[string]string) []finding.Finding {
	var findings []finding.Finding
	for key := range annotations {
		domain, name, prefixed := strings.Cut(key, "/")
		if !prefixed && slices.Contains(userNames, key) {
			domain, name = strings.TrimSuffix(api.Prefix, "/"), key
		}
		ours := IsOurs(key)
		if ours && (slices.Contains(userNames, name) || key == api.AnnotationApplied || key == api.AnnotationProbe) || !ours && !resemblesDomain(domain) {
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
	const ours, slips = "lbshim.io", 2
	if strings.Contains(domain, "lbshim") {
		return true
	}
	return len(domain) <= len(ours)+slips && levenshtein.ComputeDistance(strings.ToLower(domain), ours) <= slips
}

// closestName also finds a name that was cut short, such as client-ip, or written in the config's camel case.
func closestName(name string) (string, bool) {
	const longestName, shortestPart = 63, 4
	if len(name) > longestName {
		return "", false
	}
	bare := strings.NewReplacer("-", "", "_", "", ".", "")
	name = bare.Replace(strings.ToLower(name))
	best, bestDistance := "", len(name)/4+2
	for _, known := range userNames {
		distance := levenshtein.ComputeDistance(name, bare.Replace(known))
		if len(name) >= shortestPart && strings.Contains(bare.Replace(known), name) {
			distance = min(distance, 1)
		}
		if distance < bestDistance {
			best, bestDistance = known, distance
		}
	}
	return best, best != ""
}
