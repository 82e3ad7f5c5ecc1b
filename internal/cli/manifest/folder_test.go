package manifest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var hetzner = Options{IsSetting: func(key string) bool { return strings.HasPrefix(key, "load-balancer.hetzner.cloud/") }}

// outcome is what became of a file, in a word or two.
func outcome(file *File) string {
	switch {
	case len(file.Problems) > 0:
		return "problem"
	case file.Incomplete:
		return string(file.Skipped) + ", incomplete"
	}
	return cmp.Or(string(file.Skipped), fmt.Sprint(len(file.Services()), " read"))
}

func TestAFileInAFolderIsSkippedOnlyIfItCannotBeALoadBalancer(t *testing.T) {
	for _, tc := range []struct{ name, text, want string }{
		{"a Helm template of a Service", "{{- if .Values.on }}\n" + web + "{{- end }}\n", "template, incomplete"},
		{"one with a single action", withAnnotations("a: {{ .Values.a }}"), "template, incomplete"},
		{"Jinja", "{% if a %}\n" + web, "template, incomplete"},
		{"Terraform", "steps:\n%{ for a in b }\n- c\n%{ endfor }\n", "template, incomplete"},
		{"git-crypt", "\x00GITCRYPT\x00\x8f\x01", "encrypted, incomplete"},
		{"Ansible Vault", "$ANSIBLE_VAULT;1.1;AES256\n6162\n", "encrypted, incomplete"},
		{"JSON with comments", "{\n  // why\n  \"strict\": true\n}\n", "not-kubernetes"},
		{"prose", "to do\n", "not-kubernetes"},
		{"a list of words", "- a\n- b\n", "not-kubernetes"},
		{"Latin-1", "name: caf\xe9\n", "not-kubernetes"},
		{"a broken Deployment", "kind: Deployment\n spec: a\n", "not-kubernetes, incomplete"},
		{"another tool's kind", "kind: service\nowner: a\n", "0 read"},
		{"values with a spec", "spec: {type: LoadBalancer}\n", "0 read"},
		{"a broken Service", strings.Replace(web, "  ports:", " ports:", 1), "problem"},
		{"one with braces in a value", withAnnotations("a: '{{ b }}'\n # {{ c }}\n d: e"), "problem"},
		{"in a flow mapping", withAnnotations(`a: b`) + `x: {a: "{{ .b }}", c: ['{{ d }}']} # {{ e }}` + "\n f: [", "problem"},
		{"in a list", web + "x:\n- \"{{ .b }}\"\n f: [", "problem"},
		{"a template with quotes in quotes", withAnnotations(`a: "{{ .a }}-{{ join "," .b }}"`), "template, incomplete"},
		{"one with a raw string in quotes", withAnnotations("a: \"{{ regexFind `\\d` .b }}\""), "template, incomplete"},
		{"one that is cut short", "apiVersion: v1\nkind: Service\nmetadata: {name: a", "problem"},
		{"one in Latin-1", strings.Replace(web, "é", "\xe9", 1), "problem"},
		{"one in JSON", webJSON[:60], "problem"},
		{"a misspelt kind", strings.Replace(web, "Service", "Servce", 1), "problem"},
		{"broken values with a setting", "a:\n  load-balancer.hetzner.cloud/name: b\n c: d\n", "problem"},
		{"a Service after too many aliases", aliasBomb() + "---\n" + web, "problem"},
	} {
		if got := outcome(hetzner.parseFound("f", []byte(tc.text))); got != tc.want {
			t.Errorf("%s: %s, want %s", tc.name, got, tc.want)
		}
		if got := outcome(hetzner.Parse("f", []byte(tc.text))); got != "problem" {
			t.Errorf("%s, named: %s", tc.name, got)
		}
	}
}

func TestAServiceBesideASkippedDocumentIsRead(t *testing.T) {
	if file := hetzner.parseFound("f", []byte("a: {{ b }}\n---\n"+web)); len(file.Services()) != 1 || file.Skipped != SkipTemplate {
		t.Errorf("got %+v", file)
	}
}

func TestLinksAreFollowedOnceAndExclusionsAreCounted(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"charts/repo/z/a.yaml": web, "charts/repo/charts/b.yaml": web, "charts/repo/z/c.json": "{", "charts/repo/d.yaml": "prose",
		"charts/repo/e.yaml": "prose", "common/f.yaml": web, "charts/repo/z/tests/g.yaml": web, "charts/repo/z/h.yaml": web,
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"again": "z", "a.yaml": "z/a.yaml", "loop": ".", "up": "..", "out": "../../common", "out2": "../../common", "gone.yaml": "none",
	} {
		if err := os.Symlink(target, "charts/repo/"+link); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	options := Options{Exclude: []string{"repo", "*.json", "**/tests/**", "./charts/repo/z/h.yaml", "charts/b.*"}}
	for _, file := range Read([]string{"charts/repo", "charts/repo/e.yaml"}, nil, options) {
		got = append(got, strings.TrimPrefix(file.Name, "charts/repo/")+": "+outcome(file))
	}
	want := `charts/b.yaml: excluded
d.yaml: not-kubernetes
e.yaml: problem
z/a.yaml: 1 read
z/c.json: excluded
z/h.yaml: excluded
z/tests/g.yaml: excluded
gone.yaml: broken-link, incomplete
out/f.yaml: 1 read
up: link-to-parent`
	if strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestTheLimitsHoldInsideAString(t *testing.T) {
	const setting = "load-balancer.hetzner.cloud/name: a\n"
	inString := func(text string) string { return "a: |\n  " + strings.ReplaceAll(text, "\n", "\n  ") }
	nested := func(levels int, text string) string {
		return strings.Repeat("[", levels) + text + strings.Repeat("]", levels)
	}
	for message, text := range map[string]string{
		"aliases expand to more":     inString(setting + aliasBomb()),
		"limit of 5000000 values":    "a: \"" + setting[:len(setting)-1] + `\nb: [` + strings.Repeat(`1\x2c`, maxEntries) + `]"`,
		"limit of 500 levels":        nested(300, fmt.Sprintf("%q", setting+"b: "+nested(300, "c"))),
		"deeper than the limit of 4": inString(inString(inString(inString(inString(setting))))),
	} {
		if file := hetzner.Parse("f", []byte("top:\n  "+strings.ReplaceAll(text, "\n", "\n  "))); len(file.Problems) != 1 ||
			!strings.Contains(file.Problems[0].Message, message) {
			t.Errorf("got %.300v, want %q", file.Problems, message)
		}
	}
}

func TestVariablesAreWrittenBackAsTheyWere(t *testing.T) {
	text := strings.Replace(web, "port: 80", "port: ${PORT}", 1) + "  loadBalancerSourceRanges: [${OFFICE}] # ${WHO}\n"
	written := write(t, Parse("f", []byte(text)), `{"metadata": {"annotations": {"a": "b"}}}`)
	for _, want := range []string{"port: ${PORT}", "${OFFICE}", "# ${WHO}", "a: b"} {
		if !strings.Contains(written, want) {
			t.Errorf("no %s in:\n%s", want, written)
		}
	}
}
