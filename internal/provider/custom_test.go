package provider_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	clbProxy    = "service.beta.kubernetes.io/alibaba-cloud-loadbalancer-proxy-protocol"
	clbProtocol = "service.beta.kubernetes.io/alibaba-cloud-loadbalancer-protocol-port"
)

func parseCustom(t *testing.T, text string) (*config.Config, *provider.Provider) {
	t.Helper()
	cfg, err := config.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	p, _ := cfg.Providers().Get(cfg.CustomProviders[0].Name)
	return cfg, p
}

// documentedCLB loads the example from the docs, so that it is the one under test.
func documentedCLB(t *testing.T) (*config.Config, *provider.Provider) {
	t.Helper()
	page, err := os.ReadFile("../../docs/reference/custom-providers.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	return parseCustom(t, example)
}

func TestDocumentedCustomProviderGetsTheFix(t *testing.T) {
	cfg, p := documentedCLB(t)
	for _, tc := range []struct {
		keys    provider.Keys
		want    ipmode.Reason
		finding string
	}{
		{provider.Keys{clbProxy: "on"}, "ProxyProtocol", ""},
		{provider.Keys{clbProxy: "off"}, ipmode.ReasonNoTrigger, ""},
		{provider.Keys{clbProxy: "true"}, ipmode.ReasonNoTrigger, `silently takes "true" for off`},
		{provider.Keys{clbProtocol: "http:80,https:443"}, "TLSTermination", ""},
		{provider.Keys{clbProtocol: "https:4430"}, ipmode.ReasonNoTrigger, ""},
		{provider.Keys{clbProtocol: "http:443"}, ipmode.ReasonNoTrigger, "plain HTTP on port 443"},
	} {
		svc := provider.Fixture{Ports: "80 443", Keys: tc.keys}.Service(p)
		if got := ipmode.Decide(cfg, svc, cfg.Providers().Select(svc, ""), ipmode.Sync{}); got.Reason != tc.want {
			t.Errorf("%v: got %+v, want %s", tc.keys, got, tc.want)
		}
		if got := p.Check(svc); len(got) > 1 || (len(got) == 0) != (tc.finding == "") || len(got) == 1 && !strings.Contains(got[0].Message, tc.finding) {
			t.Errorf("%v: got %v, want %q", tc.keys, got, tc.finding)
		}
	}
}

func TestCustomProxyProtocolThatIsKeptWhenRemoved(t *testing.T) {
	_, p := documentedCLB(t)
	svc := provider.Fixture{}.Service(p)
	if p.Read(svc).ClearsProxy {
		t.Error("with no key, a live load balancer may still send the header")
	}
	edit, err := p.WriteProxyProtocol(svc, provider.ProxyV2)
	if edit.Apply(svc); err != nil || svc.Annotations[clbProxy] != "on" {
		t.Fatalf("got %v, %v; want the declared value", svc.Annotations, err)
	}
	p.Undo(svc, edit.Set).Apply(svc)
	if svc.Annotations[clbProxy] != "off" || !p.Read(svc).ClearsProxy {
		t.Errorf("got %v, want an explicit off", svc.Annotations)
	}
	if _, err := p.WriteProxyProtocol(svc, provider.ProxyV1); err == nil {
		t.Error("a version that is not declared was promised")
	}
}

func TestCustomProviderWithSeveralSpellings(t *testing.T) {
	_, p := parseCustom(t, `
providerDefaults: {acme.test/ports: "8000"}
customProviders:
- name: acme
  proxies: true
  proxyProtocol:
  - {annotation: acme.test/mode, values: [proxy], version: v1, offValue: tcp, ignoreCase: true}
  - {annotation: acme.test/mode, values: [proxyv2], version: v2}
  - {annotation: acme.test/ports, listItem: "{port}"}
  http: [{annotation: acme.test/mode, values: [http]}]
  tlsTermination: [{annotation: acme.test/certificate}]`)
	for _, version := range []provider.ProxyVersion{provider.ProxyV1, provider.ProxyV2, provider.ProxyNone} {
		svc := provider.Fixture{Keys: provider.Keys{"acme.test/mode": "PROXY"}}.Service(p)
		edit, err := p.WriteProxyProtocol(svc, version)
		if edit.Apply(svc); err != nil || p.Read(svc).Ports[0].Proxy != version || len(p.Check(svc)) > 0 {
			t.Errorf("%s: got %v, %v, %v", version, svc.Annotations, p.Check(svc), err)
		}
	}
	svc := provider.Fixture{Keys: provider.Keys{"acme.test/mode": "http", "acme.test/certificate": "c-1"}}.Service(p)
	if port := p.Read(svc).Ports[0]; !port.HTTP || !port.TLS || port.Proxy != provider.ProxyOn || len(p.Check(svc)) > 0 {
		t.Errorf("got %+v, %v; want HTTP, TLS, the default's PROXY and no finding", port, p.Check(svc))
	}
}

func TestCustomProviderWinsDetectionAndClasses(t *testing.T) {
	cfg, p := parseCustom(t, `customProviders: [{name: mine, proxies: false, providerIDPrefixes: ["aws://"], classes: [ako.vmware.com/avi-lb]}]`)
	if got, _ := cfg.Providers().Detect("aws:///zone/i-1"); got != "mine" {
		t.Errorf("detected %q", got)
	}
	svc := provider.Fixture{Keys: provider.Keys{api.AnnotationIPMode: "Proxy"}}.Service(p)
	svc.Spec.LoadBalancerClass = new("ako.vmware.com/avi-lb")
	sel := cfg.Providers().Select(svc, "")
	if got := ipmode.Decide(cfg, svc, sel, ipmode.Sync{}); sel.Provider != p || got.Reason != ipmode.ReasonPassThrough {
		t.Errorf("got %+v, want a pass-through load balancer to refuse Proxy", got)
	}
	if edit, err := p.WriteClientIP(svc, true); err != nil || edit.Set[provider.FieldTrafficPolicy] != string(corev1.ServiceExternalTrafficPolicyLocal) {
		t.Errorf("got %+v, %v; want the policy Local", edit, err)
	}
}

func TestBadCustomDeclarationsNameTheField(t *testing.T) {
	const valid = "name: a, proxies: true, "
	for declaration, want := range map[string][]string{
		"name: a":                                                                 {"proxies"},
		"name: linode, proxies: true":                                             {"name", "built-in"},
		"name: A b, proxies: true":                                                {"name"},
		valid + `providerIDPrefixes: [""]`:                                        {"providerIDPrefixes[0]"},
		valid + `classes: ["a b"]`:                                                {"classes[0]"},
		valid + `http: [{values: [x]}]`:                                           {"http[0].annotation"},
		valid + `http: [{annotation: lbshim.io/l4-mode}]`:                         {"http[0].annotation"},
		valid + `hostnameOnly: [{annotation: a, values: [""]}]`:                   {"hostnameOnly[0].values[0]"},
		valid + `tlsTermination: [{annotation: a, listItem: "{prot}"}]`:           {"tlsTermination[0].listItem", "{port}"},
		valid + `tlsTermination: [{annotation: a, listItem: x, values: [x]}]`:     {"tlsTermination[0].listItem", "not both"},
		valid + `proxyProtocol: [{annotation: a, version: v3}]`:                   {"proxyProtocol[0].version"},
		valid + `proxyProtocol: [{annotation: a, values: [x], offValue: x}]`:      {"proxyProtocol[0].offValue"},
		valid + `proxyProtocol: [{annotation: a, values: [x], keptIfGone: true}]`: {"keptIfGone"},
	} {
		_, err := config.Parse([]byte("customProviders: [{" + declaration + "}]"))
		if err == nil || slices.ContainsFunc(want, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
			t.Errorf("%s: got %v, want an error with %q", declaration, err, want)
		}
	}
}
