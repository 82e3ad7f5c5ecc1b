package config

import (
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/provider"
)

func TestAPreviewTakesAConfigOrTheChartsValues(t *testing.T) {
	for text, want := range map[string]provider.Name{
		"provider: hetzner":                                          provider.Hetzner,
		"replicaCount: 2\nconfig: {provider: hetzner}":               provider.Hetzner,
		"\uFEFF---\r\nconfig:\r\n  provider: hetzner\r\n---\r\n":     provider.Hetzner,
		"podLabels: &a {provider: hetzner}\nconfig: {<<: *a}":        provider.Hetzner,
		"image: {repository: registry.example.com/lbshim, tag: 1.2}": provider.Auto,
		"config:": provider.Auto,
	} {
		if cfg, err := parseConfigOrValues([]byte(text)); err != nil || cfg.Provider != want {
			t.Errorf("%q: got %+v, %v", text, cfg, err)
		}
	}
	for text, want := range map[string]string{
		"provder: hetzner":                           `unknown field "provder"`,
		"config: {provder: hetzner}":                 `under config: unknown field "provder"`,
		"config: {}\npolicy: {mode: enforce}":        `"policy" belongs under config`,
		"config: {provider: oci, provider: hetzner}": "given twice",
		"config: {providerVersion: 1.20}":            "quote it",
	} {
		if _, err := parseConfigOrValues([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := LoadPreview("../../charts/lbshim/values.yaml"); err != nil {
		t.Error(err)
	}
}
