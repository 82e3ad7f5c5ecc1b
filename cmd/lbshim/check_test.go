package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// outcome is what a command line printed and returned.
type outcome struct {
	stdout, stderr string
	code           int
}

func runCLI(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	root := newRootCommand("lbshim")
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	code := execute(t.Context(), root)
	return outcome{stdout.String(), stderr.String(), code}
}

// expect looks for each text on either stream.
func (o outcome) expect(t *testing.T, code int, texts ...string) {
	t.Helper()
	if o.code != code {
		t.Errorf("exit code %d, want %d:\n%s%s", o.code, code, o.stdout, o.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			t.Errorf("no %q in:\n%s%s", text, o.stdout, o.stderr)
		}
	}
}

func (o outcome) expectOneLine(t *testing.T, code int, text string) {
	t.Helper()
	o.expect(t, code, text)
	if o.stdout != "" || strings.Count(o.stderr, "\n") != 1 {
		t.Errorf("want one line on stderr, got:\n%s%s", o.stdout, o.stderr)
	}
}

func decodeOutput[Report any](t *testing.T, o outcome) (report Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &report); err != nil {
		t.Fatalf("%v in:\n%s%s", err, o.stdout, o.stderr)
	}
	return report
}

func inFolderWith(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	writeFiles(t, files)
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

const hetznerProxyKey = "load-balancer.hetzner.cloud/uses-proxyprotocol"

// manifestWith has its annotation on line 6.
func manifestWith(annotation string) string {
	return "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n  annotations:\n    " + annotation +
		"\nspec:\n  type: LoadBalancer\n  ports:\n    - port: 80\n"
}

func TestCheckExitCodes(t *testing.T) {
	inFolderWith(t, map[string]string{
		"good.yaml":     manifestWith("lbshim.io/proxy-protocol: 'true'"),
		"typo.yaml":     manifestWith(hetznerProxyKey + `l: "true"`),
		"wrong.yaml":    manifestWith(hetznerProxyKey + ": maybe"),
		"unquoted.yaml": manifestWith(hetznerProxyKey + ": yes"),
		"broken.yaml":   "a: 1\n b: 2\n",
		"audit.conf":    "{provider: hetzner, policy: {mode: audit}}",
		"enforce.conf":  "{provider: hetzner, policy: {mode: enforce}}",
		"bad.conf":      "provder: hetzner",
	})
	for _, tc := range []struct {
		args  string
		code  int
		texts []string
	}{
		{"--provider hetzner good.yaml", 0, []string{"default/web (hetzner): ipMode Proxy", "sets " + hetznerProxyKey + `: "true"`, "live-changes", "0 errors"}},
		{"--provider hetzner typo.yaml", 0, []string{"typo.yaml:6: warning", "did you mean"}},
		{"--config audit.conf wrong.yaml", 1, []string{"wrong.yaml:6: error"}},
		{"--config enforce.conf wrong.yaml", 1, []string{"admission would deny it"}},
		{"--config enforce.conf --provider scaleway -n team-a good.yaml", 0, []string{"team-a/web (scaleway)"}},
		{"--provider hetzner unquoted.yaml", 2, []string{"unquoted.yaml:6:", `quote it, as "yes"`}},
		{"--provider hetzner broken.yaml absent.yaml wrong.yaml", 2, []string{"broken.yaml:2: invalid YAML", "absent.yaml: no such file", "wrong.yaml:6: error"}},
		{"good.yaml", 2, []string{"name it with --provider"}},
		{"--provider auto good.yaml", 2, []string{"name it with --provider"}},
		{"--provider hetzer good.yaml", 2, []string{`"hetzer"`, "use one of scaleway, hetzner, "}},
		{"--provider hetzner", 2, []string{"name a file"}},
		{"--config bad.conf good.yaml", 2, []string{"provder"}},
		{"--provider hetzner -o xml good.yaml", 2, []string{"use one of text, json, github, yaml"}},
		{"--provider hetzner -n A_B good.yaml", 2, []string{"not the name of a namespace"}},
		{"--provider hetzner --namespace-labels tier good.yaml", 2, []string{"not a list of labels"}},
	} {
		t.Run(tc.args, func(t *testing.T) {
			runCLI(t, "", strings.Fields("check "+tc.args)...).expect(t, tc.code, tc.texts...)
		})
	}
}

func TestCheckJSONKeepsItsContract(t *testing.T) {
	input := manifestWith("lbshim.io/proxy-protocol: 'true'") + "---\n" + manifestWith(hetznerProxyKey+": maybe") + "---\n" + manifestWith("") +
		"---\n" + manifestWith("load-balancer.hetzner.cloud/location: fsn1")
	got := runCLI(t, input, "check", "--provider", "hetzner", "-o", "json", "-")
	got.expect(t, 1, `"findings": []`, `"annotations": {}`)
	services := decodeOutput[map[string]json.RawMessage](t, got)["services"]
	var fields []map[string]any
	if err := json.Unmarshal(services, &fields); err != nil || len(fields) != 4 {
		t.Fatalf("%v in %s", err, services)
	}
	for key, want := range map[string]string{"namespace": "default", "name": "web", "provider": "hetzner", "ipMode": "Proxy", "reason": "ProxyProtocol"} {
		if fields[0][key] != want {
			t.Errorf("%s is %v, want %s", key, fields[0][key], want)
		}
	}
	if annotations := fields[0]["annotations"].(map[string]any); annotations[hetznerProxyKey] != "true" {
		t.Errorf("the annotations are not those after mutation: %v", annotations)
	}
	found := fields[1]["findings"].([]any)[0].(map[string]any)
	if found["severity"] != "error" || found["code"] != "invalid-value" || found["field"] != hetznerProxyKey || found["line"] != 17.0 || found["message"] == "" {
		t.Errorf("finding: %v", found)
	}
	runCLI(t, "", "check", "--provider", "hetzner", "-o", "json", "-").expect(t, 0, `"services": []`, "the input is empty")
}

func TestCheckKeepsUserTextOutOfGitHubCommandsAndTerminals(t *testing.T) {
	text := strings.Replace(manifestWith(hetznerProxyKey+`: "100%\n::error::x\e[2J`+strings.Repeat("y", 5000)+`"`), "web", `"a\n::error::y"`, 1)
	inFolderWith(t, map[string]string{"a,b.yaml": text})
	got := runCLI(t, "{", "check", "--provider", "hetzner", "-o", "github", "a,b.yaml", "-")
	got.expect(t, 2, "::error file=a%2Cb.yaml,line=6,title=lbshim invalid-value::", "100%25", "::error title=lbshim input::<stdin>:1: ")
	for _, out := range []string{got.stdout, runCLI(t, text, "check", "--provider", "hetzner", "-").stdout} {
		if strings.Contains(out, "\n::error::") || strings.Contains(out, "\x1b") || len(out) > 1500 {
			t.Errorf("unsafe output: %q", out)
		}
	}
}

func TestCheckYAMLIsTheWholeStreamMutated(t *testing.T) {
	const other = "apiVersion: v1\nkind: ConfigMap\n"
	args := []string{"check", "--provider", "metallb", "-o", "yaml", "-"}
	first := runCLI(t, other+"---\n"+manifestWith(`lbshim.io/preserve-client-ip: "true"`)+"  future: kept\n", args...)
	for _, want := range []string{"---\n" + other + "---\n", "\n  future: kept\n", "\n  externalTrafficPolicy: Local\n", "lbshim.io/applied"} {
		if !strings.Contains(first.stdout, want) {
			t.Errorf("no %q in:\n%s", want, first.stdout)
		}
	}
	if strings.Contains(first.stdout, "protocol: TCP") || !strings.Contains(first.stderr, "unknown-field") {
		t.Errorf("want no server defaults, and findings on stderr:\n%s%s", first.stdout, first.stderr)
	}
	if second := runCLI(t, first.stdout, args...); second.stdout != first.stdout {
		t.Errorf("a second pass gave:\n%s", second.stdout)
	}
	if partial := runCLI(t, other+"---\na: [\n", args...); partial.stdout != "" || partial.code != 2 {
		t.Errorf("a stream with a document missing was printed: %v", partial)
	}
}

func TestColourIsForTerminalsThatWantIt(t *testing.T) {
	t.Setenv("TERM", "xterm")
	for value, want := range map[string]bool{"": true, "1": false} {
		if t.Setenv("NO_COLOR", value); wantsColour() != want {
			t.Errorf("NO_COLOR=%s: want %t", value, want)
		}
	}
	if got := painter(true).paint(red, "a") + painterFor(&strings.Builder{}).paint(red, "b"); got != "\x1b[31ma\x1b[0mb" {
		t.Errorf("got %q", got)
	}
}

func TestCheckWarnsOfProviderDefaultsThatNothingReads(t *testing.T) {
	for _, tc := range []struct{ provider, entry, says string }{
		{"hetzner", "load-balancer.hetzner.cloud/uses-proxy-protocol: 'true'", "did you mean " + hetznerProxyKey + "?"},
		{"auto", "uses-proxyprotocol: 'true'", "did you mean " + hetznerProxyKey + "?"},
		{"openstack", "lb_provider: ovn", "did you mean lb-provider?"},
		{"hetzner", "example.com/new: a", "no provider is known to read"},
		{"scaleway", hetznerProxyKey + ": 'true'", "is for Hetzner Cloud"},
		{"openstack", "loadbalancer.ovhcloud.com/flavor: huge", "not a value that"},
		{"hetzner, providerVersion: v1.20.0", "load-balancer.hetzner.cloud/http-timeout-idle: 5s", "from v1.35.0"},
		{"hetzner", hetznerProxyKey + ": 'true'", ""},
		{"hetzner, classes: {a: openstack}", "lb-provider: ovn", ""},
	} {
		inFolderWith(t, map[string]string{"conf": "{provider: " + tc.provider + ", providerDefaults: {" + tc.entry + "}}"})
		args := []string{"check", "--config=conf", "-o=json", "-"}
		if tc.provider == "auto" {
			args = append(args, "--provider=hetzner")
		}
		if got := runCLI(t, manifestWith(""), args...); got.code != 0 || !strings.Contains(got.stderr, tc.says) || (got.stderr == "") != (tc.says == "") {
			t.Errorf("%s: exit code %d, want %q in %q", tc.entry, got.code, tc.says, got.stderr)
		}
	}
}

func TestCheckDoesNotSkipAServiceWhoseTypeIsMisplaced(t *testing.T) {
	const head = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
	for spec, says := range map[string]string{
		"spec:\ntype: LoadBalancer\nports: []":                  "<stdin>:5: type: ",
		"spec:\n  Type: LoadBalancer":                           "<stdin>:5: spec.Type: ",
		"Spec:\n  type: LoadBalancer":                           "<stdin>:4: Spec: ",
		"spec:\n  ports:\n  - port: 80\n    type: LoadBalancer": "<stdin>:7: spec.ports[0].type: ",
	} {
		runCLI(t, head+spec, "check", "--provider=hetzner", "-").expect(t, 2, says, "spec.type")
	}
	runCLI(t, head+"spec: {future: a, selector: {role: LoadBalancer}}", "check", "--provider=hetzner", "-").expect(t, 0, "1 other object")
}

func TestCheckFindsAnnotationsPutUnderLabels(t *testing.T) {
	for label, misplaced := range map[string]bool{
		"lbshim.io/proxy-protocol": true, hetznerProxyKey: true, "load-balancer.hetzner.cloud/locaton": true,
		"app.kubernetes.io/name": false, "ako.vmware.com/load-balancer-ip": false,
	} {
		text := strings.Replace(manifestWith(label+": 'true'"), "annotations", "labels", 1)
		got := runCLI(t, text, "check", "--provider=hetzner", "-")
		if got.code != 0 || strings.Contains(got.stdout, "<stdin>:6: warning") != misplaced || strings.Contains(got.stdout, "key-under-labels") != misplaced {
			t.Errorf("%s: got %v", label, got)
		}
	}
}
