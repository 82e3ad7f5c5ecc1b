package charts

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// The second gives a meaning to a value that is "off" on Hetzner, and reads one key for two features.
const customProviders = `customProviders: [
  {name: acme, proxies: true, providerIDPrefixes: ["acme://"], classes: [example.com/acme],
   proxyProtocol: [{annotation: acme.example/proxy, values: ["on"], offValue: "off"}, {annotation: acme.example/ports, listItem: "{port}"}],
   tlsTermination: [{annotation: acme.example/certificate}]},
  {name: odd, proxies: true, providerIDPrefixes: ["odd://"],
   proxyProtocol: [{annotation: load-balancer.hetzner.cloud/protocol, values: [tcp]}, {annotation: odd.example/mode, values: [both]}],
   tlsTermination: [{annotation: odd.example/mode, values: [both, tls]}]},
  {name: direct, proxies: false, proxyProtocol: [{annotation: direct.example/proxy, values: ["on"]}]}]`

const labelPolicy = `policy: {mode: enforce, findings: {type-change: enforce},
  rules: [{serviceSelector: {matchLabels: {tier: edge}}, requireAnnotations: [example.com/owner], defaults: {l4Mode: true}}]}`

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// randomConfigs has one for each provider that may proxy. The others share two, as classes.
func randomConfigs(random *rand.Rand) []string {
	configs := []string{
		"{provider: linode, " + labelPolicy + "}",
		"{provider: auto, " + customProviders + "}",
		"{provider: auto, providerVersion: v0.1.55}",
		"{provider: acme, " + customProviders + "}",
		"{provider: odd, " + customProviders + "}",
		"{provider: direct, ipMode: {when: [Always]}, " + customProviders + "}",
		"{provider: acme, providerDefaults: {acme.example/proxy: 'on'}, " + customProviders + "}",
		"{provider: metallb, classes: {example.com/other: digitalocean}, providerVersions: {digitalocean: v0.1.55}}",
		"{provider: linode, providerDefaults: {service.beta.kubernetes.io/linode-loadbalancer-port-443: '{\"protocol\": \"https\"}'}}",
		"{provider: hetzner, providerDefaults: {load-balancer.hetzner.cloud/uses-proxyprotocol: 'true'}}",
		"{provider: openstack, providerDefaults: {lb-provider: ovn}}",
		"{provider: digitalocean, ipMode: {when: [ProxyProtocol, Always]}}",
		"{provider: digitalocean}",
		"{provider: vultr, ipMode: {when: [TLSTermination]}}",
		"{provider: scaleway, ipMode: {action: observe}}",
	}
	var classes []string
	for _, name := range provider.Names() {
		p, _ := config.Default().Providers().Get(name)
		if !mayProxy(p) {
			classes = append(classes, fmt.Sprintf("example.com/%s: %[1]s", name))
			continue
		}
		configs = append(configs, fmt.Sprintf("{provider: %s, providerVersion: %q, ipMode: {when: [%s]}}", name,
			pick(random, "", pick(random, append(p.Versions(), "v9.0.0-rc.1")...)),
			pick(random, "ProxyProtocol, TLSTermination", "ProxyProtocol, TLSTermination, HTTP", "ProxyProtocol, Always")))
	}
	for _, when := range []string{"ProxyProtocol, TLSTermination, HTTP", "Always"} {
		configs = append(configs, fmt.Sprintf("{provider: metallb, classes: {%s}, ipMode: {when: [%s]}}", strings.Join(classes, ", "), when))
	}
	return configs
}

// world makes one Service, with the history that its status records, and writes to it.
type world struct {
	t        *testing.T
	random   *rand.Rand
	cfg      *config.Config
	detected provider.Name
}

func newWorld(t *testing.T, random *rand.Rand, cfg *config.Config) world {
	return world{t, random, cfg, pick(random, append(provider.Names(), "", "acme", "odd", "odd")...)}
}

func (w world) selection(svc *corev1.Service) provider.Selection {
	return w.cfg.Providers().Select(svc, w.detected)
}

func (w world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w world) storedService() *corev1.Service {
	svc := fixture.New(fixture.Claimed, func(svc *corev1.Service) { svc.Spec.AllocateLoadBalancerNodePorts = new(false) })
	if len(w.cfg.Classes) > 0 {
		svc.Spec.LoadBalancerClass = new(pick(w.random, slices.Sorted(maps.Keys(w.cfg.Classes))...))
	} else if w.oneIn(8) {
		svc.Spec.LoadBalancerClass = new(pick(w.random, "example.com/acme", "service.k8s.aws/nlb"))
	}
	if p := w.selection(svc).Provider; p != nil && w.oneIn(2) {
		if edit, err := p.WriteProxyProtocol(svc, provider.ProxyOn); err == nil {
			edit.Apply(svc)
		}
	}
	fixture.At(corev1.LoadBalancerIPModeVIP, "192.0.2.1", "2001:db8::1")(svc)
	// Each step may be the last, so the status may be settled, behind an edit, or not yet lbshim's.
	for range w.random.IntN(3) {
		if w.oneIn(2) {
			svc = repaired(w.t, w.cfg, svc, w.selection(svc))
		}
		w.editSettings(svc)
	}
	if !w.oneIn(4) {
		svc = repaired(w.t, w.cfg, svc, w.selection(svc))
	}
	switch w.random.IntN(12) {
	case 0, 1, 2, 3:
		w.editSettings(svc)
	case 4:
		svc = patched(w.t, svc, ipmode.PlanHandover(svc, pick(w.random, ipmode.HandoverAsked, ipmode.HandoverDone)))
	case 5:
		w.editStatus(svc)
	case 6:
		// The config has changed since.
		svc = repaired(w.t, config.Default(), svc, w.selection(svc))
	case 7:
		toClusterIPType(svc)
	}
	return svc
}

