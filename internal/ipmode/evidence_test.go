package ipmode

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// life is one Service under the webhook and the patcher, with the test as its owner and its cloud controller.
type life struct {
	*testing.T
	cfg *config.Config
	svc *corev1.Service
}

var afterEdit = Sync{Outcome: SyncSucceeded, AfterEdit: true}

// newLife ends with the controller's first status.
func newLife(t *testing.T, configText string, mode corev1.LoadBalancerIPMode, options ...fixture.Option) *life {
	l := &life{T: t, cfg: parse(t, configText), svc: fixture.New(options...)}
	return l.write(fixture.At(mode, address))
}

func (l *life) decide(svc *corev1.Service, sync Sync) Decision {
	return Decide(l.cfg, svc, l.cfg.Providers().Select(svc, ""), sync)
}

// write is a status write. The webhook may be invoked again on its own output.
func (l *life) write(options ...fixture.Option) *life {
	l.Helper()
	incoming := fixture.With(l.svc, options...)
	first := apply(l.T, PlanInFlight(l.decide, l.svc, incoming), incoming)
	if again := PlanInFlight(l.decide, l.svc, first); !again.Empty() {
		l.Fatalf("a second pass changes %+v by %s", first.Status, again.Patch(time.Time{}).JSON())
	}
	l.svc = first
	return l
}

func (l *life) patch(sync Sync) *life {
	l.Helper()
	l.svc = apply(l.T, Plan(l.decide(l.svc, sync), l.svc), l.svc)
	if again := Plan(l.decide(l.svc, sync), l.svc); !again.Empty() {
		l.Fatalf("the patcher would write again: %s", again.Patch(time.Time{}).JSON())
	}
	return l
}

func (l *life) edit(options ...fixture.Option) *life {
	l.Helper()
	l.svc = fixture.With(l.svc, options...)
	return l.patch(Sync{Outcome: SyncUnseen})
}

func (l *life) expect(mode corev1.LoadBalancerIPMode, reason Reason) *life {
	l.Helper()
	if got := l.decide(l.svc, Sync{}); Current(l.svc) != mode || got.Reason != reason {
		l.Fatalf("got %s for %s, want %s for %s; %+v", Current(l.svc), got.Reason, mode, reason, l.svc.Status.Conditions)
	}
	return l
}

func without(keys ...string) fixture.Option {
	return func(svc *corev1.Service) {
		for _, key := range keys {
			delete(svc.Annotations, key)
		}
	}
}

func annotations(keys map[string]string) fixture.Option {
	return func(svc *corev1.Service) { svc.Annotations = keys }
}

// markedByHoldPolicy is a controller's VIP as it reaches the webhook from the hold policy.
func markedByHoldPolicy(svc *corev1.Service) {
	meta.FindStatusCondition(svc.Status.Conditions, api.ConditionEvidence).Reason = api.EvidenceWroteVIP
}

var writesVIP = fixture.At(vip, address)

