package conformance

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/test/recordings"
)

// livesAtOnce stays below the controller's workers, so that a marker never waits for one.
const livesAtOnce = 24

// lbshim translates the intents, admits bad values, and leaves ipMode as the controller writes it.
const comparisonValues = `
replicaCount: 1
patcher: {enabled: false}
config: {provider: %s, providerVersion: %s, ipMode: {action: disabled}, policy: {mode: warn}}`

// TestCompare checks that each controller does what its recording says. test/recordings holds lbshim to that.
func TestCompare(t *testing.T) {
	for _, v := range vendors {
		for _, p := range pins {
			if p.provider == v.name {
				t.Run(p.String(), func(t *testing.T) { compare(t, v, p) })
			}
		}
	}
}

// life is a scenario as it runs.
type life struct {
	scenario
	last synced
	// ip is the address of the last load balancer that the Service had.
	ip       netip.Addr
	recorded []recordings.Step
}

func compare(t *testing.T, v *vendor, p pin) {
	description := describe(t, v)
	scenarios, keys := newLives(slices.Concat(sharedScenarios, v.scenarios)), newLives(keyScenarios(t, v, description))
	r := newRig(t, v, p.version, withoutHoldPolicy)
	r.install(t, fmt.Sprintf(comparisonValues, p.provider, p.version))

	forEach(t, "run", scenarios, r.live)
	created := slices.DeleteFunc(slices.Clone(scenarios), func(l *life) bool { return l.last.Service == nil })
	r.restartController(t)
	forEach(t, "restart", created, func(t *testing.T, l *life) { r.note(t, l, "restart", l.last.Service, r.settle(t, l.last.Service)) })
	forEach(t, "delete", created, func(t *testing.T, l *life) { r.note(t, l, "delete", l.last.Service, r.remove(t, l.last.Service)) })
	forEach(t, "keys", keys, r.live)
	if t.Failed() {
		return
	}

	recording := recordings.Recording{Provider: p.provider, Version: p.version, Commit: p.commit, Prefix: description.KeyPrefixes[0]}
	for _, l := range slices.Concat(scenarios, keys) {
		if len(l.recorded) == 0 {
			t.Skip("-run left out some cases, so there is no whole recording")
		}
		recording.Steps = append(recording.Steps, l.recorded...)
	}
	expectRecorded(t, recording)
}

func newLives(scenarios []scenario) []*life {
	lives := make([]*life, len(scenarios))
	for i, s := range scenarios {
		lives[i] = &life{scenario: s}
	}
	return lives
}

func forEach(t *testing.T, phase string, lives []*life, run func(*testing.T, *life)) {
	var running errgroup.Group
	running.SetLimit(livesAtOnce)
	for _, l := range lives {
		running.Go(func() error {
			t.Run(l.name+"/"+phase, func(t *testing.T) { run(t, l) })
			return nil
		})
	}
	_ = running.Wait()
	if t.Failed() {
		t.FailNow()
	}
}

// live takes the steps. An intent that lbshim denies is recorded as that, and the next step may create the Service.
func (r *rig) live(t *testing.T, l *life) {
	for _, s := range l.steps {
		svc, err := r.take(t, l, s)
		if err != nil && strings.Contains(err.Error(), `lbshim.io" denied the request`) {
			t.Logf("%s: %v", s.name, err)
			l.recorded = append(l.recorded, recordings.Step{Case: l.name, Name: s.name, Denied: true})
			continue
		}
		must(t, err)
		r.note(t, l, s.name, svc, r.settle(t, svc))
	}
}

func (r *rig) take(t *testing.T, l *life, s step) (*corev1.Service, error) {
	if l.last.Service == nil {
		return r.tryCreate(t, serviceName(l.name), slices.Concat(r.vendor.base, s.changes)...)
	}
	return r.tryWrite(t, l.last.Service, s.changes...)
}

func expectRecorded(t *testing.T, recording recordings.Recording) {
	root, err := apiserver.Root()
	must(t, err)
	path := filepath.Join(root, recordings.Dir, recording.FileName())
	got, err := recording.Marshal()
	must(t, err)
	if *record {
		must(t, os.WriteFile(path, got, 0o644))
		return
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if string(got) != string(want) {
		t.Errorf("the run differs from %s; if that is meant, run again with RECORD=true\n%s%s",
			path, linesOnlyIn("recorded", want, got), linesOnlyIn("now", got, want))
	}
}

func linesOnlyIn(label string, text, other []byte) string {
	var only strings.Builder
	others := slices.Collect(strings.Lines(string(other)))
	for line := range strings.Lines(string(text)) {
		if !slices.Contains(others, line) {
			fmt.Fprintf(&only, "%8s: %s", label, line)
		}
	}
	return only.String()
}
