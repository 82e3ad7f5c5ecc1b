package charts

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

// The registration is rendered before lbshim runs, so the chart needs its own copy of these lists.
func TestTheFactsTemplateIsCurrent(t *testing.T) {
	var intentKeys []string
	for _, each := range intent.All {
		intentKeys = append(intentKeys, intent.Key(each))
	}
	var when []string
	for _, trigger := range config.Default().IPMode.When {
		when = append(when, string(trigger))
	}
	text := "{{/* JSON lists, generated from the Go tables. To regenerate: " + regenerateCommand + " */}}\n"
	for _, fact := range []struct {
		name string
		list []string
	}{
		{"intentKeys", intentKeys},
		{"addressKeys", provider.AddressKeys()},
		{"gatewayLabels", []string{policy.GatewayNamespaceLabel}},
		{"ccmUsers", config.Default().Policy.CCMUsers},
		{"when", when},
	} {
		list, err := json.MarshalIndent(fact.list, "", "  ")
		must(t, err)
		text += fmt.Sprintf("\n{{- define \"lbshim.facts.%s\" -}}\n%s\n{{- end -}}\n", fact.name, list)
	}
	expectCurrent(t, "lbshim/templates/_facts.tpl", text)
}
