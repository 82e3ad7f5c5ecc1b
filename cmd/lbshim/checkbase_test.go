package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/cli/check"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// written is one YAML document with a Service.
func written(options ...fixture.Option) string {
	text, _ := yaml.Marshal(fixture.New(options...))
	return "---\n" + string(text)
}

func named(namespace, name string) fixture.Option {
	return func(svc *corev1.Service) {
		svc.Namespace, svc.Name, svc.Spec.Selector = namespace, name, map[string]string{"app": name}
	}
}

func pinned(ip string) fixture.Option {
	return func(svc *corev1.Service) { svc.Spec.LoadBalancerIP = ip }
}

// summarised gives the exit code, and each finding but the notes.
func summarised(t *testing.T, o outcome) string {
	t.Helper()
	report := decodeOutput[check.Report](t, o)
	parts := []string{fmt.Sprint(o.code)}
	for _, f := range report.Findings() {
		if age := map[bool]string{true: "old "}[f.Old]; f.Severity != finding.Note {
			parts = append(parts, fmt.Sprintf("%s%s %s", age, f.Severity, f.Code))
		}
	}
	return strings.Join(parts, ", ")
}

func TestCheckJudgesAnEditOfTheBase(t *testing.T) {
	const (
		do       = "service.beta.kubernetes.io/do-loadbalancer-"
		doID     = "kubernetes.digitalocean.com/load-balancer-id"
		scw      = "service.beta.kubernetes.io/scw-loadbalancer-"
		pool     = "scaleway, pools: [{name: a, addresses: [192.0.2.0/29]}, {name: b, addresses: [192.0.2.8/29]}]"
		noProxy  = "scaleway, policy: {mode: enforce, rules: [{allow: {proxyProtocol: [none]}}]}"
		defaults = "hetzner, policy: {rules: [{defaults: {proxyProtocol: 'true'}}]}"
	)
	with := fixture.Annotated
	live, private, wrong := fixture.At("VIP", "192.0.2.1"), with(scw+"private", "true"), with(hetznerProxyKey, "maybe")
	intent, web, shop := with("lbshim.io/proxy-protocol", "true"), named("default", "web"), named("default", "shop")
	regional, doProxy := with(do+"type", "REGIONAL"), with(do+"enable-proxy-protocol", "true")
	appliedAs := func(options ...fixture.Option) fixture.Option {
		text, _ := yaml.YAMLToJSON([]byte(written(options...)))
		return with(corev1.LastAppliedConfigAnnotation, string(text))
	}
	second := func(svc *corev1.Service) {
		svc.Spec.Ports = slices.Insert(svc.Spec.Ports, 0, corev1.ServicePort{Name: "b", Port: 81})
	}
	udp := func(svc *corev1.Service) { svc.Spec.Ports[0].Protocol = corev1.ProtocolUDP }
	dual := func(svc *corev1.Service) { svc.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack) }
	renamed := func(svc *corev1.Service) { svc.Name = "renamed" }
	owned := func(svc *corev1.Service) { svc.OwnerReferences = []metav1.OwnerReference{{Kind: "Gateway"}} }
	classy := func(svc *corev1.Service) { svc.Spec.LoadBalancerClass = new("example.com/other") }
	gateway := func(annotations string) string {
		return "---\napiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: edge}\n" +
			"spec: {infrastructure: {annotations: {" + annotations + "}}}\n"
	}
	wrongGateway, address := gateway(hetznerProxyKey+": maybe"), "metallb.io/loadBalancerIPs: "

	for _, tc := range []struct{ name, config, base, input, want string }{
		{"an intent is unchanged", "hetzner", written(intent), written(intent), "0"},
		{"so is a pool", pool, written(with("lbshim.io/ip-pool", "a")), written(with("lbshim.io/ip-pool", "a")), "0"},
		{"another pool moves it", pool, written(with("lbshim.io/ip-pool", "a")), written(with("lbshim.io/ip-pool", "b")), "0, warning disruptive-change"},
		{"and a default", defaults, written(), written(), "0"},
		{"an edit recreates it", "scaleway", written(), written(private), "1, error disruptive-change"},
		{"which can be accepted", "scaleway", written(), written(private, with("lbshim.io/allow-disruption", "1")), "0, warning disruptive-change"},
		{"another address", "metallb", written(pinned("192.0.2.1")), written(pinned("192.0.2.2")), "1, error disruptive-change"},
		{"the same one under a key", "metallb", written(pinned("192.0.2.1")), written(with("metallb.io/loadBalancerIPs", "192.0.2.1")), "0"},
		{"a first pin may be the present address", "metallb, policy: {mode: enforce}", written(), written(pinned("192.0.2.2")), "0, warning disruptive-change"},
		{"an export knows that it is not", "metallb", written(live), written(pinned("192.0.2.2")), "1, error disruptive-change"},
		{"a variable may have had that value", "metallb", written(pinned("${IP}")), written(pinned("192.0.2.2")), "0"},
		{"another class", "hetzner", written(), written(classy), "1, error disruptive-change"},

		{"an old fault", "hetzner, policy: {mode: enforce}", written(wrong), written(wrong), "0, old error invalid-value"},
		{"a changed one is new", "hetzner", written(wrong), written(with(hetznerProxyKey, "perhaps")), "1, error invalid-value"},
		{"so is a copy", "hetzner", written(wrong), written(wrong) + written(wrong, web), "1, old error invalid-value, error invalid-value"},
		{"a port that moves keeps its fault", "hetzner", written(udp), written(udp, second), "0, old warning unsupported-port"},
		{"a violation that shrinks", noProxy, written(second, with(scw+"proxy-protocol-v2", "*")), written(with(scw+"proxy-protocol-v2", "*")),
			"0, old error policy-proxy-protocol"},
		{"one that grows", noProxy, written(with(scw+"proxy-protocol-v2", "*")), written(second, with(scw+"proxy-protocol-v2", "*")),
			"1, error policy-proxy-protocol"},

		{"write-backs stay", "digitalocean", written(live, regional, doProxy, with(doID, "1")), written(doProxy), "0"},
		{"so do allocated fields", "metallb", written(fixture.At("VIP", "192.0.2.1", "2001:db8::1"), dual), written(), "0"},
		{"a vendor's key was the manifest's", "scaleway", written(live, private), written(), "1, error disruptive-change"},
		{"unless kubectl says otherwise", "scaleway", written(live, private, appliedAs()), written(), "0"},
		{"a rename needs the ID", "digitalocean", written(live, with(doID, "1"), with(do+"name", "a")), written(with(do+"name", "b")),
			"0, warning disruptive-change"},
		{"which kubectl apply keeps", "digitalocean", written(live, with(doID, "1"), with(do+"name", "a"), appliedAs(with(do+"name", "a"))),
			written(with(do+"name", "b")), "0"},
		{"the rest of the cluster holds addresses", "metallb", written(live, named("other", "web")), written(pinned("192.0.2.1")),
			"1, error address-in-use"},

		{"a Gateway's old fault", "hetzner, policy: {mode: enforce}", wrongGateway, wrongGateway, "0, old error invalid-value"},
		{"its copy", "hetzner", wrongGateway, wrongGateway + wrongGateway, "1, old error invalid-value, error invalid-value"},
		{"its address changes", "metallb", gateway(address + "192.0.2.1"), gateway(address + "192.0.2.2"), "1, error disruptive-change"},
		{"to a variable", "metallb", gateway(address + "192.0.2.1"), gateway(address + "'${IP}'"), "0"},
		{"a key that it did not show", "scaleway", gateway(scw + "zone: a"), gateway(scw + "private: 'true'"), "0, warning disruptive-change"},
		{"it is gone", "hetzner", gateway(hetznerProxyKey+": 'true'") + written(), written(), "0, warning load-balancer-removed"},

		{"removed", "hetzner", written(web) + written(shop), written(web), "1, error load-balancer-removed"},
		{"after saying so", "hetzner", written(web) + written(shop, with("lbshim.io/allow-disruption", "delete")), written(web), "0"},
		{"under a policy that does not care", "hetzner, policy: {findings: {load-balancer-removed: ignore}}", written(web) + written(shop), written(web), "0"},
		{"renamed", "hetzner", written(web), written(web, renamed), "1, error load-balancer-removed"},
		{"renamed in an export", "metallb", written(web, live), written(web, renamed, pinned("192.0.2.1")), "1, error load-balancer-removed"},
		{"not if that is a chart's", "hetzner", written(web, live, with("meta.helm.sh/release-name", "a")), written(web, renamed), "0"},
		{"another type", "hetzner", written(), written(fixture.ClusterIP), "0, warning type-change"},
		{"only in the export", "hetzner", written(web, live) + written(shop, live), written(web), "0, warning load-balancer-removed"},
		{"but someone else's", "hetzner", written(web, live) + written(live, named("other", "a")) + written(live, shop, owned) +
			written(live, with("meta.helm.sh/release-name", "ingress")), written(web), "0"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			inFolderWith(t, map[string]string{"old.yaml": tc.base, "conf": "config: {provider: " + tc.config + "}"})
			got := runCLI(t, tc.input, "check", "--config=conf", "--base=old.yaml", "-o=json", "-")
			if summary := summarised(t, got); summary != tc.want {
				t.Errorf("got %q, want %q:\n%s", summary, tc.want, got.stdout)
			}
		})
	}
}

