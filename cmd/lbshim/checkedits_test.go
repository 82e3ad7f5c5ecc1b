package main

import (
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	nginxRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: door, namespace: shop}
spec:
  values:
    controller:
      config: {use-proxy-protocol: "true"}
      service:
        type: LoadBalancer
        annotations: {` + hetznerProxyKey + `: "true"}
`
	argoApplication = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: door}
spec:
  destination: {namespace: shop}
  source: {helm: {valuesObject: {service: {annotations: {` + hetznerProxyKey + `: "true"}}}}}
`
	envoyGateway = `apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: door}
spec:
  addresses: [{value: 192.0.2.1}]
  infrastructure: {parametersRef: {name: e}, annotations: {` + hetznerProxyKey + `: "true"}}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata: {name: e}
spec: {provider: {kubernetes: {envoyService: {annotations: {load-balancer.hetzner.cloud/type: lb11}}}}}
`
	trafficPolicy = `---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata: {name: p}
spec: {targetRefs: [{kind: Gateway, name: door}], enableProxyProtocol: true}
`
)

func TestCheckSaysWhatAnEditDoes(t *testing.T) {
	const disrupts, rejects, removed = "0, warning disruptive-change", "0, warning backend-rejects-proxy", "warning load-balancer-removed"
	const spec, address = "spec:\n", "{value: 192.0.2.1}"
	anywhere, inProd := written(named("", "web")), written(named("prod", "web"))
	nginxConfig := "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: prod}, data: {use-proxy-protocol: 'true'}}\n"
	sending := written(named("prod", "web"), fixture.Annotated(hetznerProxyKey, "true"))
	twoReleases := nginxRelease + "---\n" + strings.Replace(nginxRelease, "shop", "mail", 1)
	for _, tc := range []struct{ name, base, from, to, want, says string }{
		{"a namespace is written out", anywhere, anywhere, inProd, "0", ""},
		{"or left to kustomize", inProd, inProd, anywhere, "0", ""},
		{"another namespace", inProd, "prod", "test", "1, error load-balancer-removed", ""},
		{"one of two goes", inProd + anywhere, anywhere, "", "1, error load-balancer-removed", ""},

		{"a Gateway's address", envoyGateway, "192.0.2.1", "192.0.2.2", disrupts, "spec.addresses"},
		{"is dropped", envoyGateway, address, "", disrupts, ""},
		{"gets a second", envoyGateway, address, "{value: 192.0.2.2}, " + address, "0", ""},
		{"becomes a variable", envoyGateway, "192.0.2.1", "'${IP}'", "0", ""},
		{"its PROXY goes off", envoyGateway, `"true"`, `"false"`, "0, warning proxy-protocol-change", "off on a live load balancer"},

		{"a chart's type", nginxRelease, "LoadBalancer", "ClusterIP", "0, warning type-change", "ClusterIP"},
		{"its Service is off", nginxRelease, "type: LoadBalancer", "enabled: false", "0, " + removed, "enabled: false"},
		{"its file breaks", nginxRelease, spec, "spec: [\n", "2, " + removed, "can no longer be read"},

		{"a release's name", nginxRelease, spec, spec + "  releaseName: other\n", disrupts, "shop/other"},
		{"the one that it had", nginxRelease, spec, spec + "  releaseName: door\n", "0", ""},
		{"its target", nginxRelease, spec, spec + "  targetNamespace: other\n", disrupts, "other/other-door"},
		{"its namespace is left to kustomize", nginxRelease, ", namespace: shop", "", "0", ""},
		{"two of one name change places", twoReleases, twoReleases, strings.NewReplacer("shop", "mail", "mail", "shop").Replace(twoReleases), "0", ""},
		{"an Application's destination", argoApplication, "shop", "other", disrupts, "other/door"},

		{"a policy is deleted", envoyGateway + trafficPolicy, trafficPolicy, "", rejects, "ClientTrafficPolicy"},
		{"a chart's key is", nginxRelease, `use-proxy-protocol: "true"`, "", rejects, "use-proxy-protocol"},
		{"a ConfigMap is", sending + nginxConfig, nginxConfig, "", rejects, "ConfigMap"},
		{"both ends go off", sending + nginxConfig, sending + nginxConfig, strings.Replace(sending, `"true"`, `"false"`, 1),
			"0, warning proxy-protocol-change", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			inFolderWith(t, map[string]string{"old/a.yaml": tc.base, "new/a.yaml": strings.Replace(tc.base, tc.from, tc.to, 1)})
			got := runCLI(t, "", "check", "--provider=hetzner", "--base=old", "-o=json", "new")
			if summary := summarised(t, got); summary != tc.want || !strings.Contains(got.stdout, tc.says) {
				t.Errorf("got %q, want %q and %q:\n%s", summary, tc.want, tc.says, got.stdout)
			}
		})
	}
}

func TestCheckDoesNotTakeAnotherChartForAChangeOfType(t *testing.T) {
	const values = "service: {type: ClusterIP, annotations: {" + hetznerProxyKey + ": 'true'}}\n"
	inFolderWith(t, map[string]string{
		"old/a.yaml": strings.Replace(values, "ClusterIP", "LoadBalancer", 1), "old/b.yaml": values, "new/b.yaml": values,
	})
	runCLI(t, "", "check", "--provider=hetzner", "--base=old", "new").expect(t, 0, "are gone")
}

func TestCheckFailsOnlyOnANewVariable(t *testing.T) {
	const values = "service: {annotations: {load-balancer.hetzner.cloud/hostname: 'lb.${DOMAIN}'}}\n"
	for input, want := range map[string]int{
		"# why\n" + values: 0, strings.Replace(values, "lb.", "www.", 1): 1, values + "---\n" + values: 1,
	} {
		inFolderWith(t, map[string]string{"old.yaml": values})
		runCLI(t, input, "check", "--provider=hetzner", "--base=old.yaml", "--fail-on=warning", "-").expect(t, want, "holds a variable")
	}
}

func TestCheckNamesTheBrokenObjectsThatItSkips(t *testing.T) {
	inFolderWith(t, map[string]string{
		"policy.yaml": trafficPolicy + " bad: [", "kustomization.yaml": "resources:\n<<<<<<< HEAD\n- a\n", "notes.yaml": "a: [",
	})
	for _, format := range []string{"text", "github", "sarif", "json"} {
		got := runCLI(t, "", "check", "--provider=hetzner", "-o", format, ".")
		if got.expect(t, 0, "policy.yaml", "kustomization.yaml"); strings.Contains(got.stdout, "notes.yaml") {
			t.Errorf("another tool's file is named:\n%s", got.stdout)
		}
	}
}

func TestCheckTakesAGatewayAndItsEnvoyProxyTogether(t *testing.T) {
	const other = "load-balancer.hetzner.cloud/type: lb11"
	const proxy = hetznerProxyKey + `: "true"`
	for input, want := range map[string]int{
		envoyGateway: 0, strings.NewReplacer(proxy, other, other, proxy).Replace(envoyGateway): 0,
		strings.Replace(envoyGateway, proxy, other, 1): 2,
	} {
		got := runCLI(t, input+trafficPolicy, "check", "--provider=hetzner", "-")
		if strings.Count(got.stdout, "backend-proxy-unused") != want {
			t.Errorf("want %d notes:\n%s", want, got.stdout)
		}
	}
}
