package ipmode

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestBypassIsNamedOnlyWhereTheLoadBalancerChangesTheBytes(t *testing.T) {
	const ip = "203.0.113.1"
	sendsProxy := fixture.Annotated("load-balancer.hetzner.cloud/uses-proxyprotocol", "true")
	for name, tc := range map[string]struct {
		config string
		svc    *corev1.Service
		named  bool
	}{
		"VIP with PROXY":  {"", fixture.New(sendsProxy, fixture.At(vip, ip)), true},
		"under observe":   {"ipMode: {action: observe}", fixture.New(sendsProxy, fixture.At(vip, ip)), true},
		"Proxy":           {"", fixture.New(sendsProxy, fixture.At(proxy, ip)), false},
		"no address":      {"", fixture.New(sendsProxy), false},
		"plain TCP":       {"ipMode: {when: [Always]}", fixture.New(fixture.At(vip, ip)), false},
		"VIP was ordered": {"", fixture.New(sendsProxy, fixture.At(vip, ip), fixture.Annotated(api.AnnotationIPMode, "VIP")), false},
	} {
		cfg, err := config.Parse([]byte("provider: hetzner\n" + tc.config))
		if err != nil {
			t.Fatal(err)
		}
		got, named := Bypass(Advise(cfg, tc.svc, cfg.Providers().Select(tc.svc, ""), Sync{}), tc.svc)
		if named != tc.named || named && !strings.Contains(got.Message, "pods that call "+ip+" bypass the load balancer") {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