func TestWhichEditsClear(t *testing.T) {
	type keys = map[string]string
	const (
		beta      = "service.beta.kubernetes.io/"
		do        = beta + "do-loadbalancer-"
		oci       = beta + "oci-load-balancer-"
		ociType   = "oci.oraclecloud.com/load-balancer-type"
		nlbProxy  = "oci-network-load-balancer.oraclecloud.com/is-ppv2-enabled"
		vultr     = beta + "vultr-loadbalancer-"
		openstack = "loadbalancer.openstack.org/"
		custom    = "custom\ncustomProviders: [{name: custom, proxies: true, proxyProtocol: [{annotation: a.io/proxy, values: [yep]}], "
	)
	for _, tc := range []struct {
		name, provider string
		before, after  keys
		clears         bool
	}{
		{"DigitalOcean", "digitalocean", keys{do + "type": "REGIONAL", do + "certificate-id": "c"}, keys{do + "type": "REGIONAL"}, true},
		{"Linode", "linode", keys{beta + "linode-loadbalancer-default-proxy-protocol": "v2"}, nil, true},
		{"Scaleway", "scaleway", keys{scaleway + "certificate-ids": "c"}, nil, true},
		{"Hetzner's explicit off", "hetzner", keys{hetznerProxy: "true"}, keys{hetznerProxy: "false"}, true},
		{"Hetzner's deleted key", "hetzner", keys{hetznerProxy: "true"}, nil, false},
		{"Hetzner's TLS", "hetzner", keys{"load-balancer.hetzner.cloud/protocol": "https"}, nil, true},
		{"CloudStack", "cloudstack", keys{beta + "cloudstack-load-balancer-proxy-protocol": "true"}, nil, false},
		{"Cloud Director", "vcd", keys{beta + "vcloud-avi-ssl-ports": "443"}, nil, false},
		{"OCI's lb", "oci", keys{oci + "connection-proxy-protocol-version": "2"}, keys{oci + "connection-idle-timeout": "300"}, false},
		{"OCI's nlb with an explicit off", "oci", keys{ociType: "nlb", nlbProxy: "true"}, keys{ociType: "nlb", nlbProxy: "false"}, true},
		{"OCI's nlb without the key", "oci", keys{ociType: "nlb", nlbProxy: "true"}, keys{ociType: "nlb"}, false},
		{"Vultr's PROXY", "vultr", keys{vultr + "proxy-protocol": "true"}, keys{vultr + "label": "l"}, true},
		{"Vultr's TLS", "vultr", keys{vultr + "https-ports": "443"}, nil, true},
		{"Vultr's TLS under a label", "vultr", keys{vultr + "https-ports": "443"}, keys{vultr + "label": "l"}, false},
		{"the same before v0.18", "vultr\nproviderVersion: v0.17.0", keys{vultr + "https-ports": "443"}, keys{vultr + "label": "l"}, true},
		{"OpenStack's PROXY", "openstack", keys{openstack + "proxy-protocol": "true"}, nil, true},
		{"OpenStack's TLS behind PROXY", "openstack", keys{openstack + "proxy-protocol": "true", openstack + "default-tls-container-ref": "c"}, nil, false},
		{"a declared key that is removed", custom + "}]", keys{"a.io/proxy": "yep"}, nil, false},
		{"a declared key with another value", custom + "}]", keys{"a.io/proxy": "yep"}, keys{"a.io/proxy": "nope"}, true},
		{"declared TLS", custom + "tlsTermination: [{annotation: a.io/tls}]}]", keys{"a.io/tls": "c"}, nil, false},
		{"declared TLS that is not kept", custom + "tlsTermination: [{annotation: a.io/tls, keptWhenRemoved: false}]}]", keys{"a.io/tls": "c"}, nil, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			l := newLife(t, "provider: "+tc.provider, vip, annotations(tc.before)).edit(annotations(tc.after))
			l.patch(Sync{Outcome: SyncFailed, AfterEdit: true}).patch(Sync{Outcome: SyncSucceeded}).write(fixture.Claimed)
			if !Held(l.svc) {
				t.Fatalf("gave Proxy back without evidence: %+v", l.svc.Status)
			}
			if l.patch(afterEdit); !tc.clears {
				l.write(writesVIP).write(writesVIP).expect(proxy, ReasonTriggerLingers).edit(override("VIP")).edit(without(api.AnnotationIPMode))
			}
			l.expect(vip, ReasonNoTrigger)
		})
	}
}

func TestStatusWritesAloneProveASyncAtTheSecond(t *testing.T) {
	for name, rewrite := range map[string]fixture.Option{"as they come": writesVIP, "behind the hold policy": markedByHoldPolicy} {
		t.Run(name, func(t *testing.T) {
			l := newLife(t, "provider: hetzner", vip, proxyOn).edit(proxyOff)
			l.write(rewrite).expect(proxy, ReasonAwaitingSync)
			l.edit(http).write(rewrite).expect(proxy, ReasonAwaitingSync)
			l.edit(fixture.Annotated("example.com/sync", "1")).write(rewrite).expect(vip, ReasonNoTrigger)
			if HasAnyCondition(l.svc) {
				t.Errorf("left %+v", l.svc.Status.Conditions)
			}
		})
	}
}

func TestANewLeaderGoesByTheStoredTimeOfTheEdit(t *testing.T) {
	l := newLife(t, "provider: hetzner", vip, proxyOn).edit(proxyOff)
	since := evidenceOf(l.svc).since
	l.patch(Sync{Outcome: SyncSucceeded, Began: since.Add(time.Second)}).expect(proxy, ReasonAwaitingSync)
	l.patch(Sync{Outcome: SyncSucceeded, Began: since.Add(time.Minute)}).expect(vip, ReasonNoTrigger)
}

