package e2e

import (
	"fmt"
	"testing"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestACloudDirectorServiceComesUpOnItsPoolsAddress(t *testing.T) {
	c := sharedCluster(t)
	c.useCloud(t, cloud.Behaviour{KeepsStatus: true})
	c.install(t, `config: {provider: vcd, pools: [{name: private, addresses: [192.0.2.100-192.0.2.110]}]}`)

	svc := lab.PlainService("pooled")
	svc.Annotations["lbshim.io/ip-pool"] = "private"
	svc = c.provision(t, svc)
	if got := svc.Status.LoadBalancer.Ingress[0].IP; got != "192.0.2.100" {
		t.Fatalf("it came up on %s", got)
	}
	c.awaitReachableFromOutside(t, svc)
	c.awaitReachable(t, svc)

	c.remove(t, svc)
	apiserver.Eventually(t, func() error {
		claims, err := ipam.NewStore(c.Client, lab.ReleaseNamespace).List(t.Context())
		if len(claims) > 0 {
			return fmt.Errorf("still claimed: %v", claims)
		}
		return err
	})
}
