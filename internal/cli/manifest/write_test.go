package manifest

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

// write prints a file with one patch applied to every Service.
func write(t *testing.T, file *File, patch string) string {
	t.Helper()
	patches := map[*Service][]byte{}
	for _, service := range file.Services() {
		patches[service] = []byte(patch)
	}
	var out strings.Builder
	for _, document := range file.Documents {
		if err := document.Write(&out, patches); err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func TestWriteChangesOnlyWhatThePatchNames(t *testing.T) {
	const untouched = "kind:   Pod # as it was\n"
	input := untouched + "---\n# Source: web.yaml\n" + web + "  future: {x: yes} # newer than our types\n"
	got := write(t, Parse("f", []byte(input)),
		`{"metadata":{"annotations":{"example.com/note":null,"a":"true","b":"on","c":"80"}},"spec":{"type":"NodePort"}}`)
	want := "---\n" + untouched + `---
# Source: web.yaml
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    a: "true"
    b: "on"
    c: "80"
spec:
  type: NodePort
  ports:
    - port: 80
    - port: 443
      name: https
  future: {x: yes} # newer than our types
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestPatchingOneServiceLeavesThoseThatShareItsAnchor(t *testing.T) {
	file := Parse("f", []byte("kind: List\nitems:\n"+asItem("&web\n"+web)+"- *web\n"))
	var out strings.Builder
	patches := map[*Service][]byte{file.Services()[0]: []byte(`{"metadata":{"name":"other"}}`)}
	if err := file.Documents[0].Write(&out, patches); err != nil {
		t.Fatal(err)
	}
	got := Parse("f", []byte(out.String())).Services()
	if len(got) != 2 || got[0].Object.Name != "other" || got[1].Object.Name != "web" {
		t.Errorf("got\n%s", out.String())
	}
}

func TestAPatchedDocumentKeepsItsValues(t *testing.T) {
	for _, annotation := range []string{
		"a: >\n      one\n        two\n      three",
		"a: |\n\n      after an empty line",
		"a: |2\n        indented\n      not",
		`a: "\ttab\nline"`,
	} {
		file := Parse("f", []byte(withAnnotations(annotation)))
		written := write(t, file, "{}")
		again := Parse("f", []byte(written)).Services()
		if len(again) != 1 || !maps.Equal(again[0].Object.Annotations, file.Services()[0].Object.Annotations) {
			t.Errorf("%q was written as:\n%s", annotation, written)
		}
	}
	list, _ := json.Marshal(map[string]any{"kind": "List", "items": []any{
		json.RawMessage(strings.Replace(webJSON, `"caf`, `"\tone\ncaf`, 1)),
	}})
	if written := write(t, Parse("f", list), "{}"); len(Parse("f", []byte(written)).Services()) != 1 {
		t.Errorf("JSON was written as:\n%s", written)
	}
}
