package charts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// The schema must take whatever config.Parse takes, so null is allowed everywhere. It judges names and types, and values
// only where the webhook registration is rendered from them, since that changes before any pod has started.
var schemaOverrides = map[reflect.Type]string{
	reflect.TypeFor[config.ProxySetting](): `{"type": ["string", "boolean", "null"]}`,
	reflect.TypeFor[config.Mode]():         enum(config.ModeAudit, config.ModeWarn, config.ModeEnforce),
	reflect.TypeFor[config.FindingModes](): `{"type": ["object", "null"], "additionalProperties": ` +
		`{"enum": ["ignore", "audit", "warn", "enforce"]}}`,
	reflect.TypeFor[config.Action](): enum(config.ActionPatch, config.ActionObserve, config.ActionDisabled),

	reflect.TypeFor[metav1.LabelSelectorOperator](): `{"enum": ["In", "NotIn", "Exists", "DoesNotExist"]}`,
}

var schemaRequired = map[reflect.Type]string{reflect.TypeFor[metav1.LabelSelectorRequirement](): `["key", "operator"]`}

func enum[T ~string](values ...T) string {
	var quoted string
	for _, value := range values {
		quoted += fmt.Sprintf("%q, ", value)
	}
	return `{"enum": [` + quoted + `"", null]}`
}

// schemaWriter holds one definition for each struct, in the order in which they are met.
type schemaWriter struct {
	t           *testing.T
	defined     map[reflect.Type]bool
	definitions []string
}

func (w *schemaWriter) schemaOf(goType reflect.Type) string {
	if schema, ok := schemaOverrides[goType]; ok {
		return schema
	}
	if _, custom := reflect.PointerTo(goType).MethodByName("UnmarshalJSON"); custom {
		w.t.Fatalf("%s decodes itself, so add it to schemaOverrides", goType)
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return w.schemaOf(goType.Elem())
	case reflect.String:
		return `{"type": ["string", "null"]}`
	case reflect.Bool:
		return `{"type": ["boolean", "null"]}`
	case reflect.Int, reflect.Int32, reflect.Int64:
		return `{"type": ["integer", "null"]}`
	case reflect.Slice:
		return `{"type": ["array", "null"], "items": ` + w.schemaOf(goType.Elem()) + `}`
	case reflect.Map:
		return `{"type": ["object", "null"], "additionalProperties": ` + w.schemaOf(goType.Elem()) + `}`
	case reflect.Struct:
		w.define(goType)
		return fmt.Sprintf(`{"$ref": "#/definitions/%s"}`, goType)
	}
	w.t.Fatalf("there is no schema for %s", goType)
	return ""
}

func (w *schemaWriter) define(goType reflect.Type) {
	if w.defined[goType] {
		return
	}
	w.defined[goType] = true
	at := len(w.definitions)
	w.definitions = append(w.definitions, "")
	var properties []string
	for _, field := range reflect.VisibleFields(goType) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			properties = append(properties, fmt.Sprintf("        %q: %s", name, w.schemaOf(field.Type)))
		}
	}
	var required string
	if names, ok := schemaRequired[goType]; ok {
		required = "\n      \"required\": " + names + ","
	}
	w.definitions[at] = fmt.Sprintf(`    "%s": {
      "type": ["object", "null"],
      "additionalProperties": false,%s
      "properties": {
%s
      }
    }`, goType, required, strings.Join(properties, ",\n"))
}

func TestTheSchemaOfTheConfigIsCurrent(t *testing.T) {
	const path, marker = "lbshim/values.schema.json", `    "generated": {`
	schema, err := os.ReadFile(path)
	must(t, err)
	byHand, _, found := strings.Cut(string(schema), marker)
	if !found {
		t.Fatalf("%s lacks %s", path, marker)
	}
	w := &schemaWriter{t: t, defined: map[reflect.Type]bool{}}
	w.define(reflect.TypeFor[config.Config]())
	notice := marker + `"$comment": "What follows comes from the Go types. To regenerate: ` + regenerateCommand + "\"},\n"
	expectCurrent(t, path, byHand+notice+strings.Join(w.definitions, ",\n")+"\n  }\n}\n")
}

// lint runs `helm lint` on values that hold only this config.
func lint(t *testing.T, helmVersion, configText string) error {
	t.Helper()
	helm, err := apiserver.HelmProgram(helmVersion)
	must(t, err)
	values := "config:\n  " + strings.ReplaceAll(configText, "\n", "\n  ")
	cmd := exec.CommandContext(t.Context(), helm, "lint", chart, "--values=-", "--kube-version="+apiserver.Kubernetes134)
	out, err := apiserver.Run(cmd, values)
	if err != nil {
		return fmt.Errorf("%w: %s", err, out.Stdout)
	}
	return nil
}

