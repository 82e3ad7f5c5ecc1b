package check

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
)

const proxyKey = "load-balancer.hetzner.cloud/uses-proxyprotocol"

var shorthand = strings.NewReplacer("KEY", proxyKey, "HZ/", "load-balancer.hetzner.cloud/",
	"POINTER", strings.ReplaceAll(proxyKey, "/", "~1"), "ESCAPED", strings.ReplaceAll(proxyKey, ".", `\.`))

// checkFolder writes names and texts, in turn, to a folder and checks that.
func checkFolder(t *testing.T, configText string, namesAndTexts ...string) (*Report, []*manifest.File) {
	t.Helper()
	cfg, err := config.Parse([]byte(configText))
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	for pair := range slices.Chunk(namesAndTexts, 2) {
		if err := os.MkdirAll(filepath.Dir(pair[0]), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(pair[0], []byte(shorthand.Replace(pair[1])), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	files := manifest.Read([]string{"."}, nil, ReadOptions(cfg, nil))
	return Run(cfg, files, Options{}), files
}

// results gives each problem, finding and variable with its place.
func results(report *Report) string {
	var all []string
	for _, p := range report.Problems {
		all = append(all, fmt.Sprintf("problem %s:%d", p.File, p.Line))
	}
	for _, f := range report.Findings() {
		// Hetzner's note on a missing location is beside the point here.
		if f.Severity != finding.Note || f.Code != "missing-key" {
			all = append(all, fmt.Sprintf("%s %s %s:%d", f.Severity, f.Code, f.File, f.Line))
		}
	}
	for _, v := range report.Variables {
		all = append(all, fmt.Sprintf("variable %s:%d", v.File, v.Line))
	}
	return strings.Join(all, ", ")
}

const (
	helmRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: door, namespace: flux}
spec:
  targetNamespace: shop
  values:
    controller:
      service:
        annotations:
          KEY: "sure"
`
	gateway = `apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: door, namespace: shop}
spec:
  gatewayClassName: envoy
  infrastructure:
    annotations:
      KEY: "sure"
`
	values = `proxy:
  annotations:
    KEY: "sure"
`
	application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: door, namespace: argocd}
spec:
  destination: {namespace: shop}
  source:
    helm:
`
	servicePatch = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n  annotations:\n"
)

func TestSettingsAreFoundWhereverTheyStand(t *testing.T) {
	for _, tc := range []struct {
		name, text, owner string
		line              int
	}{
		{"release.yaml", helmRelease, "HelmRelease shop", 10},
		{"gateway.yaml", gateway, "Gateway shop", 8},
		{"values.yaml", values, "Values default", 3},
		{"envoy.yaml", `apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
spec: {provider: {kubernetes: {envoyService: {annotations: {KEY: sure}}}}}`, "EnvoyProxy default", 3},
		{"object.yaml", application + "      valuesObject: {service: {annotations: {KEY: sure}}}", "Application shop", 8},
		{"block.yaml", application + "      values: |\n\n        service:\n          annotations:\n            KEY: sure", "Application shop", 12},
		{"quoted.yaml", application + `      values: "service:\n  annotations:\n    KEY: sure"`, "Application shop", 8},
		{"generated.yaml", application + "      values: |\n        host: {{name}}.test\n        annotations: {KEY: sure}", "Application shop", 10},
		{"parameters.yaml", application + "      parameters:\n      - {name: a, value: b}\n      - name: service.annotations.ESCAPED\n        value: sure",
			"Application shop", 10},
		{"set.yaml", "apiVersion: helm.cattle.io/v1\nkind: HelmChart\nspec:\n  set:\n    service.annotations.ESCAPED: sure", "HelmChart default", 5},
		{"map.yaml", "apiVersion: v1\nkind: ConfigMap\ndata:\n  values.yaml: |\n    serviceAnnotations:\n      KEY: sure", "ConfigMap default", 6},
		{"operator.yaml", "serviceTemplate: {metadata: {annotations: {KEY: sure}}}", "Values default", 1},
		{"by-role.yaml", "annotations: {service: {KEY: sure}}", "Values default", 1},
		{"section.yaml", "ingress: {type: LoadBalancer, annotations: {KEY: sure}}", "Values default", 1},
		{"alias.yaml", "x: &x {KEY: sure}\nservice: {annotations: *x}", "Values default", 1},
		{"patch.yaml", servicePatch + "    KEY: sure", "Service default", 6},
		{"6902.yaml", "- {op: remove, path: /a}\n- op: add\n  path: /metadata/annotations/POINTER\n  value: sure", "Patch default", 3},
		{"kustomization.yaml", `namespace: shop
patches:
- target: {kind: Service}
  patch: |-
    - op: replace
      path: /metadata/annotations/POINTER
      value: sure`, "Kustomization shop", 6},
		{"kustomization.yml", `patches:
- target: {kind: Application}
  patch: |
    kind: Application
    metadata: {name: any}
    spec:
      values: |
        service:
          annotations: {KEY: sure}`, "Kustomization default", 9},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report, _ := checkFolder(t, "provider: hetzner", tc.name, tc.text)
			if got, want := results(report), fmt.Sprintf("error invalid-value %s:%d", tc.name, tc.line); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
			if found := report.Embedded[0]; found.Kind+" "+found.Namespace != tc.owner {
				t.Errorf("got %+v", found)
			}
		})
	}
}

