package check

import (
	"strings"
	"testing"
)

func TestAnAddressOutsideThePoolsOfTheInputIsFound(t *testing.T) {
	pool := func(name, addresses string) string {
		return "---\n{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: " + name + "}, spec: {addresses: [" + addresses + "]}}\n"
	}
	pools := pool("lan", "192.0.2.0/28") + pool("dmz", "203.0.113.5 - 203.0.113.9")
	asks := func(annotations string) string {
		return service("a", "web", "metallb.io/loadBalancerIPs: "+annotations)
	}
	const outside = "warning address-outside-pool a.yaml:7"
	for _, tc := range []struct{ name, pools, text, want string }{
		{"in a pool", pools, asks("203.0.113.9"), ""},
		{"in none", pools, asks("203.0.113.10"), outside},
		{"in another than the one named", pools, asks("203.0.113.9, metallb.io/address-pool: lan"), outside},
		{"the named pool is elsewhere", pools, asks("203.0.113.10, metallb.io/address-pool: wan"), ""},
		{"another cluster's pool has it", pools + pool("lan", "198.51.100.0/24"), asks("198.51.100.1, metallb.io/address-pool: lan"), ""},
		{"a pool is a variable", pools + pool("wan", "${RANGE}"), asks("203.0.113.10"), ""},
		{"there is no pool", "a: b", asks("203.0.113.10"), ""},
		{"in values", pools, "service:\n  loadBalancerIP: 203.0.113.10", "warning address-outside-pool a.yaml:2"},
	} {
		if report, _ := checkFolder(t, "provider: metallb", "a.yaml", tc.text, "pools.yaml", tc.pools); results(report) != tc.want {
			t.Errorf("%s: got %q", tc.name, results(report))
		}
	}
	const cilium = `{apiVersion: cilium.io/v2, kind: CiliumLoadBalancerIPPool, metadata: {name: lan},
  spec: {blocks: [{cidr: 192.0.2.0/28}, {start: 203.0.113.5, stop: 203.0.113.9}]}}`
	for address, want := range map[string]string{"192.0.2.3": "", "203.0.113.6": "", "203.0.113.10": outside} {
		report, _ := checkFolder(t, "provider: cilium", "a.yaml", service("a", "web", "lbipam.cilium.io/ips: "+address), "pools.yaml", cilium)
		if results(report) != want {
			t.Errorf("Cilium, %s: got %q", address, results(report))
		}
	}
}

func TestABackendThatDisagreesAboutProxyIsFound(t *testing.T) {
	on, off := service("shop", "web", "KEY: 'true'"), service("shop", "web", "")
	nginx := func(name, value string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: " + name + "}, data: {use-proxy-protocol: '" + value + "'}}\n"
	}
	const silentNginx = `{apiVersion: v1, kind: ConfigMap,
  metadata: {namespace: shop, name: door-controller, labels: {app.kubernetes.io/name: ingress-nginx}}}`
	const traefik = `apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik, namespace: shop}
spec:
  template:
    metadata: {labels: {app: web, tier: edge}}
    spec:
      containers:
      - ports: [{name: secure, containerPort: 8443}]
        args:
        - --entryPoints.metrics.address=:9100/tcp
        - --entryPoints.web.address=:8080/tcp
        - --entrypoints.web.proxyprotocol.trustedips=10.0.0.0/8
        - --entryPoints.secure.address=:8443
`
	trafficPolicy := func(setting string) string {
		return "{apiVersion: gateway.envoyproxy.io/v1alpha1, kind: ClientTrafficPolicy, metadata: {name: p, namespace: shop}, " +
			"spec: {targetRefs: [{kind: Gateway, name: door}], " + setting + "}}"
	}
	gatewayWith := func(annotation string) string { return strings.Replace(gateway, `KEY: "sure"`, annotation, 1) }
	const envoyProxy = `{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: door, namespace: shop}, spec: {gatewayClassName: c}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: c}, spec: {parametersRef: {name: e, namespace: envoy}}}
---
{apiVersion: gateway.envoyproxy.io/v1alpha1, kind: EnvoyProxy, metadata: {name: e, namespace: envoy},
  spec: {provider: {kubernetes: {envoyService: {annotations: {KEY: "true"}}}}}}`
	generated := strings.Replace(service("envoy", "web", ""), "  annotations", "  labels: {gateway.envoyproxy.io/owning-gateway-name: door, "+
		"gateway.envoyproxy.io/owning-gateway-namespace: shop}\n  annotations", 1)
	const expects, rejects = "warning backend-expects-proxy ", "warning backend-rejects-proxy "
	for _, tc := range []struct{ name, provider, balancer, backend, want string }{
		{"both on", "hetzner", on, nginx("web", "true"), ""},
		{"on through an intent", "hetzner", service("shop", "web", "lbshim.io/proxy-protocol: 'true'"), nginx("web", "true"), ""},
		{"only the ConfigMap", "metallb", off, nginx("web", "true"), expects + "b.yaml:2"},
		{"only the load balancer", "hetzner", on, nginx("web", "false"), rejects + "b.yaml:2"},
		{"another controller's ConfigMap", "hetzner", off, nginx("other", "true"), ""},
		{"a patch of it agrees", "hetzner", on, nginx("web", "false") + nginx("web", "true"), ""},
		{"it has a variable", "hetzner", on, nginx("web", "${ON}"), ""},
		{"the Service has one", "hetzner", service("shop", "web", "KEY: '${ON}'"), nginx("web", "true"), "variable a.yaml:7"},
		{"it lacks the key", "hetzner", strings.Replace(on, "app: web", "app.kubernetes.io/name: ingress-nginx", 1), silentNginx, rejects + "b.yaml:1"},
		{"in one chart's values", "hetzner", "controller:\n  config: {use-proxy-protocol: false}\n  service: {annotations: {KEY: true}}", "", rejects + "a.yaml:2"},
		{"one of Traefik's entry points", "hetzner", strings.Replace(on, "targetPort: 8443", "targetPort: secure", 1), traefik, rejects + "b.yaml:14"},
		{"Traefik does without a header", "hetzner", off, traefik, "note backend-proxy-unused b.yaml:13"},
		{"Traefik is not selected", "hetzner", strings.Replace(on, "app: web", "app: web, tier: back", 1), traefik, ""},
		{"a Gateway and its policy agree", "hetzner", gatewayWith(`KEY: "true"`), trafficPolicy("proxyProtocol: {}"), ""},
		{"the Gateway says off", "hetzner", gatewayWith(`KEY: "false"`), trafficPolicy("enableProxyProtocol: true"), expects + "b.yaml:1"},
		{"it may be on elsewhere", "hetzner", gatewayWith("HZ/location: fsn1"), trafficPolicy("proxyProtocol: {}"), "note backend-proxy-unused b.yaml:1"},
		{"but not on MetalLB", "metallb", gatewayWith("metallb.io/address-pool: a"), trafficPolicy("proxyProtocol: {}"), expects + "b.yaml:1"},
		{"the class's EnvoyProxy says on", "hetzner", envoyProxy, trafficPolicy("http3: {}"), rejects + "b.yaml:1"},
		{"a generated Service", "hetzner", generated, trafficPolicy("proxyProtocol: {}"), expects + "b.yaml:1"},
	} {
		if report, _ := checkFolder(t, "provider: "+tc.provider, "a.yaml", tc.balancer, "b.yaml", tc.backend); results(report) != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, results(report), tc.want)
		}
	}
}