var likelyValues = []string{"true", "false", "443", "https", "tcp", "both", "on", "Proxy", "VIP", `{"protocol": "https", "proxy-protocol": "v2"}`}

// editSettings changes a port or an annotation: mostly one that ipMode depends on, but any of the provider's may come.
func (w world) editSettings(svc *corev1.Service) {
	p := w.selection(svc).Provider
	switch n := w.random.IntN(12); {
	case n == 0:
		svc.Spec.Ports[0].Protocol = corev1.ProtocolUDP
	case n == 1:
		svc.Spec.Ports[0].AppProtocol = new("https")
	case n == 2:
		fixture.Annotated(api.AnnotationIPMode, pick(w.random, "Proxy", "VIP", "ignore"))(svc)
	case n == 3 && len(svc.Annotations) > 0:
		delete(svc.Annotations, pick(w.random, slices.Sorted(maps.Keys(svc.Annotations))...))
	case p == nil || len(p.Samples()) == 0:
		fixture.Annotated(api.AnnotationProxyProtocol, "true")(svc)
	default:
		samples := p.Samples()
		keys := slices.Sorted(maps.Keys(samples))
		if deciding := p.IPModeKeys(); n > 5 && len(deciding) > 0 {
			keys = deciding
		}
		key := pick(w.random, keys...)
		value := pick(w.random, slices.Concat(samples[key], samples[key], []string{pick(w.random, likelyValues...)})...)
		fixture.Annotated(strings.Replace(key, "<port>", "443", 1), value)(svc)
	}
}

func (w world) editStatus(svc *corev1.Service) {
	status := &svc.Status
	switch w.random.IntN(6) {
	case 0:
		fixture.At(pick(w.random, corev1.LoadBalancerIPModeVIP, corev1.LoadBalancerIPModeProxy), "192.0.2.2")(svc)
	case 1:
		status.LoadBalancer.Ingress = pick(w.random, nil, []corev1.LoadBalancerIngress{{Hostname: "lb.example.com"}})
	case 2:
		status.Conditions = status.Conditions[w.random.IntN(len(status.Conditions)+1):]
	case 3:
		status.Conditions = nil
		fixture.Condition(api.ConditionIPModeManaged, pick(w.random, "ProxyProtocol", "Always"))(svc)
	case 4:
		fixture.Condition(pick(w.random, "example.com/Ready", "example.com/Served")+fmt.Sprint(len(status.Conditions)), "Yes")(svc)
	default:
		resync(svc)
	}
}

// write is an update of a stored Service.
type write struct {
	user      string
	viaStatus bool
	edit      fixture.Option
}

func (w world) writes() []write {
	editLive := func(svc *corev1.Service) {
		if svc.Spec.Type == corev1.ServiceTypeLoadBalancer {
			w.editStatus(svc)
		}
	}
	relabel := withLabel(pick(w.random, "tier", "team", policy.GatewayNamespaceLabel), "edge")
	annotate := fixture.Annotated(pick(w.random, "example.com/note", api.AnnotationL4Mode, api.AnnotationIPMode), "false")
	writes := []write{
		{user: ccm, viaStatus: true, edit: resync},
		{user: pick(w.random, ccm, "tenant"), viaStatus: true, edit: pick(w.random, editLive, editLive, unchanged, relabel, annotate)},
		// The status entry reads the annotations of the request, so this tries other settings beside the same status at little cost.
		{user: ccm, viaStatus: true, edit: w.editSettings},
	}
	if len(w.cfg.Policy.Rules) > 0 || w.oneIn(4) {
		writes = append(writes, write{user: pick(w.random, ccm, "tenant", "tenant"),
			edit: pick(w.random, unchanged, relabel, relabel, annotate, w.editSettings, toClusterIPType)})
	}
	return writes
}

func unchanged(*corev1.Service) {}

// resync is a cloud controller's write of the same addresses, with no ipMode.
func resync(svc *corev1.Service) {
	for i := range svc.Status.LoadBalancer.Ingress {
		svc.Status.LoadBalancer.Ingress[i].IPMode = nil
	}
}

func withLabel(key, value string) fixture.Option {
	return func(svc *corev1.Service) { metav1.SetMetaDataLabel(&svc.ObjectMeta, key, value) }
}

func toClusterIPType(svc *corev1.Service) {
	fixture.ClusterIP(svc)
	svc.Spec.LoadBalancerClass, svc.Spec.AllocateLoadBalancerNodePorts, svc.Spec.ExternalTrafficPolicy = nil, nil, ""
}