func TestCheckKeepsOverlaysApart(t *testing.T) {
	type files = map[string]string
	one, two := written(pinned("192.0.2.1")), written(pinned("192.0.2.2"))
	for name, tc := range map[string]struct {
		input files
		want  string
	}{
		"unchanged":                  {files{"prod/lb.yaml": one, "test/lb.yaml": two}, "0"},
		"moved":                      {files{"a/prod/lb.yaml": one, "a/test/lb.yaml": two}, "0"},
		"files renamed":              {files{"prod/web.yaml": one, "test/web.yaml": two}, "0"},
		"one added":                  {files{"lb.yaml": written(), "prod/lb.yaml": one, "test/lb.yaml": two}, "0"},
		"one edited":                 {files{"prod/lb.yaml": two, "test/lb.yaml": two}, "1, error disruptive-change"},
		"one removed, another added": {files{"dev/lb.yaml": one, "test/lb.yaml": two}, "1, error load-balancer-removed"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolderWith(t, files{"old/prod/lb.yaml": one, "old/test/lb.yaml": two})
			for path, text := range tc.input {
				writeFiles(t, files{"new/" + path: text})
			}
			if got := summarised(t, runCLI(t, "", "check", "--provider=metallb", "--base=old", "-o=json", "new")); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestCheckExcludesTheBaseOnlyFromTheInput(t *testing.T) {
	inFolderWith(t, map[string]string{"lb.yaml": written(), "old/lb.yaml": written(), "old/vendor/a.yaml": written(named("a", "a"))})
	for _, base := range []string{"old", "old/lb.yaml"} {
		runCLI(t, "", "check", "--provider=hetzner", "--base", base, "--exclude=old", "--exclude=vendor", ".").
			expect(t, 0, "1 LoadBalancer Service (1 in the base)")
	}
}

func TestCheckRefusesABaseThatItCannotUse(t *testing.T) {
	inFolderWith(t, map[string]string{"lb.yaml": written(), "empty.yaml": "", "broken.yaml": "a: ["})
	for args, says := range map[string]string{
		"--base absent.yaml lb.yaml":             "--base: absent.yaml: no such file",
		"--base empty.yaml lb.yaml":              "empty.yaml holds no object",
		"--base broken.yaml lb.yaml":             "broken.yaml:1: invalid YAML",
		"--base - -":                             "both the base and the input",
		"--base-ref= lb.yaml":                    "need a value",
		"--base lb.yaml --base-ref HEAD lb.yaml": "not both",
		"--base-ref HEAD -":                      "no history",
		"--base-ref HEAD lb.yaml":                "not a git repository",
	} {
		runCLI(t, "", strings.Fields("check --provider hetzner "+args)...).expectOneLine(t, 2, says)
	}
}

func git(t *testing.T, args ...string) string {
	t.Helper()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	args = append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)
	out, err := apiserver.Run(exec.CommandContext(t.Context(), "git", args...), "")
	apiserver.Must(t, err)
	return out.Stdout
}

func TestCheckComparesWithARevision(t *testing.T) {
	const kept = "apps/a b/é.yaml"
	wrong := fixture.Annotated(hetznerProxyKey, "maybe")
	inFolderWith(t, map[string]string{
		kept: written(wrong), "apps/gone/lb.yaml": written(named("default", "gone")), "apps/mended.yaml": "kind: Service\ntype: LoadBalancer\na: [",
		"common/lb.yaml": written(named("default", "shared"), wrong), ".gitattributes": "* export-ignore",
	})
	apiserver.Must(t, os.Symlink("../common/lb.yaml", "apps/link.yaml"))
	git(t, "init")
	git(t, "add", ".")
	git(t, "commit", "-m", "first")
	git(t, "commit", "--allow-empty", "-m", "second")
	apiserver.Must(t, os.RemoveAll("apps/gone"))
	writeFiles(t, map[string]string{"apps/mended.yaml": "", "apps/new/lb.yaml": written(named("default", "new"))})
	before := git(t, "status", "--porcelain")

	t.Chdir("apps")
	compare := func(revision string, args ...string) outcome {
		return runCLI(t, "", append([]string{"check", "--provider=hetzner", "--base-ref", revision}, args...)...)
	}
	compare("HEAD~1", ".").expect(t, 1, "gone/lb.yaml:5: error [load-balancer-removed]", "(2 in the base): 1 error", "2 old findings")
	compare("HEAD", "--exclude=gone", ".").expect(t, 0, "a b/é.yaml:6: old error")
	compare("HEAD", "-o=github", "../"+kept, "new").expect(t, 0, "::notice file="+kept+",line=6,title=lbshim invalid-value (old error)::")
	compare("HEAD", "-o=sarif", ".").expect(t, 1, `"uri": "apps/gone/lb.yaml"`)
	compare("HEAD", "gone").expect(t, 1, "gone/lb.yaml:5: error")
	writeFiles(t, map[string]string{"gone/.gitkeep": "", "empty/.gitkeep": ""})
	compare("HEAD", "gone").expect(t, 1, "gone/lb.yaml:5: error")
	compare("HEAD", "empty").expect(t, 2, "the folder holds no file")
	apiserver.Must(t, errors.Join(os.RemoveAll("gone"), os.RemoveAll("empty")))
	compare("HEAD", "never").expect(t, 2, "never: no such file")
	compare("HEAD", ".", t.TempDir()).expectOneLine(t, 2, "is outside the repository")
	for _, revision := range []string{"absent", "--output=x", "$(touch x)", "HEAD\nHEAD", "HEAD:apps"} {
		compare(revision, ".").expectOneLine(t, 2, "has no commit")
	}
	if after := git(t, "status", "--porcelain"); after != before {
		t.Errorf("the work tree changed:\n%s", after)
	}

	clone := t.TempDir()
	git(t, "clone", "--depth=1", "--no-local", "..", clone)
	compare("HEAD~1", clone).expectOneLine(t, 2, "this clone is shallow")
}
