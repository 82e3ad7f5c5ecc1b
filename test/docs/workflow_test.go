package docs

import (
	"io/fs"
	"regexp"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestTheWorkflowRunsTheMakeTargetsOfTheCIScript(t *testing.T) {
	script, err := fs.ReadFile(checkout(t), ".ci/run")
	apiserver.Must(t, err)
	var want []string
	for _, match := range regexp.MustCompile(`(?m)^\s*make (\S+)`).FindAllStringSubmatch(string(script), -1) {
		want = append(want, match[1])
	}

	workflow, err := fs.ReadFile(checkout(t), ".github/workflows/ci.yml")
	apiserver.Must(t, err)
	workflow, err = yaml.YAMLToJSON(workflow)
	apiserver.Must(t, err)
	var got []string
	for _, target := range gjson.GetBytes(workflow, "jobs.make.strategy.matrix.target").Array() {
		got = append(got, target.Str)
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("the workflow makes %v, and .ci/run makes %v", got, want)
	}
}