func TestTheVendorsProxyIsTakenOnlyWhereItsVIPIsWrong(t *testing.T) {
	newLife(t, "provider: hetzner", proxy, proxyOn).edit(proxyOff).write(writesVIP).expect(vip, ReasonNoTrigger)

	l := newLife(t, "provider: hetzner", proxy, proxyOn).edit(proxyOff).edit(without(hetznerProxy))
	if l.write(writesVIP).expect(proxy, ReasonTriggerLingers); HeldReason(l.svc) != "ProxyProtocol" {
		t.Errorf("held for %q", HeldReason(l.svc))
	}
}

func TestEvidenceLastsAsLongAsTheControllersFinalizer(t *testing.T) {
	loadBalancer := func(svc *corev1.Service) { svc.Spec.Type = corev1.ServiceTypeLoadBalancer }
	retyped := func() *life {
		return newLife(t, "provider: hetzner", vip, proxyOn, fixture.Claimed).edit(without(hetznerProxy), fixture.ClusterIP)
	}
	retyped().edit(loadBalancer).write(writesVIP).expect(proxy, ReasonTriggerLingers)

	deleted := retyped().edit(func(svc *corev1.Service) { svc.Finalizers = nil })
	if HasAnyCondition(deleted.svc) {
		t.Errorf("left %+v", deleted.svc.Status.Conditions)
	}

	firstSyncFailed := &life{T: t, cfg: deleted.cfg, svc: fixture.New(proxyOn)}
	firstSyncFailed.write(fixture.Claimed).edit(without(hetznerProxy)).write(writesVIP).expect(proxy, ReasonTriggerLingers)
}

func TestATriggerIsRememberedBehindAnother(t *testing.T) {
	noTLS := without("load-balancer.hetzner.cloud/protocol")
	newLife(t, "provider: hetzner", vip, proxyOn, https).edit(without(hetznerProxy)).patch(afterEdit).
		edit(noTLS).patch(afterEdit).expect(proxy, ReasonTriggerLingers)
	newLife(t, "provider: hetzner", vip, proxyOn, https).edit(proxyOff).patch(afterEdit).
		edit(without(hetznerProxy), noTLS).patch(afterEdit).expect(vip, ReasonNoTrigger)
	newLife(t, "provider: scaleway", vip, fixture.Annotated(scaleway+"certificate-ids", "c"), override("Proxy")).
		edit(annotations(nil)).expect(proxy, ReasonAwaitingSync)
}

func TestTheKindOfLoadBalancerStaysWithItsAddress(t *testing.T) {
	const do, prefix = "provider: digitalocean", "service.beta.kubernetes.io/do-loadbalancer-"
	network, regional := fixture.Annotated(prefix+"type", "REGIONAL_NETWORK"), fixture.Annotated(prefix+"type", "REGIONAL")
	sendsProxy := fixture.Annotated(prefix+"enable-proxy-protocol", "true")
	hostname := func(svc *corev1.Service) {
		svc.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: "lb.example.com"}}
	}

	t.Run("pass-through", func(t *testing.T) {
		l := newLife(t, do, vip, network).edit(regional, sendsProxy).patch(afterEdit).write(fixture.Claimed).expect(vip, ReasonWasPassThrough)
		l.edit(override("ignore")).edit(override("Proxy")).expect(vip, ReasonWasPassThrough)
		l.write(hostname).write(fixture.At(vip, address, "2001:db8::1")).expect(vip, ReasonWasPassThrough)
		l.write(fixture.At(vip, "203.0.113.99")).expect(proxy, ReasonAnnotation)
	})
	t.Run("an emptied status ends it", func(t *testing.T) {
		newLife(t, do, vip, network).edit(regional, sendsProxy).write(fixture.At(vip)).write(writesVIP).expect(proxy, "ProxyProtocol")
	})
	t.Run("a dropped type", func(t *testing.T) {
		l := newLife(t, do, vip, regional, sendsProxy).edit(without(prefix + "type")).patch(afterEdit)
		l.write(writesVIP).write(writesVIP).expect(proxy, ReasonUnknownLoadBalancer)
		l.edit(override("VIP")).expect(vip, ReasonAnnotation)
	})
	t.Run("an edit that the controller undoes leaves no false record", func(t *testing.T) {
		newLife(t, do, vip, regional).edit(network).edit(regional, sendsProxy).expect(proxy, "ProxyProtocol")
	})
	t.Run("a sync corrects a Service that was wrongly believed", func(t *testing.T) {
		newLife(t, do, vip, regional, sendsProxy).edit(network).expect(proxy, ReasonAwaitingSync).patch(afterEdit).expect(vip, ReasonPassThrough)
	})
	t.Run("a new pass-through one is let go at once", func(t *testing.T) {
		newLife(t, do, vip, regional, sendsProxy).edit(network).write(fixture.At(vip, "203.0.113.99")).expect(vip, ReasonPassThrough)
	})
	t.Run("a first install", func(t *testing.T) {
		l := &life{T: t, cfg: parse(t, do), svc: fixture.New(regional, sendsProxy, writesVIP)}
		if l.write(fixture.Claimed).patch(Sync{Outcome: SyncFailed}).patch(Sync{Outcome: SyncRunning}); HasAnyCondition(l.svc) {
			t.Fatalf("believed the Service: %+v", l.svc.Status)
		}
		l.patch(Sync{Outcome: SyncSucceeded}).expect(proxy, "ProxyProtocol")
	})
	t.Run("a provider with one kind gets no record", func(t *testing.T) {
		if l := newLife(t, "provider: metallb", vip); HasAnyCondition(l.svc) {
			t.Errorf("got %+v", l.svc.Status)
		}
	})
}

