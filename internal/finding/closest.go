package finding

import "github.com/agnivade/levenshtein"

// Closest finds what a "did you mean" should offer: the index of the first of the nearest candidates
// within that many edits, or -1.
func Closest[T any](given string, edits int, candidates []T, spelling func(T) string) int {
	best := -1
	for i, candidate := range candidates {
		// The lengths rule most out, which also bounds the work on a huge input.
		if text := spelling(candidate); max(len(text)-len(given), len(given)-len(text)) <= edits {
			if distance := levenshtein.ComputeDistance(given, text); distance <= edits {
				best, edits = i, distance-1
			}
		}
	}
	return best
}
