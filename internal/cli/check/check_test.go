package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
)

func service(namespace, name, annotations string) string {
	return fmt.Sprintf(`---
apiVersion: v1
kind: Service
metadata:
  namespace: %s
  name: %s
  annotations: {%s}
spec:
  type: LoadBalancer
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: 8080}
    - {name: https, port: 443, targetPort: 8443}
`, namespace, name, annotations)
}

func run(t testing.TB, configText string, options Options, texts ...string) *Report {
	t.Helper()
	cfg, err := config.Parse([]byte(configText))
	if err != nil {
		t.Fatal(err)
	}
	var files []*manifest.File
	for i, text := range texts {
		files = append(files, manifest.Parse(fmt.Sprint("file", i), []byte(text)))
	}
	report := Run(cfg, files, options)
	if len(report.Problems) > 0 {
		t.Fatal(report.Problems)
	}
	return report
}

func hasError(svc Service) bool {
	return slices.ContainsFunc(svc.Findings, func(f Finding) bool { return f.Severity == finding.Error })
}

func skipped(report *Report) string {
	var rules []string
	for _, skip := range report.Skipped {
		rules = append(rules, skip.Rule)
	}
	return strings.Join(rules, " ")
}

func TestServicesConflictAcrossFilesButNotWithTheirOwnCopy(t *testing.T) {
	report := run(t, "provider: vcd", Options{}, service("a", "web", "")+service("a", "api", ""), service("b", "web", "")+service("a", "api", ""))
	for _, svc := range report.Services {
		if hasError(svc) != (svc.Name == "web") {
			t.Errorf("%s/%s: %v", svc.Namespace, svc.Name, svc.Findings)
		}
	}
	if got := skipped(report); got != "cluster-conflicts live-changes" {
		t.Errorf("skipped %q", got)
	}
}

func TestEveryServiceOfALargeConflictIsFound(t *testing.T) {
	var text string
	for i := range 50 {
		text += service(fmt.Sprint("team-", i), "web", "")
	}
	services := run(t, "provider: vcd", Options{}, text).Services
	if len(services) != 50 || slices.ContainsFunc(services, func(svc Service) bool { return !hasError(svc) }) {
		t.Errorf("got %v", services)
	}
}

func TestNamespaceLabelsComeFromTheFlagOrTheFiles(t *testing.T) {
	const policy = `{provider: hetzner, policy: {rules: [{namespaceSelector: {matchLabels: {tier: gold}}, defaults: {proxyProtocol: "true"}}]}}`
	const gold = "{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {tier: gold}}}"
	for _, tc := range []struct {
		name, file      string
		labels          map[string]string
		ipMode, skipped string
	}{
		{"unknown labels are said to be", "", nil, "VIP", "cluster-conflicts live-changes namespace-labels"},
		{"no labels", "", map[string]string{}, "VIP", "cluster-conflicts live-changes"},
		{"the flag", "", map[string]string{"tier": "gold"}, "Proxy", "cluster-conflicts live-changes"},
		{"a Namespace in another file", gold, nil, "Proxy", "cluster-conflicts live-changes"},
		{"the flag wins", gold, map[string]string{"tier": "tin"}, "VIP", "cluster-conflicts live-changes"},
	} {
		report := run(t, policy, Options{Namespace: "a", NamespaceLabels: tc.labels}, service("", "web", ""), tc.file)
		if got := string(report.Services[0].IPMode); got != tc.ipMode || skipped(report) != tc.skipped {
			t.Errorf("%s: ipMode %s, skipped %q", tc.name, got, skipped(report))
		}
	}
}

func TestAPoolAddressIsLeftToTheCluster(t *testing.T) {
	report := run(t, "{provider: metallb, policy: {exempt: {users: [admin]}}, pools: [{name: p, addresses: [192.0.2.0/28]}]}",
		Options{}, service("a", "web", "lbshim.io/ip-pool: p"))
	if got := skipped(report); hasError(report.Services[0]) || !strings.Contains(got, "pool-addresses") || !strings.Contains(got, "exempt-users") {
		t.Errorf("findings %v, skipped %q", report.Services[0].Findings, got)
	}
}

func TestOnlyLoadBalancersAreJudged(t *testing.T) {
	text := strings.Replace(service("a", "web", "lbshim.io/proxy-protocol: nonsense"), "LoadBalancer", "ClusterIP", 1)
	if report := run(t, "provider: hetzner", Options{}, text); len(report.Services) != 0 || report.OtherObjects != 1 || len(report.Skipped) != 0 {
		t.Errorf("got %+v", report)
	}
}

// BenchmarkCheck goes from text to report. Its figures per Service must not grow with their number.
func BenchmarkCheck(b *testing.B) {
	for _, tc := range []struct {
		name, config string
		document     func(i int) string
		asList       bool
	}{
		{name: "stream", config: "provider: hetzner", document: distinct},
		{name: "list", config: "provider: hetzner", document: distinct, asList: true},
		{name: "peers", config: "provider: vcd", document: func(i int) string { return service("a", fmt.Sprint("web-", i), "") }},
		{name: "conflicts", config: "provider: vcd", document: func(i int) string { return service(fmt.Sprint("team-", i), "web", "") }},
	} {
		for _, count := range []int{1000, 10_000} {
			var text strings.Builder
			if tc.asList {
				text.WriteString("kind: List\nitems:")
			}
			for i := range count {
				document := tc.document(i)
				if tc.asList {
					document = "\n" + strings.ReplaceAll(strings.TrimPrefix(document, "--"), "\n", "\n  ")
				}
				text.WriteString(document)
			}
			b.Run(fmt.Sprintf("%s/%d", tc.name, count), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if got := len(run(b, tc.config, Options{}, text.String()).Services); got != count {
						b.Fatalf("checked %d Services", got)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/Service")
			})
		}
	}
}

func distinct(i int) string {
	return service(fmt.Sprint("team-", i%100), fmt.Sprint("web-", i), "lbshim.io/proxy-protocol: 'true', load-balancer.hetzner.cloud/location: fsn1")
}
