package ipmode

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	address      = "203.0.113.10"
	hetznerProxy = "load-balancer.hetzner.cloud/uses-proxyprotocol"
	scaleway     = "service.beta.kubernetes.io/scw-loadbalancer-"
)

var (
	proxyOn  = fixture.Annotated(hetznerProxy, "true")
	proxyOff = fixture.Annotated(hetznerProxy, "false")
	https    = fixture.Annotated("load-balancer.hetzner.cloud/protocol", "https")
	http     = fixture.Annotated("load-balancer.hetzner.cloud/protocol", "http")
)

func override(value string) fixture.Option { return fixture.Annotated(api.AnnotationIPMode, value) }

func class(name string) fixture.Option {
	return func(svc *corev1.Service) { svc.Spec.LoadBalancerClass = &name }
}

func heldFor(reason Reason) fixture.Option {
	return func(svc *corev1.Service) {
		fixture.At(proxy, address)(svc)
		fixture.Condition(api.ConditionIPModeManaged, string(reason))(svc)
	}
}

func parse(t testing.TB, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestDecide(t *testing.T) {
	const hetzner = "provider: hetzner\n"
	for _, tc := range []struct {
		name, config string
		nodes        provider.Name
		service      *corev1.Service
		action       Action
		reason       Reason
	}{
		{"a ClusterIP Service is released", hetzner, "", fixture.New(proxyOn, fixture.ClusterIP), Release, ReasonNotLoadBalancer},
		{"a class with no provider is released", hetzner, "", fixture.New(proxyOn, class("x.io/y"), override("Proxy")), Release, ReasonUnmappedClass},
		{"a mapped class needs no finalizer", "classes: {x.io/y: hetzner}", "", fixture.New(proxyOn, class("x.io/y")), Hold, "ProxyProtocol"},
		{"ignore is released", hetzner, "", fixture.New(proxyOn, override("ignore")), Release, ReasonIgnored},
		{"observe holds nothing", hetzner + "ipMode: {action: observe}", "", fixture.New(proxyOn), Release, ReasonNotPatching},
		{"pass-through beats the override", "provider: metallb", "", fixture.New(override("Proxy")), Revert, ReasonPassThrough},
		{"the vendor's annotation beats the override", "provider: scaleway", "", fixture.New(fixture.Annotated(scaleway+"ip-mode", "VIP"), override("Proxy")), Release, ReasonVendorAnnotation},
		{"a controller too old for its annotation", "provider: scaleway\nproviderVersion: v0.32.0", "", fixture.New(fixture.Annotated(scaleway+"ip-mode", "VIP"), override("Proxy")), Hold, ReasonAnnotation},
		{"VIP beats a trigger", hetzner, "", fixture.New(proxyOn, override("VIP")), Revert, ReasonAnnotation},
		{"a misspelt override changes nothing", hetzner, "", fixture.New(proxyOn, override("ignored")), Keep, ReasonBadAnnotation},
		{"an unknown provider changes nothing", "", "", fixture.New(proxyOn, fixture.Claimed), Keep, ReasonUnknownProvider},
		{"the override serves an unknown cloud", "", "", fixture.New(override("Proxy"), fixture.Claimed), Hold, ReasonAnnotation},
		{"but not without a cloud controller", "", "", fixture.New(override("Proxy")), Keep, ReasonUnclaimed},
		{"a guess with the finalizer holds", "", "hetzner", fixture.New(proxyOn, fixture.Claimed), Hold, "ProxyProtocol"},
		{"a guess alone does not", "", "hetzner", fixture.New(proxyOn), Keep, ReasonUnclaimed},
		{"MetalLB on a cloud's nodes", "", "hetzner", fixture.New(proxyOn, fixture.Claimed, fixture.Annotated("metallb.io/ip-allocated-from-pool", "a")), Release, ReasonOtherImplementation},
		{"TLS termination holds", hetzner, "", fixture.New(https), Hold, "TLSTermination"},
		{"HTTP does not by default", hetzner, "", fixture.New(http), Revert, ReasonNoTrigger},
		{"HTTP holds on request", hetzner + "ipMode: {when: [HTTP]}", "", fixture.New(http), Hold, "HTTP"},
		{"Always holds a plain proxy", hetzner + "ipMode: {when: [Always]}", "", fixture.New(), Hold, "Always"},
		{"Always spares one that its backends cannot call", "provider: oci\nipMode: {when: [Always]}", "",
			fixture.New(fixture.Annotated("oci.oraclecloud.com/load-balancer-type", "nlb")), Revert, ReasonNoTrigger},
		{"Always spares pass-through", "provider: metallb\nipMode: {when: [Always]}", "", fixture.New(), Revert, ReasonPassThrough},
		{"the controller's own default is a trigger", hetzner + "providerDefaults: {" + hetznerProxy + ": 'true'}", "", fixture.New(), Hold, "ProxyProtocol"},
		{"a deleted key that the cloud ignores", hetzner, "", fixture.New(heldFor("ProxyProtocol")), Keep, ReasonTriggerLingers},
		{"unless it is no trigger any more", hetzner + "ipMode: {when: []}", "", fixture.New(heldFor("ProxyProtocol")), Revert, ReasonNoTrigger},
		{"an explicit off waits for a sync", hetzner, "", fixture.New(heldFor("ProxyProtocol"), proxyOff), Keep, ReasonAwaitingSync},
		{"a removed override reverts", hetzner, "", fixture.New(heldFor(ReasonAnnotation)), Revert, ReasonNoTrigger},
		{"Cloud Director keeps a live port's TLS", "provider: vcd", "", fixture.New(heldFor("TLSTermination")), Keep, ReasonTriggerLingers},
	} {
		t.Run(tc.name, func(t *testing.T) {
			cfg := parse(t, tc.config)
			got := Decide(cfg, tc.service, cfg.Providers().Select(tc.service, tc.nodes), Sync{})
			if got.Action != tc.action || got.Reason != tc.reason || got.Message == "" {
				t.Errorf("got %+v, want %s for %s", got, tc.action, tc.reason)
			}
		})
	}
}

func TestPredictCountsWhatTheVendorSets(t *testing.T) {
	for _, tc := range []struct {
		name, config string
		service      *corev1.Service
		want         corev1.LoadBalancerIPMode
	}{
		{"lbshim sets it", "provider: hetzner", fixture.New(https), proxy},
		{"nobody does", "provider: hetzner", fixture.New(https, override("ignore")), vip},
		{"the vendor does", "provider: hetzner", fixture.New(proxyOn, override("ignore")), proxy},
		{"an old vendor does not", "provider: hetzner\nproviderVersion: v1.20.0", fixture.New(proxyOn, override("ignore")), vip},
		{"the vendor's annotation does", "provider: scaleway", fixture.New(fixture.Annotated(scaleway+"ip-mode", "Proxy")), proxy},
		{"an unknown controller did", "", fixture.New(fixture.At(proxy, address)), proxy},
	} {
		cfg := parse(t, tc.config)
		if got, _ := Predict(cfg, tc.service, cfg.Providers().Select(tc.service, "")); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestPredictSaysWhoSetsTheMode(t *testing.T) {
	const scw, hetzner = "provider: scaleway", "provider: hetzner"
	alsoPort80 := func(svc *corev1.Service) { svc.Spec.Ports = append(svc.Spec.Ports, corev1.ServicePort{Port: 80}) }
	for _, tc := range []struct {
		config  string
		service *corev1.Service
		reason  Reason
		says    string
	}{
		{scw, fixture.New(alsoPort80, fixture.Annotated(scaleway+"proxy-protocol-v2", "*")), "ProxyProtocol", "the controller sets it by itself (from v0.33.0), so lbshim is not needed for that unless yours is older: then set providerVersion"},
		{scw, fixture.New(alsoPort80, fixture.Annotated(scaleway+"proxy-protocol-v2", "443")), "ProxyProtocol", "lbshim sets it, because the load balancer adds"},
		{scw, fixture.New(fixture.Annotated(scaleway+"ip-mode", "Proxy")), ReasonVendorAnnotation, "the controller sets it, as its own annotation asks"},
		{scw, fixture.New(fixture.Annotated(scaleway+"ip-mode", "proxy")), ReasonVendorAnnotation, `does not take "proxy"`},
		{hetzner, fixture.New(proxyOn, override("VIP")), ReasonAnnotation, "by itself (from v1.21.0), even though lbshim.io/ip-mode is VIP"},
		{hetzner + "\nproviderVersion: v1.20.0", fixture.New(proxyOn), "ProxyProtocol", "lbshim sets it"},
		{hetzner, fixture.New(heldFor("ProxyProtocol")), ReasonTriggerLingers, "lbshim keeps it"},
		{"", fixture.New(fixture.At(proxy, address)), ReasonUnknownProvider, "the status has it already"},
		{hetzner, fixture.New(), ReasonNoTrigger, "no port uses the PROXY protocol or ends TLS"},
		{hetzner + "\nipMode: {when: [HTTP]}", fixture.New(https, override("VIP")), ReasonAnnotation, "lbshim.io/ip-mode is VIP"},
		{hetzner + "\nipMode: {when: [ProxyProtocol]}", fixture.New(https), ReasonNoTrigger, "ipMode.when"},
		{"provider: digitalocean", fixture.New(), ReasonPassThrough, "providerVersion"},
	} {
		cfg := parse(t, tc.config)
		if _, got := Predict(cfg, tc.service, cfg.Providers().Select(tc.service, "")); got.Reason != tc.reason || !strings.Contains(got.Message, tc.says) {
			t.Errorf("got %+v, want %s and %q", got, tc.reason, tc.says)
		}
	}
}
