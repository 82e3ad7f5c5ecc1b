package provider

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	quotedWord = regexp.MustCompile(`"([^"]+)"`)
	// commonValues has one for each type that names none in its want.
	commonValues = []string{"443", "192.0.2.1", "192.0.2.0/24", "example", "true", "{}"}
)

// Samples returns, for each key that a user can set, some values that the controller takes.
// Of a key that takes a choice of words, it returns them all.
func (p *Provider) Samples() map[string][]string {
	samples := map[string][]string{}
	for name, k := range p.keys.exact {
		if p.tooNew[name] {
			continue
		}
		var values []string
		for _, word := range quotedWord.FindAllStringSubmatch(k.value.want, -1) {
			if k.value.accepts(word[1]) {
				values = append(values, word[1])
			}
		}
		if at := slices.IndexFunc(commonValues, k.value.accepts); at >= 0 && !slices.Contains(values, commonValues[at]) {
			values = append(values, commonValues[at])
		}
		// A value that makes the controller skip the Service would pass for the cure of every fault.
		values = slices.DeleteFunc(values, func(value string) bool {
			return p.Read(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{name: value}}}).cause.skipped
		})
		if len(values) > 0 {
			samples[name] = values
		}
	}
	return samples
}
