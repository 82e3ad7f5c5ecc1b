package config

import (
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestProviderVersionsReachAProviderUnderClassesAndWin(t *testing.T) {
	for text, want := range map[string]string{
		"{provider: hetzner, providerVersion: v0.14.8, classes: {a: metallb}}":                "metallb.io/address-pool",
		"{provider: hetzner, providerVersions: {metallb: v0.14.8}, classes: {a: metallb}}":    "metallb.universe.tf/address-pool",
		"{provider: metallb, providerVersion: v0.15.0, providerVersions: {metallb: v0.14.8}}": "metallb.universe.tf/address-pool",
	} {
		cfg, err := Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		p, _ := cfg.Providers().Get(provider.MetalLB)
		if edit, err := p.WritePool(fixture.New(), "a"); err != nil || edit.Set[want] != "a" {
			t.Errorf("%s: wrote %v, %v", text, edit, err)
		}
	}
	for text, want := range map[string]string{
		"providerVersions: {metalb: v0.14.8}": "providerVersions[metalb]: Unsupported value",
		"providerVersions: {metallb: latest}": "not a version",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