func TestHelmLintFindsAMisspeltConfigField(t *testing.T) {
	for text, want := range map[string]string{
		"providr: vcd":                                           "providr",
		"ipMode: {action: observ}":                               "/config/ipMode/action",
		"policy: {exempt: {user: [a]}}":                          "user",
		"policy: {rules: [{defaults: {ipPol: a}}]}":              "ipPol",
		"policy: {rules: [{allow: {l4Mode: ['true']}}]}":         "/config/policy/rules/0/allow/l4Mode/0",
		"pools: [{name: a, adresses: [192.0.2.1]}]":              "adresses",
		"customProviders: [{proxyProtocol: [{anotation: a/b}]}]": "anotation",
	} {
		for _, version := range []string{apiserver.Helm3, apiserver.Helm4} {
			if err := lint(t, version, text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("helm %s on %s: got %v, want an error with %q", version, text, err, want)
			}
		}
	}
}

// releasedConfigs have every field that the first release knew, then the unusual forms that it took.
var releasedConfigs = []string{`
apiVersion: lbshim.io/v1
kind: Config
provider: hetzner
providerVersion: v1.20.0
providerDefaults: {load-balancer.hetzner.cloud/uses-proxyprotocol: "true"}
classes: {example.com/edge: acme}
customProviders:
  - name: acme
    providerIDPrefixes: ["acme://"]
    classes: [example.com/acme]
    proxies: true
    proxyProtocol: [{annotation: example.com/proxy, values: ["on"], ignoreCase: true, version: v2, offValue: "off", keptWhenRemoved: true}]
    tlsTermination: [{annotation: example.com/tls, listItem: "{port}"}]
    http: [{annotation: example.com/http}]
    hostnameOnly: [{annotation: example.com/hostname}]
ipMode: {action: observe, when: [HTTP]}
policy:
  mode: audit
  exempt: {namespaces: [infra-*], users: [root], groups: [admins]}
  ccmUsers: [ccm]
  rules:
    - name: tenants
      namespaces: [team-*]
      namespaceSelector: {matchLabels: {tier: tenant}, matchExpressions: [{key: zone, operator: In, values: [a]}]}
      mode: enforce
      defaults: {l4Mode: true, ipPool: private, proxyProtocol: false, preserveClientIP: false}
      allow: {proxyProtocol: [none, true, "false", v2], ipPool: [private], l4Mode: [true], preserveClientIP: [false], ipMode: []}
      forbidAnnotations: ["*/name"]
    - {}
pools:
  - {name: private, addresses: [192.0.2.0/28], exclude: [192.0.2.1]}
  - {name: internal, annotations: {example.com/internal: "true"}}`,
	"{provider: null, providerVersion: null, providerDefaults: null, classes: null, customProviders: null, ipMode: null, policy: null, pools: null}",
	"{apiVersion: '', kind: '', provider: '', ipMode: {action: '', when: null}, policy: {mode: '', exempt: null, ccmUsers: null, rules: null}}",
	"{ipMode: {action: null, when: []}, policy: {mode: null, ccmUsers: [], exempt: {users: null}}}",
	"policy: {rules: [{name: null, mode: '', namespaces: null, namespaceSelector: null, defaults: null, allow: null}]}",
	"policy: {rules: [{namespaceSelector: {}, defaults: {proxyProtocol: null, l4Mode: null, ipPool: ''}, allow: {l4Mode: [null]}}]}",
	"policy: {rules: [{defaults: {proxyProtocol: v2, ipPool: unknown}, allow: {proxyProtocol: [none]}}]}",
	"pools: [{name: any, annotations: {}, addresses: null}, {name: blank, annotations: {example.com/a: null}}]",
}

func TestHelmLintPassesEveryConfigThatLoads(t *testing.T) {
	texts := releasedConfigs
	examples, err := filepath.Glob("../examples/configs/*.yaml")
	must(t, err)
	for _, path := range examples {
		text, err := os.ReadFile(path)
		must(t, err)
		texts = append(texts, string(text))
	}
	for _, text := range texts {
		_, err := config.Parse([]byte(text))
		must(t, err)
		for _, version := range []string{apiserver.Helm3, apiserver.Helm4} {
			if err := lint(t, version, text); err != nil {
				t.Errorf("helm %s refuses %s: %v", version, text, err)
			}
		}
	}
}
