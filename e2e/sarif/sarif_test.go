// Package sarif_test tests lbshim's SARIF against the standard's schema. It is in this module for the validator's sake.
package sarif_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/tidwall/gjson"

	"github.com/lbshim/lbshim/internal/cli/check"
	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// validate has go-sarif read a log and hold it against the OASIS schema. Reading would drop an unknown field, so that fails first.
func validate(text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(new(sarif.Report)); err != nil {
		return err
	}
	log, err := sarif.FromString(text)
	if err != nil {
		return err
	}
	// The library writes these optional fields even when they were absent, so they need their defaults.
	log.Schema = sarif.NewReport().Schema
	for _, run := range log.Runs {
		run.Language, run.Tool.Driver.Language, run.NewlineSequences = "en-US", "en-US", []string{"\n"}
	}
	return log.Validate()
}

func TestSARIFMeetsTheSchema(t *testing.T) {
	// In a repository, the paths would start at its top.
	t.Chdir(t.TempDir())
	const service = "apiVersion: v1\nkind: Service\nspec: {type: LoadBalancer, ports: [{port: 80}]}\n" +
		"metadata:\n  annotations: {load-balancer.hetzner.cloud/uses-proxyprotocol: maybe}\n  name: "
	cfg, err := config.Parse([]byte("{provider: hetzner, providerDefaults: {load-balancer.hetzner.cloud/location: fsn1}}"))
	apiserver.Must(t, err)
	reading := check.ReadOptions(cfg, nil)
	base, err := check.ReadBase("-", nil, strings.NewReader(service+"old\n---\n"+service+"gone"), reading)
	apiserver.Must(t, err)

	const place = "results.#.locations.0.physicalLocation."
	for name, tc := range map[string]struct {
		files []*manifest.File
		base  *check.Base
		want  map[string]string
	}{
		"nothing": {want: map[string]string{"results": "[]", "invocations.0.toolExecutionNotifications.#.level": `["warning"]`}},
		"findings": {
			files: []*manifest.File{reading.Parse("a:b c#.yaml", []byte(service+"old")), reading.Parse("/d.yaml", []byte(service+"new"))},
			base:  base,
			want: map[string]string{
				"tool.driver.rules.#.id":       `["invalid-value","load-balancer-removed"]`,
				"results.#.baselineState":      `["unchanged","new","new"]`,
				place + "artifactLocation.uri": `["./a:b%20c%23.yaml","file:///d.yaml","%3Cstdin%3E"]`,
				place + "region.startLine":     "[5,5,13]",
			},
		},
		"a problem with no line": {
			files: manifest.Read([]string{"absent.yaml"}, nil, reading),
			want:  map[string]string{"results.#.ruleId": `["input"]`, "invocations.0.executionSuccessful": "false"},
		},
	} {
		var text strings.Builder
		apiserver.Must(t, check.Run(cfg, tc.files, check.Options{Base: tc.base}).WriteSARIF(&text, "1.2.3"))
		if err := validate(text.String()); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for path, want := range tc.want {
			if got := gjson.Get(text.String(), "runs.0."+path).Raw; got != want {
				t.Errorf("%s: %s is %s, want %s", name, path, got, want)
			}
		}
	}
	if validate(`{"version": "2.0", "runs": []}`) == nil {
		t.Error("the schema accepts another version")
	}
}
