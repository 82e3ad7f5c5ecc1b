package intent

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

func TestParse(t *testing.T) {
	for _, tc := range []struct {
		intent  provider.Intent
		text    string
		want    Value
		problem string
	}{
		{provider.IntentProxyProtocol, "v2", "v2", ""},
		{provider.IntentProxyProtocol, "true", "true", ""},
		{provider.IntentProxyProtocol, "false", "none", ""},
		{provider.IntentProxyProtocol, "V2", "", `did you mean "v2"?`},
		{provider.IntentProxyProtocol, "", "", "use one of v1, v2, true, none, false"},
		{provider.IntentL4, "false", False, ""},
		{provider.IntentL4, "1", "", "use one of true, false"},
		{provider.IntentClientIP, "true\n", "", `"true\n" is not a value`},
		{provider.IntentIPPool, "private", "private", ""},
		{provider.IntentIPPool, "", "", "name a pool"},
		{provider.IntentIPPool, " private", "", "no spaces"},
	} {
		got, problem := Parse(tc.intent, tc.text)
		if got != tc.want || (problem == nil) != (tc.problem == "") || problem != nil && !strings.Contains(problem.Message, tc.problem) {
			t.Errorf("Parse(%s, %q) = %q, %v; want %q, %q", tc.intent, tc.text, got, problem, tc.want, tc.problem)
		}
	}
}

func TestCheckKeys(t *testing.T) {
	for key, want := range map[string]string{
		"lbshim.io/proxy-protocol":   "",
		"lbshim.io/applied":          "",
		"lbshim.io/probe":            "",
		"example.com/proxy-protocol": "",
		"k8s.io/ip-pool":             "",
		"lbshim.example.com/owner":   "",
		"lbshim.io/prxy-protocol":    "did you mean lbshim.io/proxy-protocol?",
		"lbshim.io/proxyProtocol":    "did you mean lbshim.io/proxy-protocol?",
		"lbshim.io/client-ip":        "did you mean lbshim.io/preserve-client-ip?",
		"lbshim.io/pool":             "did you mean lbshim.io/ip-pool?",
		"lbshim.io/ipmode":           "did you mean lbshim.io/ip-mode?",
		"lbshm.io/l4-mode":           "did you mean lbshim.io/l4-mode?",
		"lbshim.com/l4-mode":         "did you mean lbshim.io/l4-mode?",
		"LBShim.io/ip-pool":          "did you mean lbshim.io/ip-pool?",
		"lbshim.io/certificate":      "the keys are proxy-protocol, ",
	} {
		got := CheckKeys(map[string]string{key: "x"})
		if (len(got) == 0) != (want == "") || len(got) > 0 && !strings.Contains(got[0].Message, want) {
			t.Errorf("%s: got %v, want %q", key, got, want)
		}
	}
}

func TestCheckKeysFindsAMissingPrefix(t *testing.T) {
	got := CheckKeys(map[string]string{"preserve-client-ip": "true", "pool": "a", "mode": "a"})
	if len(got) != 1 || got[0].Field != "preserve-client-ip" {
		t.Errorf("got %v", got)
	}
}

func TestEveryDefaultOfTheConfigHasOneRow(t *testing.T) {
	for field := range reflect.TypeFor[config.Defaults]().Fields() {
		if field.Name == "Annotations" {
			continue
		}
		var defaults config.Defaults
		if err := json.Unmarshal(fmt.Appendf(nil, `{%q: true}`, field.Name), &defaults); err != nil {
			reflect.ValueOf(&defaults).Elem().FieldByIndex(field.Index).SetString("a")
		}
		given := slices.DeleteFunc(slices.Clone(All), func(intent provider.Intent) bool { return Default(intent, &defaults) == "" })
		if len(given) != 1 {
			t.Errorf("defaults.%s is a default for %v", field.Name, given)
		}
	}
}

func TestTheProvidersDescribeEveryRow(t *testing.T) {
	providers := config.Default().Providers().Describe()
	hetzner := providers[slices.IndexFunc(providers, func(d provider.Description) bool { return d.Name == provider.Hetzner })]
	var described []provider.Intent
	for _, support := range hetzner.Intents {
		described = append(described, support.Intent)
	}
	if !slices.Equal(slices.Sorted(slices.Values(described)), slices.Sorted(slices.Values(All))) {
		t.Errorf("providers describe %v, and the table has %v", described, All)
	}
}