func TestWhatIsNotAServicesGivesNothing(t *testing.T) {
	for _, text := range []string{
		"controller: {podAnnotations: {KEY: sure}}",
		"service: {type: LoadBalancer, labels: {KEY: sure}, podAnnotations: {KEY: sure}}",
		"ingress: {main: {annotations: {KEY: sure}}}",
		"serviceAccount: {annotations: {KEY: sure}}",
		"nodeSelector: {KEY: sure}",
		"service: {type: ClusterIP, annotations: {KEY: sure}}",
		"service: {enabled: false, annotations: {KEY: sure}}",
		"service: {annotations: {KEY: null}}",
		"{apiVersion: v1, kind: Node, metadata: {annotations: {KEY: sure}}}",
		"{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {annotations: {KEY: sure}}}",
		"{apiVersion: apps/v1, kind: Deployment, spec: {template: {metadata: {annotations: {KEY: sure}}}}}",
		"patches: [{target: {kind: Ingress}, patch: '[{op: add, path: /metadata/annotations/POINTER, value: sure}]'}]",
		"spec: {rules: [{validate: {pattern: {metadata: {annotations: {KEY: '?*'}}}}}]}",
		"config: {providerDefaults: {KEY: sure}, pools: [{annotations: {KEY: sure}}]}",
		"script: |\n  echo: KEY: sure\n   done",
	} {
		if report, _ := checkFolder(t, "provider: hetzner", "a.yaml", text); len(report.Embedded) > 0 || results(report) != "" {
			t.Errorf("%s: got %+v, %s", text, report.Embedded, results(report))
		}
	}
}

func TestAFolderGivesItsResult(t *testing.T) {
	balancerPatch := servicePatch + "    HZ/protocol: https\nspec: {type: LoadBalancer}"
	for _, tc := range []struct {
		name, provider string
		files          []string
		services       int
		want           string
	}{
		{"a chart and other tools' files", "hetzner", []string{
			"web.yaml", service("a", "web", ""), "chart/templates/a.yaml", "{{ if .Values.a }}\nkind: Service", "tsconfig.json", "{\n// a\n\"b\": 1}",
		}, 1, ""},
		{"a chart may quote a value", "hetzner", []string{"a.yaml", "service: {annotations: {KEY: yes, HZ/health-check-port: 80}}"}, 0, ""},
		{"two places on one line", "hetzner", []string{"a.json", `{"a": {"annotations": {"KEY": "true"}}, "b": {"annotations": {"KEY": "sure"}}}`}, 0,
			"error invalid-value a.json:1"},
		{"nothing quotes a Gateway's", "hetzner", []string{"a.yaml", strings.Replace(gateway, `"sure"`, "true", 1)}, 0,
			"error unquoted-value a.yaml:8"},
		{"a Gateway's own annotations", "hetzner", []string{"a.yaml", strings.NewReplacer(`"sure"`, `"true"`,
			"namespace: shop", "annotations: {HZ/location: fsn1, KEY: 'true'}").Replace(gateway)}, 0,
			"warning key-on-gateway-metadata a.yaml:3"},
		{"values that do not parse", "hetzner", []string{"a.yaml", application + "      values: |\n        a:\n          KEY: b\n         c: d"}, 0,
			"problem a.yaml:11"},
		{"values that are a template", "hetzner", []string{"a.yaml", application + "      values: |\n        {{ if a }}\n        KEY: b"}, 0,
			"variable a.yaml:9"},
		{"a patch may leave the rest to its base", "hetzner", []string{
			"prod/lb.yaml", balancerPatch, "prod/kustomization.yaml", "patches: [{path: lb.yaml}]",
		}, 0, ""},
		{"the same as a resource may not", "hetzner", []string{
			"prod/lb.yaml", balancerPatch, "prod/kustomization.yaml", "resources: [lb.yaml]",
		}, 1, "error missing-key prod/lb.yaml:1"},
		{"a patch of another kind", "hetzner", []string{
			"a.yaml", "[{op: add, path: /metadata/annotations/POINTER, value: sure}]",
			"kustomization.yaml", "patches: [{path: a.yaml, target: {kind: Ingress}}]",
		}, 0, ""},
		{"a variable", "metallb", []string{"a.yaml", service("a", "web", "metallb.io/loadBalancerIPs: ${IP}, note: '${WHO}'")}, 1,
			"variable a.yaml:7"},
		{"a fault beside one", "hetzner", []string{"a.yaml", service("a", "web", "KEY: sure, HZ/protocol: '${P:=tcp}'")}, 1,
			"error invalid-value a.yaml:7, variable a.yaml:7"},
		{"variables in fields", "metallb", []string{"a.yaml", strings.Replace(service("a", "${APP}", ""), "port: 80", "port: ${PORT}", 1) +
			"  loadBalancerIP: ${IP}"}, 1, "variable a.yaml:6, variable a.yaml:12, variable a.yaml:14"},
		{"a variable type", "hetzner", []string{"a.yaml", strings.Replace(service("a", "web", "KEY: sure"), "LoadBalancer", "${TYPE}", 1)}, 0,
			"error invalid-value a.yaml:7"},
		{"names that Kubernetes refuses", "hetzner", []string{"a.yaml", strings.Replace(service("a_b", "Web", "a/b/c: d"), "name: http,", "name: HTTP,", 1)}, 1,
			"error invalid-name a.yaml:7, error invalid-name a.yaml:6, error invalid-name a.yaml:5, error invalid-name a.yaml:12"},
		{"one that newer versions take", "hetzner", []string{"a.yaml", service("a", "3d", "")}, 1, "warning invalid-name a.yaml:6"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if report, _ := checkFolder(t, "provider: "+tc.provider, tc.files...); results(report) != tc.want || len(report.Services) != tc.services {
				t.Errorf("got %d Services and %q, want %q", len(report.Services), results(report), tc.want)
			}
		})
	}
}

