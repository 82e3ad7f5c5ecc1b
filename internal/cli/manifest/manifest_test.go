package manifest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	kubeyaml "sigs.k8s.io/yaml"
)

const web = `apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    example.com/note: "café / ok"
spec:
  type: LoadBalancer
  ports:
    - port: 80
    - port: 443
      name: https
`

const webJSON = `{
	"apiVersion": "v1", "kind": "Service",
	"metadata": {"name": "web", "annotations": {
		"example.com/note": "caf\u00e9 \/ ok"}},
	"spec": {"type": "LoadBalancer", "ports": [
		{"port": 80},
		{"port": 443, "name": "https"}]}
}`

const configMap = "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: |\n    ---\n    kind: Service\n"

func asItem(document string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(document), "\n", "\n  ") + "\n"
}

func withAnnotations(lines string) string {
	return strings.Replace(web, `example.com/note: "café / ok"`, lines, 1)
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

// sameService holds web as people and tools write it, with the line of its annotation.
var sameService = []struct {
	name, text string
	line       int
}{
	{"plain", web, 6},
	{"no final newline", strings.TrimSpace(web), 6},
	{"CRLF and BOM", "\uFEFF" + strings.ReplaceAll(web, "\n", "\r\n"), 6},
	{"UTF-16 from PowerShell", utf16(strings.ReplaceAll(web, "\n", "\r\n")), 6},
	{"empty documents", "---\n# nothing\n--- # more\n\n---\n" + web + "---\nnull\n---", 11},
	{"directive and end marker", "%YAML 1.2\n---\n" + web + "...\n", 8},
	{"helm template", "Pulled: example/chart:1\n---\n# Source: a.yaml\n" + configMap + "---\n# Source: b.yaml\n" + web, 17},
	{"List", "apiVersion: v1\nitems:\n" + asItem(configMap) + asItem(web) + "kind: List\n", 14},
	{"ServiceList", "apiVersion: v1\nkind: ServiceList\nitems:\n" + asItem(strings.SplitN(web, "\n", 3)[2]), 7},
	{"a list of any kind", "apiVersion: v1\nkind: list\nitems:\n" + asItem(web), 9},
	{"beside a values file", "items: [a, b]\n---\n" + web, 8},
	{"after an empty List", "kind: List\nitems:\n---\n" + web, 9},
	{"beside a Knative Service", "apiVersion: serving.knative.dev/v1\nkind: Service\n---\n" + web, 9},
	{"JSON", webJSON, 4},
	{"concatenated JSON", `{"kind":"Pod"}{"kind":"Pod"}` + "\n" + webJSON, 5},
	{"JSON array", "[\n" + webJSON + "]", 5},
	{"JSON in a YAML stream", configMap + "---\n" + webJSON, 11},
	{"flow style", `{apiVersion: v1, kind: Service, metadata: {name: web, annotations: {example.com/note: café / ok}},
  spec: {type: LoadBalancer, ports: [{port: 80}, {port: 443, name: https}]}}`, 1},
	{"anchors", "kind: List\nx: &notes\n  example.com/note: café / ok\nitems:\n" + asItem(withAnnotations("<<: *notes")), 3},
}

func TestEveryFormGivesTheSameService(t *testing.T) {
	var want corev1.Service
	if err := kubeyaml.Unmarshal([]byte(web), &want); err != nil {
		t.Fatal(err)
	}
	for _, tc := range sameService {
		t.Run(tc.name, func(t *testing.T) {
			file := Parse("f", []byte(tc.text))
			got := file.Services()
			if len(file.Problems) > 0 || len(got) != 1 {
				t.Fatalf("got %d Services and problems %v", len(got), file.Problems)
			}
			if !reflect.DeepEqual(got[0].Object.ObjectMeta, want.ObjectMeta) || !reflect.DeepEqual(got[0].Object.Spec, want.Spec) {
				t.Errorf("got %v", got[0].Object)
			}
			if line := got[0].Line("example.com/note"); line != tc.line {
				t.Errorf("the annotation is on line %d, want %d", line, tc.line)
			}
		})
	}
}

func TestLineFallsBackToTheNearestParent(t *testing.T) {
	service := Parse("f", []byte("---\n"+web)).Services()[0]
	for field, want := range map[string]int{
		"spec.ports[1].name": 13, "spec.ports[0].name": 11, "spec.loadBalancerIP": 8, "example.com/absent": 2, "": 2,
	} {
		if got := service.Line(field); got != want {
			t.Errorf("%q is on line %d, want %d", field, got, want)
		}
	}
}

func TestValuesAreThoseThatKubectlSends(t *testing.T) {
	for _, text := range []string{
		"a: [yes, No, ON, off, y, n, yEs, 'yes', \"on\", true, ~, null, '']",
		"a: [80, 010, 0x1F, 0o17, 0b11, 1_000, +5, -0, 1.0, 1e3, .5, 1.2.3, 08, 1:30, 80x]",
		"a: [2024-01-02, 2024-01-02T03:04:05Z, !!str 80, !!str yes, !!binary aGk=]",
		"a: 1\nb: 2\na: 3",
		"x: &x {a: 1, b: 1}\nz: &z {b: 2, c: 2}\nbefore: {<<: [*x, *z], a: 3}\nafter: {a: 3, <<: *x}",
		"a: |\n  one\n  two\nb: >-\n  one\n  two\n80: c",
	} {
		root, err := source{text: []byte(text), line: 1}.tree(newExpander())
		if err != nil {
			t.Fatal(err)
		}
		var got, want any
		if err := json.Unmarshal(appendJSON(nil, root), &got); err != nil {
			t.Fatal(err)
		}
		if err := kubeyaml.Unmarshal([]byte(text), &want); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %v\nwant %v (%v)", text, got, want, err)
		}
	}
}

