package charts

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// series are metrics and their values, one for each minute, in promtool's notation.
type series map[string]string

func alertRules(t *testing.T) []byte {
	rules, err := json.Marshal(render(t, everyPart)["PrometheusRule/lbshim"].Object["spec"])
	must(t, err)
	return rules
}

// firesOnly has promtool say whether these alerts, and no others, fire after three hours.
func firesOnly(t *testing.T, rules []byte, input series, alerts ...string) error {
	promtool, err := apiserver.PromtoolProgram()
	apiserver.Must(t, err)
	text := "rule_files: [rules.yaml]\ntests:\n- interval: 1m\n  input_series:\n"
	for name, values := range input {
		text += fmt.Sprintf("  - {series: %q, values: %q}\n", name, values)
	}
	text += "  promql_expr_test:\n  - eval_time: 180m\n    expr: group by (alertname) (ALERTS{alertstate='firing'})\n    exp_samples:\n"
	for _, alert := range alerts {
		text += fmt.Sprintf("    - {labels: '{alertname=%q}', value: 1}\n", alert)
	}
	cmd := exec.CommandContext(t.Context(), promtool, "test", "rules", "test.yaml")
	cmd.Dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "rules.yaml"), rules, 0o600))
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "test.yaml"), []byte(text), 0o600))
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func TestEachAlertFiresAloneAndLinksToItsFix(t *testing.T) {
	const (
		expiry, violations = "lbshim_certificate_expiry_timestamp_seconds", `lbshim_policy_violations{rule="tenants"}`
		exception          = `lbshim_policy_exception_end_timestamp_seconds{services="a/b",rules="tenants"}`
		one, zero, lost    = "1x180", "0x180", "1x170 0x10"
	)
	rules := alertRules(t)
	tested := map[string]bool{}
	for _, tc := range []struct{ name, metric, values, alert string }{
		{"all is well", "lbshim_leader", one, ""},
		{"no leader", "lbshim_leader", lost, "LbshimNoLeader"},
		{"not ready", "lbshim_ready", lost, "LbshimNotReady"},
		{"a start", "lbshim_ready", "1x177 0x3", ""},
		{"unreachable", "lbshim_webhook_reachable", lost, "LbshimWebhookUnreachable"},
		{"one missed probe", "lbshim_webhook_reachable", "1x179 0", ""},
		{"ipMode dropped", "lbshim_ipmode_supported", zero, "LbshimIPModeDropped"},
		{"wrong ipMode", `lbshim_services{state="wrong"}`, one, "LbshimWrongIPMode"},
		{"contested", "lbshim_ipmode_contested_total", "0x175 1x5", "LbshimIPModeContested"},
		{"a full pool", `lbshim_pool_addresses{pool="a",state="used"}`, one, "LbshimPoolNearlyFull"},
		{"no webhook", expiry, "9999999x100", "LbshimWebhookDown"},
		{"an old certificate", expiry, "86400x180", "LbshimCertificateExpiring"},
		{"errors", `lbshim_admission_reviews_total{webhook="mutate",result="error"}`, "0+1x180", "LbshimWebhookErrors"},
		{"old violations", violations, "5x180", ""},
		{"fewer violations", violations, "5x160 3x20", ""},
		{"more violations", violations, "5x160 6x20", "LbshimNewPolicyViolations"},
		{"violations that come back", violations, "5x140 0x20 3x20", "LbshimNewPolicyViolations"},
		{"a new rule that is broken", violations, "_x160 5x20", "LbshimNewPolicyViolations"},
		{"a new rule that is kept", violations, "_x160 0x20", ""},
		{"an exception about to end", exception, "86400x180", "LbshimExceptionEnding"},
		{"one that has ended", exception, one, ""},
		{"one that has weeks left", exception, "9999999x180", ""},
	} {
		input := series{"lbshim_leader": one, expiry: "9999999x180"}
		input[tc.metric], tested[tc.alert] = tc.values, true
		if err := firesOnly(t, rules, input, strings.Fields(tc.alert)...); err != nil {
			t.Errorf("%s: %v", tc.name, err)
		}
	}

	var file struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	must(t, json.Unmarshal(rules, &file))
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if link := rule.Annotations["runbook_url"]; !tested[rule.Alert] || !inManual(link) {
				t.Errorf("%s has no case here, or its link %q leads nowhere", rule.Alert, link)
			}
		}
	}
}

func inManual(link string) bool {
	_, place, _ := strings.Cut(link, "/docs/")
	page, anchor, _ := strings.Cut(place, "#")
	text, err := os.ReadFile("../docs/" + page)
	return err == nil && (anchor == "" || regexp.MustCompile(`(?im)^#+ `+strings.ReplaceAll(anchor, "-", "[ -]")+`$`).Match(text))
}

var exportedSample = regexp.MustCompile(`(?m)^(lbshim_\w+)(?:\{(.*)\})? (\S+)$`)

// scrape takes what the containers export now to have stood for three hours.
func scrape(t *testing.T, replica *apiserver.Replica) series {
	found := series{}
	for _, container := range replica.Containers() {
		text, err := container.Get(t.Context(), "/metrics")
		must(t, err)
		for _, sample := range exportedSample.FindAllStringSubmatch(text, -1) {
			found[fmt.Sprintf("%s{instance=%q,%s}", sample[1], container.MetricsAddress, sample[2])] = sample[3] + "x180"
		}
	}
	return found
}

func TestAnAlertFiresWhileTheWebhooksPortIsCutOff(t *testing.T) {
	rules, server := alertRules(t), shared.Server(t)
	release := installChart(t, server, "replicaCount: 1")
	server.Route(apiserver.ReleaseNamespace, apiserver.ReleaseName, func() []string { return nil })
	replica, err := release.AddReplica(t.Context())
	must(t, err)
	apiserver.Eventually(t, func() error { return firesOnly(t, rules, scrape(t, replica), "LbshimWebhookUnreachable") })

	server.Route(apiserver.ReleaseNamespace, apiserver.ReleaseName, func() []string { return []string{replica.Webhook.Address} })
	apiserver.Eventually(t, func() error {
		metrics, err := replica.Patcher.Get(t.Context(), "/metrics")
		if err == nil && !strings.Contains(metrics, "\nlbshim_webhook_reachable 1\n") {
			err = errors.New("the webhook does not count as reached")
		}
		return err
	})
	must(t, firesOnly(t, rules, scrape(t, replica)))
}
