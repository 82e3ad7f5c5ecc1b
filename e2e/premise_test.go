package e2e

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func (c cluster) setModeByHand(t *testing.T, svc *corev1.Service, mode corev1.LoadBalancerIPMode) {
	t.Helper()
	c.kubectl(t, "patch", "service", svc.Name, "--subresource=status", "--type=json",
		`--patch=[{"op": "add", "path": "/status/loadBalancer/ingress/0/ipMode", "value": "`+string(mode)+`"}]`)
}

func passThroughService(name string) *corev1.Service {
	svc := lab.PlainService(name)
	svc.Annotations[cloud.DigitalOceanType] = "REGIONAL_NETWORK"
	return svc
}

// The other tests prove something only if the lab has the faults of a real cloud.
func TestWithoutLbshim(t *testing.T) {
	c := sharedCluster(t)
	c.uninstall(t)

	t.Run("a patched status cures the reset until the next sync", func(t *testing.T) {
		svc := c.provision(t, lab.ProxyService("patched"))
		c.awaitReset(t, svc)
		c.setModeByHand(t, svc, proxy)
		c.awaitReachable(t, svc)
		patched := c.await(t, svc)
		c.resync(t, svc, 1)
		if lab.Count(c.history(t, patched), vip) == 0 {
			t.Error("the cloud controller did not write VIP back")
		}
		c.awaitReset(t, svc)
	})

	t.Run("Proxy cuts off a pass-through load balancer", func(t *testing.T) {
		svc := c.provision(t, passThroughService("cut-off"))
		c.awaitReachableFromOutside(t, svc)
		c.setModeByHand(t, svc, proxy)
		apiserver.Eventually(t, func() error {
			if _, err := c.FromOutside(t.Context(), svc); err == nil {
				return errors.New("outside traffic still flows")
			}
			return nil
		})
	})
}
