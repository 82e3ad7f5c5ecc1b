package main

import (
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestCheckFailsOnWhatItIsAskedTo(t *testing.T) {
	const rule = "policy: {rules: [{allow: {proxyProtocol: [none]}, "
	proxy := written(fixture.Annotated(hetznerProxyKey, "true"))
	for _, tc := range []struct {
		name, config, input string
		// The exit codes under denied, error and warning.
		want [3]int
	}{
		{"clean", "", written(), [3]int{0, 0, 0}},
		{"no load balancer", "", written(fixture.ClusterIP), [3]int{0, 0, 0}},
		{"empty", "", "", [3]int{0, 0, 1}},
		{"a warning", "", written(fixture.Annotated(hetznerProxyKey+"l", "true")), [3]int{0, 0, 1}},
		{"unknown labels", rule + "namespaceSelector: {matchLabels: {a: b}}}]}", proxy, [3]int{0, 0, 1}},
		{"a rule in audit", rule + "mode: audit}]}", proxy, [3]int{0, 1, 1}},
		{"an enforced rule", rule + "mode: enforce}]}", proxy, [3]int{1, 1, 1}},
		{"broken", "", "a: [", [3]int{2, 2, 2}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			inFolderWith(t, map[string]string{"conf": "provider: hetzner\n" + tc.config})
			for i, threshold := range []string{"denied", "error", "warning"} {
				runCLI(t, tc.input, "check", "--config=conf", "--fail-on", threshold, "-").expect(t, tc.want[i])
			}
		})
	}
	runCLI(t, "", "check", "--fail-on=note", "-").expectOneLine(t, 2, "not one of error, warning, denied")
}

func TestCheckSaysWhatItLeftOut(t *testing.T) {
	for _, format := range []string{"text", "github", "sarif", "json"} {
		runCLI(t, written(fixture.ClusterIP), "check", "--provider=hetzner", "-o", format, "-").expect(t, 0, "nothing was checked")
	}
	got := runCLI(t, written(), "check", "--provider=hetzner", "-")
	if got.expect(t, 0, "live-changes", "cluster-conflicts"); strings.Count(got.stdout, "needs a cluster") != 1 {
		t.Errorf("want one line on what needs a cluster:\n%s", got.stdout)
	}
}

func TestCheckPrintsEmbeddedSettingsAndSkippedFiles(t *testing.T) {
	inFolderWith(t, map[string]string{
		"values.yaml":            "service:\n  annotations:\n    " + hetznerProxyKey + ": maybe\n    load-balancer.hetzner.cloud/name: ${NAME}\n",
		"chart/Chart.yaml":       "apiVersion: v2\nname: a\n",
		"chart/templates/a.yaml": "{{- if .Values.a }}\nkind: Service\n{{- end }}\n",
		"vendor/a.yaml":          "kind: Service\ntype: LoadBalancer\na: [",
	})
	args := []string{"check", "--provider=hetzner", "--exclude=vendor", "."}
	for format, finding := range map[string]string{
		"text": "values.yaml:3: error [invalid-value]", "github": "::error file=values.yaml,line=3,", "sarif": `"uri": "values.yaml"`,
	} {
		runCLI(t, "", append(args, "-o", format)...).expect(t, 1, finding, "1 excluded", "1 template", "holds a variable: values.yaml:4", "Rendering first")
	}
	runCLI(t, "", append(args, "--fail-on=warning")...).expect(t, 1, "a value with a variable was not judged")
}

func TestCheckSaysWhichSettingsItDoesNotWriteOut(t *testing.T) {
	inFolderWith(t, map[string]string{"values.yaml": "service:\n  annotations:\n    lbshim.io/proxy-protocol: 'true'\n"})
	runCLI(t, "", "check", "--provider=hetzner", "-o", "yaml", "values.yaml").expect(t, 0, "settings in 1 other place are printed as they are")
}
