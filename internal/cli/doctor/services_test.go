package doctor

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestAnIntentThatIsNotInEffectWarns(t *testing.T) {
	svc := fixture.New(fixture.Named("shop", "web"), fixture.Annotated("lbshim.io/proxy-protocol", "true"))
	c := &checker{}
	c.cfg, c.detected, c.services = config.Default(), "hetzner", []*corev1.Service{svc}
	expect(t, "untranslated", c.checkServices(t.Context()), Warn, "not in effect on shop/web")
	svc.Annotations["load-balancer.hetzner.cloud/uses-proxyprotocol"] = "true"
	expect(t, "translated", c.checkServices(t.Context()), Pass, "")
}

func TestTheBypassIsNamedBeforeTheInstall(t *testing.T) {
	svc := fixture.New(fixture.Claimed, fixture.Annotated("load-balancer.hetzner.cloud/uses-proxyprotocol", "true"),
		fixture.At(corev1.LoadBalancerIPModeVIP, "203.0.113.1"))
	c := &checker{cfg: config.Default(), detected: "hetzner", services: []*corev1.Service{svc}}
	expect(t, "VIP", c.checkServices(t.Context()), Warn, "default/edge: pods that call 203.0.113.1 bypass the load balancer")
}