func TestAnUnknownProviderForgetsNothing(t *testing.T) {
	l := newLife(t, "provider: hetzner", proxy, proxyOn)
	known := l.cfg
	l.cfg = config.Default()
	l.edit(without(hetznerProxy)).write(writesVIP)
	l.cfg = known
	l.patch(afterEdit).expect(proxy, ReasonTriggerLingers)
}

func TestHandoverRecordsTheControllersVIPAndLetsGoOnlyWhenAsked(t *testing.T) {
	as := func(plan func(*corev1.Service) Change) fixture.Option {
		return func(svc *corev1.Service) { *svc = *apply(t, plan(svc), svc) }
	}
	ask := as(func(svc *corev1.Service) Change { return PlanHandover(svc, HandoverAsked) })
	for _, rewrite := range []fixture.Option{writesVIP, markedByHoldPolicy} {
		l := newLife(t, "provider: scaleway", vip, fixture.Annotated(scaleway+"certificate-ids", "c"))
		if l.write(ask).patch(afterEdit); Handover(l.svc) != HandoverAsked {
			t.Fatalf("got %+v", l.svc.Status)
		}
		if l.write(rewrite).write(as(PlanHandedOver)); !Held(l.svc) {
			t.Fatalf("let go after a refusal: %+v", l.svc.Status)
		}
		if l.write(ask).write(rewrite).patch(afterEdit); Handover(l.svc) != HandoverRefused {
			t.Fatalf("got %+v", l.svc.Status)
		}
		if l.write(ask).write(as(PlanHandedOver)).patch(afterEdit).expect(proxy, "TLSTermination"); Held(l.svc) {
			t.Errorf("still held: %+v", l.svc.Status)
		}
		if l.write(writesVIP); !Held(l.svc) || Handover(l.svc) != "" {
			t.Errorf("after a controller's downgrade: %+v", l.svc.Status)
		}
	}
}

// The format is stored, so this text must go on being read.
func TestStoredEvidenceIsReadAndUnknownFieldsAreLeft(t *testing.T) {
	svc := fixture.New(fixture.At(vip, address), fixture.Condition(api.ConditionEvidence, api.EvidenceRecorded),
		fixture.Annotated("service.beta.kubernetes.io/do-loadbalancer-type", "REGIONAL"))
	svc.Status.Conditions[0].Message = `{"kind":"PassThrough","addresses":["` + address + `"],"later":1}`
	l := &life{T: t, cfg: parse(t, "provider: digitalocean"), svc: svc}
	if l.patch(afterEdit).expect(vip, ReasonWasPassThrough); l.svc.Status.Conditions[0].Message != svc.Status.Conditions[0].Message {
		t.Errorf("rewrote it as %s", l.svc.Status.Conditions[0].Message)
	}
}
