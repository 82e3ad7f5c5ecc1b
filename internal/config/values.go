package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"sigs.k8s.io/yaml"
)

// chartValues tell a values file that sets no config from a config with a misspelt field.
var chartValues = []string{
	"image", "imagePullSecrets", "replicaCount", "logLevel", "webhook", "patcher", "holdPolicy", "certificates",
	"serviceMonitor", "prometheusRule", "nodeSelector", "tolerations", "priorityClassName",
}

// LoadPreview is Load for the commands that run beside a release: it also takes the chart's values.
func LoadPreview(path string) (*Config, error) { return load(path, parseConfigOrValues) }

func parseConfigOrValues(data []byte) (*Config, error) {
	values := topLevel(data)
	inner, isValues := values["config"]
	if !isValues && !slices.ContainsFunc(chartValues, func(name string) bool { return values[name] != nil }) {
		return Parse(data)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if isField(name) {
			return nil, fmt.Errorf("this looks like the chart's values, where %q belongs under config", name)
		}
	}
	cfg, err := Parse(inner)
	if err != nil {
		return nil, fmt.Errorf("under config: %w", err)
	}
	return cfg, nil
}

// topLevel is empty for a file that cannot be read, which Parse then explains.
func topLevel(data []byte) (values map[string]json.RawMessage) {
	text, err := onlyDocument(data)
	if err != nil || len(data) > maxBytes || yaml.Unmarshal(text, &values) != nil {
		return nil
	}
	return values
}

func isField(name string) bool {
	return slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[Config]()), func(field reflect.StructField) bool {
		return field.Tag.Get("json") == name
	})
}
