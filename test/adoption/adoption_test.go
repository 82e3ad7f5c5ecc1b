// Package adoption runs the commands of the GitHub Action and the pre-commit hook, as their runners would.
package adoption

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const wrongService = `{apiVersion: v1, kind: Service, spec: {type: LoadBalancer, ports: [{port: 80}]},
  metadata: {name: web, annotations: {load-balancer.hetzner.cloud/uses-proxyprotocol: maybe}}}`

func definition(t *testing.T, path string) gjson.Result {
	text, err := os.ReadFile(path)
	apiserver.Must(t, err)
	text, err = yaml.YAMLToJSON(text)
	apiserver.Must(t, err)
	return gjson.ParseBytes(text)
}

func TestTheActionAndTheHook(t *testing.T) {
	if testing.Short() {
		t.Skip("builds lbshim")
	}
	root, err := apiserver.Root()
	apiserver.Must(t, err)
	temp := t.TempDir()
	t.Chdir(t.TempDir())
	for _, folder := range []string{"my apps", "-vendor"} {
		apiserver.Must(t, os.Mkdir(folder, 0o700))
		apiserver.Must(t, os.WriteFile(filepath.Join(folder, "web.yaml"), []byte(wrongService), 0o600))
	}
	expect := func(cmd *exec.Cmd, code int, text string) {
		t.Helper()
		if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != code || !strings.Contains(string(out), text) {
			t.Errorf("got %v, want exit status %d and %q:\n%s", err, code, text, out)
		}
	}

	action := definition(t, filepath.Join(root, "action.yml"))
	type inputs = map[string]string
	step := func(name string, given inputs) *exec.Cmd {
		step := action.Get(`runs.steps.#(name=="` + name + `")`)
		if strings.Contains(step.Get("run").Str, "${{") {
			t.Errorf("%s pastes an expression into its script", name)
		}
		cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Get("run").Str)
		cmd.Env = append(os.Environ(), "GITHUB_ACTION_PATH="+root, "RUNNER_TEMP="+temp)
		for variable, expression := range step.Get("env").Map() {
			input := strings.TrimSuffix(strings.TrimPrefix(expression.Str, "${{ inputs."), " }}")
			if !action.Get("inputs." + input).Exists() {
				t.Errorf("%s is no input", expression)
			}
			cmd.Env = append(cmd.Env, variable+"="+cmp.Or(given[input], action.Get("inputs."+input+".default").Str))
		}
		return cmd
	}
	expect(step("Build lbshim", nil), 0, "")
	expect(step("Check", inputs{"provider": "hetzner", "sarif-file": "out file"}), 1, "::error file=my apps/web.yaml,line=2,")
	if got := definition(t, "out file").Get(`runs.0.results.#(level=="error")#|#`).Int(); got != 2 {
		t.Errorf("the SARIF file has %d errors", got)
	}
	expect(step("Check", inputs{"provider": "hetzner", "fail-on": "denied", "sarif-file": "absent/out"}), 1, "absent/out")
	expect(step("Check", inputs{"provider": "hetzner", "paths": "my apps\n-vendor\n", "fail-on": "denied"}), 0, "2 errors")
	expect(step("Check", inputs{"provider": "hetzner", "exclude": "*vendor\nmy apps\n", "fail-on": "warning"}), 1, "nothing was checked")
	expect(step("Check", inputs{"provider": "hetzner", "paths": "$(echo my) *"}), 2, "file=$(echo my) *,")
	expect(step("Check", inputs{"provider": "hetzner", "base-ref": "main"}), 2, "--base-ref: ")

	hook := definition(t, filepath.Join(root, ".pre-commit-hooks.yaml")).Get("0")
	entry := strings.Fields(hook.Get("entry").Str)
	args := append(entry[1:], "--provider=hetzner")
	for _, arg := range hook.Get("args").Array() {
		args = append(args, arg.Str)
	}
	expect(exec.CommandContext(t.Context(), filepath.Join(temp, entry[0]), args...), 1, "my apps/web.yaml:2: error")
}
