package charts

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var (
	// A metric, and perhaps one label that it is selected by.
	metricUse = regexp.MustCompile(`(lbshim_[a-z_]+)(?:\{(\w+=\\"\w+\\"))?`)
	exported  = regexp.MustCompile(`(?m)^# TYPE (lbshim_\w+)`)
)

const monitoredValues = `
replicaCount: 1
config:
  provider: vcd
  pools: [{name: private, addresses: [192.0.2.0/28]}]
  policy:
    rules: [{name: tenants, allow: {ipPool: [private]}}]
    exceptions: [{services: [team-a/legacy], rules: [tenants], until: "2027-03-01", reason: moving}]
`

func TestAlertsDashboardAndDocsNameExportedMetrics(t *testing.T) {
	objects := render(t, everyPart)
	rules, err := objects["PrometheusRule/lbshim"].MarshalJSON()
	must(t, err)
	dashboard := typed[corev1.ConfigMap](t, objects, "ConfigMap/lbshim-dashboard").Data["lbshim.json"]
	if !json.Valid([]byte(dashboard)) {
		t.Error("the dashboard is not JSON")
	}
	manual, err := os.ReadFile("../docs/reference/monitoring.md")
	must(t, err)
	var uses [][]string
	for _, text := range []string{string(rules), dashboard, string(manual)} {
		found := metricUse.FindAllStringSubmatch(text, -1)
		if len(found) == 0 {
			t.Fatalf("no metric is named in:\n%s", text)
		}
		uses = append(uses, found...)
	}

	release := installChart(t, shared.Server(t), monitoredValues)
	must(t, release.Start(t.Context()))
	apiserver.Eventually(t, func() (failures error) {
		var metrics string
		for _, container := range release.Replicas()[0].Containers() {
			text, err := container.Get(t.Context(), "/metrics")
			must(t, err)
			metrics += text
		}
		for _, use := range uses {
			metric, label := use[1], strings.ReplaceAll(use[2], `\`, "")
			if !regexp.MustCompile(`(?m)^` + metric + `(_count)?\b.*` + label).MatchString(metrics) {
				failures = errors.Join(failures, fmt.Errorf("%s{%s} is not exported", metric, label))
			}
		}
		for _, family := range exported.FindAllStringSubmatch(metrics, -1) {
			if !strings.Contains(string(manual), family[1]) {
				failures = errors.Join(failures, fmt.Errorf("%s is not documented", family[1]))
			}
		}
		return failures
	})
}

func TestServiceMonitorScrapesBothContainers(t *testing.T) {
	objects := render(t, everyPart)
	monitor, err := objects["ServiceMonitor/lbshim"].MarshalJSON()
	must(t, err)
	ports := typed[corev1.Service](t, objects, "Service/lbshim").Spec.Ports
	for _, container := range pod(t, objects).Spec.Containers {
		target := container.ReadinessProbe.HTTPGet.Port
		at := slices.IndexFunc(ports, func(port corev1.ServicePort) bool { return port.TargetPort == target })
		if at < 0 || !strings.Contains(string(monitor), `"port":"`+ports[at].Name+`"`) {
			t.Errorf("the %s container's port %s is not scraped", container.Name, target.String())
		}
	}
}
