package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	goyaml "go.yaml.in/yaml/v3"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/textfile"
)

// maxBytes is all that a ConfigMap holds.
const maxBytes = 1 << 20

// Default is the config of an empty file.
func Default() *Config {
	cfg, err := Parse(nil)
	if err != nil {
		panic(fmt.Sprintf("the default config is invalid: %v", err))
	}
	return cfg
}

// Load reads a config file. An empty path gives the default config.
func Load(path string) (*Config, error) { return load(path, Parse) }

func load(path string, parse func([]byte) (*Config, error)) (*Config, error) {
	if path == "" {
		return Default(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read config: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read config: %w", err)
	}
	cfg, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("config %s: %w", path, err)
	}
	return cfg, nil
}

// Parse reads a config from YAML or JSON. The error names every bad field and its cause.
func Parse(data []byte) (*Config, error) {
	if len(data) > maxBytes {
		return nil, errors.New("larger than the limit of 1 MiB")
	}
	cfg := &Config{}
	if err := decode(data, cfg); err != nil {
		return nil, err
	}
	cfg.fillDefaults()
	if err := cfg.compile(); err != nil {
		return nil, err
	}
	return cfg, nil
}

// WithProvider returns a copy in which the named provider serves Services that have no class.
func (c *Config) WithProvider(name provider.Name) (*Config, error) {
	changed := *c
	changed.Provider = name
	if err := changed.compileProviders().ToAggregate(); err != nil {
		return nil, err
	}
	return &changed, nil
}

func decode(data []byte, cfg *Config) error {
	text, err := onlyDocument(data)
	if err != nil {
		return err
	}
	// Not the strict form: it takes a key that overrides a merged anchor for a duplicate.
	asJSON, err := yaml.YAMLToJSON(text)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(asJSON, cfg)
	if err != nil {
		return explainType(err, asJSON)
	}
	if len(unknown) > 0 {
		causes := make([]string, len(unknown))
		for i, cause := range unknown {
			if field, ok := errors.AsType[strictjson.FieldError](cause); ok && field.FieldPath() == "config" {
				return fmt.Errorf("%w: this looks like the chart's values; pass only what is under config: in a file of its own", cause)
			}
			causes[i] = cause.Error()
		}
		return errors.New(strings.Join(causes, "; "))
	}
	return nil
}

// onlyDocument drops empty documents, and refuses what would be lost in silence: a second document or a repeated key.
func onlyDocument(data []byte) ([]byte, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	var found *goyaml.Node
	for decoder := goyaml.NewDecoder(bytes.NewReader(text)); ; {
		document := &goyaml.Node{}
		switch err := decoder.Decode(document); {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			return fromLine(text, found.Line), refuseRepeatedKeys(found)
		case err != nil:
			return nil, err
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null":
		case found != nil:
			return nil, fmt.Errorf("line %d: a second YAML document: the config is one document", document.Line)
		default:
			found = document
		}
	}
}

// fromLine blanks the lines before a document, so that later errors keep their line numbers.
func fromLine(text []byte, line int) []byte {
	lines := bytes.SplitAfterN(text, []byte("\n"), max(line, 1))
	return append(bytes.Repeat([]byte("\n"), len(lines)-1), lines[len(lines)-1]...)
}

func refuseRepeatedKeys(node *goyaml.Node) error {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == goyaml.MappingNode && i%2 == 0 {
			if seen[child.Value] {
				return fmt.Errorf("line %d: key %q is given twice", child.Line, child.Value)
			}
			seen[child.Value] = true
		}
		if err := refuseRepeatedKeys(child); err != nil {
			return err
		}
	}
	return nil
}

// explainType rewords a decoding error in the file's terms rather than Go's.
func explainType(err error, asJSON []byte) error {
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return err
	}
	return fmt.Errorf("%s %s", pathOf(mismatch, asJSON), finding.Mismatch(mismatch))
}

// pathOf adds the list indexes and map keys, which the decoder's own path leaves out.
func pathOf(mismatch *json.UnmarshalTypeError, asJSON []byte) string {
	decoder := jsontext.NewDecoder(bytes.NewReader(asJSON))
	for decoder.InputOffset() < mismatch.Offset {
		if _, err := decoder.ReadToken(); err != nil {
			return mismatch.Field
		}
	}
	path, fields := "", strings.Split(mismatch.Field, ".")
	for step := range decoder.StackPointer().Tokens() {
		if slices.Contains(fields, step) {
			path += "." + step
		} else {
			path += "[" + finding.Plain(step) + "]"
		}
	}
	return cmp.Or(strings.TrimPrefix(path, "."), "the config")
}

func (c *Config) fillDefaults() {
	c.APIVersion = cmp.Or(c.APIVersion, api.ConfigVersion)
	c.Kind = cmp.Or(c.Kind, kind)
	c.Provider = cmp.Or(c.Provider, provider.Auto)
	c.IPMode.Action = cmp.Or(c.IPMode.Action, ActionPatch)
	if c.IPMode.When == nil {
		c.IPMode.When = []Trigger{TriggerProxyProtocol, TriggerTLSTermination}
	}
	c.Policy.Mode = cmp.Or(c.Policy.Mode, ModeWarn)
	if c.Policy.CCMUsers == nil {
		c.Policy.CCMUsers = Globs{"system:serviceaccount:kube-system:*", "system:cloud-controller-manager"}
	}
	for i := range c.Policy.Rules {
		rule := &c.Policy.Rules[i]
		rule.Name = cmp.Or(rule.Name, fmt.Sprintf("rules[%d]", i))
	}
}
