package check

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/internal/cli/manifest"
)

// placed is a Service and where it is written.
type placed struct {
	*manifest.Service
	id   types.NamespacedName
	file string
	// path is the file's name among the inputs, in parts.
	path []string
	// repeat counts the Services of this name before it in the file.
	repeat int
	// exported is set for a Service that was read from a cluster.
	exported bool
}

func (p *placed) isLoadBalancer() bool { return p.Object.Spec.Type == corev1.ServiceTypeLoadBalancer }

func servicesIn(files []*manifest.File, namespace string, inputName func(string) string) []*placed {
	var all []*placed
	for _, file := range files {
		path, seen := strings.Split(inputName(file.Name), string(filepath.Separator)), map[types.NamespacedName]int{}
		for _, source := range file.Services() {
			id := types.NamespacedName{Namespace: cmp.Or(source.Object.Namespace, namespace), Name: source.Object.Name}
			if id.Name != "" {
				all = append(all, &placed{Service: source, id: id, file: file.Name, path: path, repeat: seen[id]})
				seen[id]++
			}
		}
	}
	return all
}

func groupBy[Key comparable](all []*placed, key func(*placed) Key) map[Key][]*placed {
	groups := map[Key][]*placed{}
	for _, p := range all {
		groups[key(p)] = append(groups[key(p)], p)
	}
	return groups
}

// match finds the Service of the base that each of the input's would update.
func match(base, input []*placed) map[*manifest.Service]*placed {
	byID := func(p *placed) types.NamespacedName { return p.id }
	matches, before := map[*manifest.Service]*placed{}, groupBy(base, byID)
	for id, now := range groupBy(input, byID) {
		if then := before[id]; len(then) != 1 || !then[0].exported {
			matchByPath(then, now, matches)
			continue
		}
		// A cluster has one of each name. Beside a LoadBalancer, another type is an overlay's base or another cluster's.
		anyBalancer := slices.ContainsFunc(now, (*placed).isLoadBalancer)
		for _, p := range now {
			if p.isLoadBalancer() || !anyBalancer {
				matches[p.Service] = before[id][0]
			}
		}
	}
	matchAcrossNamespaces(base, input, matches)
	return matches
}

// matchAcrossNamespaces pairs what is left by name, where one side names no namespace: kustomize or Helm may give it any.
func matchAcrossNamespaces(base, input []*placed, matches map[*manifest.Service]*placed) {
	byName := func(p *placed) string { return p.id.Name }
	for _, oldHasOne := range []bool{false, true} {
		taken := map[*placed]bool{}
		for _, old := range matches {
			taken[old] = true
		}
		before := groupBy(slices.DeleteFunc(slices.Clone(base), func(old *placed) bool {
			return taken[old] || old.exported || (old.Object.Namespace != "") != oldHasOne
		}), byName)
		left := slices.DeleteFunc(slices.Clone(input), func(p *placed) bool {
			return matches[p.Service] != nil || (p.Object.Namespace != "") == oldHasOne
		})
		for name, now := range groupBy(left, byName) {
			matchByPath(before[name], now, matches)
		}
		for _, p := range left {
			if old := matches[p.Service]; old != nil && !oldHasOne {
				old.id = p.id
			}
		}
	}
}

// matchByPath keeps overlays apart. Two Services of one name are the same if their files are, or else if the end of
// the path or of the folder fits no other on either side. The empty end fits a Service that is alone, wherever it moves.
func matchByPath(then, now []*placed, matches map[*manifest.Service]*placed) {
	taken := map[*placed]bool{}
	pair := func(key func(*placed) string) {
		before := groupBy(then, key)
		for k, after := range groupBy(now, key) {
			if len(after) == 1 && len(before[k]) == 1 && matches[after[0].Service] == nil && !taken[before[k][0]] {
				matches[after[0].Service], taken[before[k][0]] = before[k][0], true
			}
		}
	}
	deepest := 0
	for _, p := range slices.Concat(then, now) {
		deepest = max(deepest, len(p.path))
	}
	for _, withoutFile := range []int{0, 1} {
		for depth := deepest; depth >= 0 && len(taken) < min(len(then), len(now)); depth-- {
			pair(func(p *placed) string {
				path := p.path[:len(p.path)-withoutFile]
				return fmt.Sprint(p.repeat, ":", filepath.Join(path[max(0, len(path)-depth):]...))
			})
		}
	}
}