func TestTheWayAFileIsSavedDoesNotChangeItsResult(t *testing.T) {
	replace := func(old, with string) func(string) string {
		return func(text string) string { return strings.ReplaceAll(text, old, with) }
	}
	ways := map[string]func(string) string{
		"CRLF": replace("\n", "\r\n"), "CR": replace("\n", "\r"), "four spaces": replace("  ", "    "),
		"trailing spaces": replace("\n", " \n"), "comments": replace("\n", " # a: b\n"), "blank lines": replace("\n", "\n\n"),
		"single quotes": replace(`"`, "'"), "no quotes": replace(`"`, ""), "no final newline": strings.TrimSpace,
		"BOM":     func(text string) string { return "\uFEFF" + text },
		"markers": func(text string) string { return "---\n" + text + "...\n---\n" },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
		"JSON": func(text string) string {
			encoded, _ := yaml.YAMLToJSON([]byte(text))
			return strings.ReplaceAll(string(encoded), "/", `\/`)
		},
	}
	for _, clean := range []string{helmRelease, gateway, values, application + "      values: |\n        annotations:\n          KEY: \"sure\"\n"} {
		want, _ := checkFolder(t, "provider: hetzner", "a.yaml", clean)
		for name, save := range ways {
			got, _ := checkFolder(t, "provider: hetzner", "a.yaml", save(shorthand.Replace(clean)))
			if len(got.Embedded) != 1 || len(got.Findings()) != 1 || got.Findings()[0].Finding != want.Findings()[0].Finding ||
				got.Embedded[0].Path != want.Embedded[0].Path {
				t.Errorf("%s, %s: got %+v, %v", want.Embedded[0].Kind, name, got.Embedded, got.Problems)
			}
		}
	}
}

func TestManifestsAreWrittenWholeOrNotAtAll(t *testing.T) {
	var out bytes.Buffer
	patch := servicePatch + "    KEY: 'true'\nspec: {type: LoadBalancer}\n"
	files := []string{"a.yaml", helmRelease, "b.yaml", patch, "c.json", "{\n// a\n\"b\": 1}", "kustomization.yaml", "patches: [{path: b.yaml}]\n"}
	report, read := checkFolder(t, "provider: hetzner", files...)
	want := shorthand.Replace("---\n" + helmRelease + "---\n" + patch + "---\n" + files[7])
	if err := report.WriteManifests(&out, read); err != nil || out.String() != want {
		t.Errorf("got %v:\n%s", err, &out)
	}
	out.Reset()
	report, read = checkFolder(t, "provider: hetzner", append(files, "z.yaml", "kind: Deployment\n spec: a")...)
	if err := report.WriteManifests(&out, read); err == nil || !strings.Contains(err.Error(), "z.yaml") || out.Len() > 0 {
		t.Errorf("got %v:\n%s", err, &out)
	}
}

// BenchmarkEmbedded has a finding in each release, which is the costly case. Its figure must not grow with their number.
func BenchmarkEmbedded(b *testing.B) {
	cfg, err := config.Parse([]byte("provider: hetzner"))
	if err != nil {
		b.Fatal(err)
	}
	for _, count := range []int{400, 4000} {
		text := []byte(strings.Repeat("---\n"+shorthand.Replace(helmRelease), count))
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if got := len(Run(cfg, []*manifest.File{ReadOptions(cfg, nil).Parse("f", text)}, Options{}).Findings()); got != count {
					b.Fatalf("found %d", got)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/release")
		})
	}
}