func TestUnquotedValuesAreReportedAndReadAsWritten(t *testing.T) {
	for _, value := range []string{"true", "yes", "on", "80", "1.10", `["a"]`, `{"a":1}`} {
		file := Parse("f", []byte(withAnnotations("a: "+value)))
		if len(file.Problems) != 1 || file.Problems[0].Line != 6 || !strings.HasSuffix(file.Problems[0].Message, fmt.Sprintf("quote it, as %q", value)) {
			t.Errorf("%s: got %v", value, file.Problems)
		}
		if got := file.Services()[0].Object.Annotations["a"]; got != value {
			t.Errorf("%s was read as %q", value, got)
		}
	}
}

func TestANamelessServiceIsReportedAndStillRead(t *testing.T) {
	file := Parse("f", []byte(strings.Replace(web, "name: web", "name:", 1)))
	if fmt.Sprint(file.Problems) != "[f:4: the Service has no metadata.name]" || len(file.Services()) != 1 {
		t.Errorf("got %v", file.Problems)
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

var faults = []struct {
	name, text string
	line       int
	message    string
}{
	{"bad indentation", strings.Replace(web, "  ports:", " ports:", 1), 9, "invalid YAML"},
	{"a tab", strings.Replace(web, "  ports:", "\tports:", 1), 9, "spaces, not tabs"},
	{"a no-break space", strings.Replace(web, ": v1", ":\u00a0v1", 1), 2, "no-break spaces"},
	{"a misspelt kind", strings.Replace(web, "Service", "Servce", 1), 1, `kind "Service"`},
	{"an open quote", withAnnotations(`a: "b`), 6, "invalid YAML"},
	{"an open bracket", "a: 1\nb: [1,\n  2\nc: 3\n", 2, "invalid YAML"},
	{"a control character", withAnnotations("a: \x1b[0m"), 6, "control characters"},
	{"an unquoted star", withAnnotations("a: *all"), 6, "quote it"},
	{"a template", withAnnotations("a: {{ .Values.a }}"), 6, "helm template"},
	{"a bad merge", withAnnotations("<<: 1"), 6, `"<<" takes a mapping`},
	{"text after a value", "{a: 1}\nb: 2\n", 2, "invalid YAML"},
	{"a missing comma in JSON", strings.Replace(webJSON, `80},`, `80}`, 1), 7, "invalid JSON"},
	{"truncated JSON", webJSON[:len(webJSON)-2], 7, "ends too early"},
	{"prose", "hello\n", 1, "expected a Kubernetes object"},
	{"kind in lower case", strings.Replace(web, "Service", "service", 1), 1, `kind "Service"`},
	{"no kind", strings.Replace(web, "kind: Service\n", "", 1), 1, `kind "Service"`},
	{"no apiVersion", strings.Replace(web, "apiVersion: v1\n", "", 1), 1, `apiVersion "v1"`},
	{"items that are no list", "kind: List\nitems: {a: b}\n", 1, "must be a list"},
	{"a misspelt type", strings.Replace(web, "LoadBalancer", "Loadbalancer", 1), 8, "is not one of"},
	{"a quoted port", strings.Replace(web, "443", `"443"`, 1), 11, "spec.ports.port must be a whole number in range, not text: write it without quotes"},
	{"a huge port", strings.Replace(web, "443", "99999999999", 1), 11, "not 99999999999"},
	{"a number for a name", strings.Replace(web, "https", "443", 1), 12, "quote it"},
	{"annotations as a list", withAnnotations("- a"), 6, "metadata.annotations must be a mapping, not a list"},
	{"deep YAML", "a: " + strings.Repeat("[", 600) + strings.Repeat("]", 600), 1, "limit of 500 levels"},
	{"deep JSON", strings.Repeat(`{"a":`, 600) + "1" + strings.Repeat("}", 600), 1, "limit of 500 levels"},
	{"endless nesting", strings.Repeat("[", 20_000), 1, "limit of 500 levels"},
	{"an alias of itself", "a: &a [*a]", 1, "limit of 500 levels"},
}

func TestAFaultIsNamedWithItsLineAndTheNextDocumentIsRead(t *testing.T) {
	for _, tc := range faults {
		t.Run(tc.name, func(t *testing.T) {
			file := Parse("f", []byte("# one\n---\n"+tc.text+"\n---\n"+web))
			if len(file.Problems) != 1 || file.Problems[0].Line != tc.line+2 || !strings.Contains(file.Problems[0].Message, tc.message) {
				t.Errorf("got %v, want %q on line %d", file.Problems, tc.message, tc.line+2)
			}
			if len(file.Services()) != 1 {
				t.Errorf("got %d Services, want the one after the fault", len(file.Services()))
			}
		})
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	for message, text := range map[string]string{
		"aliases expand to more":    aliasBomb() + "---\n" + aliasBomb(),
		"limit of 5000000 values":   "a: [" + strings.Repeat("1,", maxEntries) + "]",
		"limit of 3 MiB":            withAnnotations("a: " + strings.Repeat("x", maxServiceBytes)),
		"larger than limit 262144":  withAnnotations("a: " + strings.Repeat("x", 300_000)),
		"f:2: byte 0xe9 is not UTF": "a: b\nc: caf\xe9\n",
	} {
		if file := Parse("f", []byte(text)); len(file.Problems) != 1 || !strings.Contains(file.Problems[0].Error(), message) {
			t.Errorf("got %.300v, want %q", file.Problems, message)
		}
	}
}

func TestUnknownFieldsAndNamespacesAreNoted(t *testing.T) {
	file := Parse("f", []byte(web+"  annotations: {}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {tier: gold}}}"))
	if got := file.Services()[0].UnknownFields; !slices.Equal(got, []string{"spec.annotations"}) {
		t.Errorf("unknown fields: %v", got)
	}
	if file.Namespaces["a"]["tier"] != "gold" || file.OtherObjects != 1 {
		t.Errorf("namespaces %v, other objects %d", file.Namespaces, file.OtherObjects)
	}
}

// FuzzParse holds that nothing panics, that messages are one line, and that what Write prints reads back the same.
func FuzzParse(f *testing.F) {
	for _, tc := range sameService {
		f.Add([]byte(tc.text))
	}
	for _, tc := range faults {
		f.Add([]byte(tc.text))
	}
	f.Add([]byte(`patches:
- patch: |
    - {op: add, path: /metadata/annotations/load-balancer.hetzner.cloud~1name, value: "${A}"}
  parameters: [{name: a.loadBalancerIP, value: {spec: b}}, {name: a.loadBalancerIP.c, value: d}]
`))
	f.Fuzz(func(t *testing.T, data []byte) {
		file := hetzner.Parse("f", data)
		hetzner.parseFound("kustomization.yaml", data)
		for _, problem := range file.Problems {
			if !isPrintable(problem.Message) {
				t.Errorf("unsafe message %q", problem.Message)
			}
		}
		if len(file.Problems) > 0 {
			return
		}
		written := write(t, file, "{}")
		before, after := file.Services(), Parse("f", []byte(written)).Services()
		if !slices.EqualFunc(before, after, func(a, b *Service) bool { return reflect.DeepEqual(a.Object, b.Object) }) {
			t.Errorf("the Services changed in:\n%s", written)
		}
	})
}
