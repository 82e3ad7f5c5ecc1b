package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/provider"
)

func runProviders(args ...string) (string, error) {
	var out strings.Builder
	root := newRootCommand("lbshim")
	root.SetOut(&out)
	root.SetArgs(append([]string{"providers"}, args...))
	err := root.Execute()
	return out.String(), err
}

func TestProvidersText(t *testing.T) {
	var everyName []string
	for _, name := range provider.Names() {
		everyName = append(everyName, "\n"+string(name)+" ")
	}
	for _, tc := range []struct{ args, want []string }{
		{nil, append(everyName, "from v1.30.0", "adds nothing to the stream")},
		{[]string{"openstack"}, []string{"v1.36.0", "lbshim.io/ip-pool", "lb-provider: ovn", "loadbalancer.openstack.org/lb-method\n", "from v1.32.0"}},
		{[]string{"avi"}, []string{"Left alone:", "ako.vmware.com/avi-lb"}},
	} {
		out, err := runProviders(tc.args...)
		for _, want := range tc.want {
			if err != nil || !strings.Contains(out, want) {
				t.Errorf("%v: no %q in %q, error %v", tc.args, want, out, err)
			}
		}
	}
}

func TestProvidersJSONShowsACustomProvider(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte("customProviders: [{name: acme, proxies: true, http: [{annotation: acme.test/http}]}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := runProviders("--config", path, "-o", "json", "acme")
	var got struct{ Providers []provider.Description }
	if err != nil || json.Unmarshal([]byte(out), &got) != nil {
		t.Fatalf("got %q, %v", out, err)
	}
	if len(got.Providers) != 1 || len(got.Providers[0].Keys) != 1 || got.Providers[0].Keys[0].Name != "acme.test/http" {
		t.Errorf("got %+v", got)
	}
}

func TestProvidersRefusesBadArguments(t *testing.T) {
	for want, args := range map[string][]string{
		`"linod"; use one of`: {"linod"},
		"text, json":          {"-o", "yaml"},
		"missing.yaml":        {"--config", filepath.Join(t.TempDir(), "missing.yaml")},
	} {
		if out, err := runProviders(args...); err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%v: got %q, %v; want an error with %q", args, out, err, want)
		}
	}
}
