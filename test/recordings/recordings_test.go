package recordings

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/provider"
)

// known is a disagreement that stays, in testdata/PROVIDER.known.yaml.
type known struct {
	Reason string `json:"reason"`
	// Version limits it to one recording.
	Version string   `json:"version"`
	Steps   []string `json:"steps"`
}

func TestLbshimAgreesWithTheControllers(t *testing.T) {
	for _, recording := range all(t) {
		t.Run(recording.Name(), func(t *testing.T) {
			found, listed := replay(providerOf(t, recording), recording.Steps), knownSteps(t, recording)
			for _, d := range found {
				if !slices.Contains(listed, d.id) {
					t.Errorf("%q\n%s", d.id, d.detail)
				}
			}
			for _, id := range listed {
				if !slices.ContainsFunc(found, func(d disagreement) bool { return d.id == id }) {
					t.Errorf("%q is listed as known, and no longer occurs", id)
				}
			}
			t.Logf("%d steps, %d disagreements", len(recording.Steps), len(found))
		})
	}
}

// The replay is worth something only if it notices a controller that does otherwise.
func TestReplayNoticesEachKindOfDisagreement(t *testing.T) {
	const prefix = "service.beta.kubernetes.io/do-loadbalancer-"
	p := providerOf(t, Recording{Provider: provider.DigitalOcean})
	agreed := func() Step {
		return Step{
			Case: "case", Name: "step",
			Annotations: map[string]string{prefix + "type": "REGIONAL"},
			Status:      Status{IPs: []string{"192.0.2.1"}, IPMode: "VIP"},
			Cloud:       &Balancer{Listeners: []Listener{{Port: 80}, {Port: 443}}},
		}
	}
	for _, test := range []struct {
		name, topic string
		change      func(*Step)
	}{
		{"a failure that lbshim does not foresee", "sync", func(s *Step) { s.Failed = true }},
		{"an error that fails nothing", "sync", func(s *Step) { s.Annotations[prefix+"size-unit"] = "large" }},
		{"another kind", "path", func(s *Step) { s.Cloud.PassThrough = true }},
		{"PROXY", "listeners", func(s *Step) { s.Cloud.Listeners[0].Proxy = provider.ProxyV1 }},
		{"TLS", "listeners", func(s *Step) { s.Cloud.Listeners[1].TLS = true }},
		{"a missing port", "listeners", func(s *Step) { s.Cloud.Listeners = s.Cloud.Listeners[:1] }},
		{"a lost address", "address", func(s *Step) { s.Cloud.NewAddress = true }},
		{"the controller's own Proxy", "status", func(s *Step) { s.Status.IPMode = "Proxy" }},
		{"a hostname", "status", func(s *Step) { s.Status = Status{Hostname: true} }},
		{"an unmet intent", "intent", func(s *Step) { s.Annotations["lbshim.io/proxy-protocol"] = "true" }},
		{"a load balancer that stays", "leftover", func(s *Step) { s.Gone = true }},
	} {
		changed := agreed()
		test.change(&changed)
		if found := replay(p, []Step{agreed(), changed}); len(found) != 1 || found[0].id != "case / step: "+test.topic {
			t.Errorf("%s: found %q, want one about %s", test.name, found, test.topic)
		}
	}
}

func TestRecordingsAreAsTheSuiteWritesThem(t *testing.T) {
	for _, recording := range all(t) {
		stored, err := os.ReadFile(filepath.Join("testdata", recording.FileName()))
		must(t, err)
		written, err := recording.Marshal()
		must(t, err)
		if string(written) != string(stored) {
			t.Errorf("%s changes when it is read and written again", recording.FileName())
		}
	}
}

func all(t *testing.T) []Recording {
	t.Helper()
	recordings, err := ReadAll("testdata")
	must(t, err)
	if len(recordings) == 0 {
		t.Fatal("there are no recordings")
	}
	return recordings
}

func providerOf(t *testing.T, recording Recording) *provider.Provider {
	t.Helper()
	set, err := provider.NewSet(provider.Settings{Default: recording.Provider, Version: recording.Version})
	must(t, err)
	p, _ := set.Get(recording.Provider)
	return p
}

func knownSteps(t *testing.T, recording Recording) (ids []string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", string(recording.Provider)+".known.yaml"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	must(t, err)
	var list []known
	must(t, yaml.UnmarshalStrict(content, &list))
	for _, k := range list {
		if k.Reason == "" {
			t.Errorf("%q has no reason", k.Steps)
		}
		if k.Version == "" || k.Version == recording.Version {
			ids = append(ids, k.Steps...)
		}
	}
	return ids
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDocsNameTheCommitOfEachRecording(t *testing.T) {
	page, err := os.ReadFile("../../docs/conformance.md")
	must(t, err)
	for _, recording := range all(t) {
		row := regexp.MustCompile("`" + regexp.QuoteMeta(recording.Name()) + "`.*`" + recording.Commit + "`")
		if !row.Match(page) {
			t.Errorf("docs/conformance.md has no row for %s at %s", recording.Name(), recording.Commit)
		}
	}
}
