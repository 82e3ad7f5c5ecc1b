package docs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestEveryConfigValuesFileAndManifestLoads(t *testing.T) {
	all := snippets(t)
	if len(all) == 0 {
		t.Fatal("found no YAML")
	}
	for _, s := range all {
		t.Run(s.place, func(t *testing.T) { apiserver.Must(t, load(t.Context(), s)) })
	}
}

func TestAWrongSnippetIsNoticed(t *testing.T) {
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\n"
	for _, tc := range []struct{ text, want string }{
		{"policy: {mode: warn}", "fragment"},
		{"kind: Config\nprovidr: vcd", "providr"},
		{"# values.yaml\nreplicaCont: 1", "replicaCont"},
		{"# values.yaml\nconfig: {pools: [{name: a, addresses: [192.0.2.1/24]}]}", "192.0.2.0/24"},
		{service + "spec: {ports: [{port: 80}]}\n---\n" + service + "spec: {tpye: LoadBalancer}", "tpye"},
		{service, "no ports"},
		{"apiVersion: v1\nkind: Servce", "Servce"},
		{"apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec: {values: {replicaCont: 1}}", "replicaCont"},
	} {
		err := load(t.Context(), snippet{text: tc.text})
		if errors.Is(err, apiserver.ErrMissingProgram) {
			apiserver.Must(t, err)
		}
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%q: got %v, want %q", tc.text, err, tc.want)
		}
	}
}

func load(ctx context.Context, s snippet) error {
	if strings.HasPrefix(s.text, "# values.yaml") || strings.HasSuffix(s.place, "values.yaml") {
		return loadValues(ctx, s.text)
	}
	return eachDocument(s.text, func(object gjson.Result) error { return loadObject(ctx, object) })
}

func eachDocument(stream string, visit func(gjson.Result) error) error {
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(stream))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if object := gjson.ParseBytes(document); err == nil && object.Type != gjson.Null {
			err = visit(object)
		}
		if err != nil {
			return err
		}
	}
}

var strict = serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict).UniversalDeserializer()

// valuesIn says where other tools' objects hold the chart's values.
var valuesIn = map[string]string{"HelmRelease": "spec.values", "Application": "spec.source.helm.valuesObject"}

func loadObject(ctx context.Context, object gjson.Result) error {
	kind := object.Get("kind").Str
	switch {
	case kind == "":
		return errors.New("a fragment: show a whole Config or manifest, or start chart values with the line # values.yaml")
	case kind == "Config":
		_, err := config.Parse([]byte(object.Raw))
		return err
	case valuesIn[kind] != "":
		return loadValues(ctx, object.Get(valuesIn[kind]).Raw)
	}
	_, found, err := strict.Decode([]byte(object.Raw), nil, nil)
	if runtime.IsNotRegisteredError(err) && !scheme.Scheme.IsGroupRegistered(found.Group) {
		// Another project's custom resource, whose schema is not here.
		return nil
	}
	if err != nil || kind != "Service" {
		return err
	}
	if problems := manifest.Parse("snippet", []byte(object.Raw)).Problems; len(problems) > 0 {
		return problems[0]
	}
	if object.Get("spec.ports.#").Int() == 0 {
		return errors.New("the Service has no ports, so the API server would refuse it")
	}
	return nil
}

// loadValues renders the chart, and loads the config that the pods would be given.
func loadValues(ctx context.Context, values string) error {
	helm, err := apiserver.HelmProgram("")
	if err != nil {
		return err
	}
	root, err := apiserver.Root()
	if err != nil {
		return err
	}
	rendered, err := apiserver.Run(exec.CommandContext(ctx, helm, "template", "lbshim", filepath.Join(root, "charts", "lbshim"),
		"--namespace=lbshim", "--kube-version="+apiserver.Kubernetes134, "--values=-"), values)
	if err != nil {
		return err
	}
	loaded := errors.New("the chart rendered no config")
	err = eachDocument(rendered.Stdout, func(object gjson.Result) error {
		if text := object.Get(`data.config\.yaml`); text.Exists() {
			_, loaded = config.Parse([]byte(text.Str))
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the rendered chart: %w", err)
	}
	return loaded
}
