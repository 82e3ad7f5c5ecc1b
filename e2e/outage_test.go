package e2e

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func (c cluster) scale(t *testing.T, replicas int) {
	t.Helper()
	c.kubectl(t, "scale", "--namespace", lab.ReleaseNamespace, "deployment/"+lab.Release, "--replicas", strconv.Itoa(replicas))
}

func (c cluster) stopAllReplicas(t *testing.T) {
	t.Helper()
	c.scale(t, 0)
	must(t, c.Settle(t.Context()))
}

// expectCloudWorksAlone has the cloud controller delete a Service that lbshim holds and provision a new one.
func (c cluster) expectCloudWorksAlone(t *testing.T, held *corev1.Service) (provisioned *corev1.Service) {
	t.Helper()
	began := time.Now()
	c.remove(t, held)
	if _, exists := c.Cloud.Balancer(held); exists {
		t.Error("the load balancer outlived its Service")
	}
	provisioned = c.provision(t, lab.ProxyService("born-in-outage"))
	t.Logf("the cloud controller deleted one and provisioned one in %s", since(began))
	c.awaitReset(t, provisioned)
	return provisioned
}

func TestOutageWithoutTheHoldPolicy(t *testing.T) {
	c := sharedCluster(t)
	c.install(t, "")
	doomed := c.await(t, c.create(t, neutralService("doomed")), isHeld)
	load := c.startLoad(t, lab.ProxyService("load-proxy"), lab.TLSService("load-tls"))
	last := c.awaitLeader(t, term{})

	c.stopAllReplicas(t)
	// Nothing syncs this one again, so only the patcher can repair it.
	idle := c.expectCloudWorksAlone(t, doomed)
	load.awaitSyncs(t, 10)
	for _, svc := range load.services {
		c.await(t, svc, hasMode(vip))
	}

	c.scale(t, 2)
	leader := c.awaitLeader(t, last)
	all := append([]*corev1.Service{idle}, load.services...)
	for _, svc := range all {
		c.await(t, svc, isHeld)
	}
	expectWithin(t, "from a patcher leading to the last repair", time.Since(leader.began), 5*time.Second)
	for _, svc := range all {
		c.awaitReachable(t, svc)
	}
	load.edits.expectNoFailure(t, "edits")
	must(t, c.Settle(t.Context()))
}

var servesHoldPolicy = lab.Options{APIServerFlags: apiserver.MutatingPolicyFlags()}

func TestOutageWithTheHoldPolicy(t *testing.T) {
	c := clusterWith(t, servesHoldPolicy)
	c.install(t, "")
	doomed := c.await(t, c.create(t, neutralService("doomed")), isHeld)
	turnedOff := c.await(t, c.create(t, lab.ProxyService("turned-off")), isHeld)
	load := c.startLoad(t, lab.ProxyService("load-proxy"), lab.TLSService("load-tls"))

	c.stopAllReplicas(t)
	unmanaged := c.expectCloudWorksAlone(t, doomed)
	c.edit(t, turnedOff, turnProxyOff)
	load.awaitSyncs(t, 20)
	c.await(t, turnedOff, isHeld)

	c.scale(t, 2)
	c.awaitReachable(t, c.await(t, unmanaged, isHeld))
	// The controller's status write can hide that its sync followed the edit, so only a new one is sure to count.
	must(t, lab.Touch(t.Context(), c.Server, turnedOff))
	c.await(t, turnedOff, hasMode(vip), isUnmarked)
	must(t, c.Settle(t.Context()))
	load.expectAlwaysHeld(t)
	load.edits.expectNoFailure(t, "edits")
}

func TestAPIServerRestartTakesNothingBack(t *testing.T) {
	c := sharedCluster(t)
	// The node's components take up to a minute to notice the return. Spare the next test that.
	t.Cleanup(stopCluster)
	c.install(t, "")
	processes := c.containerIDs(t)
	leader := c.awaitLeader(t, term{})
	load := c.startLoad(t)

	c.StopAPIServer()
	apiserver.Eventually(t, func() error {
		if patcherMetric(t, leader.pod, "lbshim_leader") == 1 {
			return errors.New("the patcher still thinks that it leads")
		}
		return nil
	})
	must(t, c.RestartAPIServer(t.Context()))
	back := time.Now()

	c.useCloud(t, cloud.Behaviour{})
	load.expectAlwaysHeld(t)
	c.useCloud(t, cloud.Behaviour{KeepsStatus: true})
	c.awaitPatcherPass(t)
	t.Logf("the patcher was at work again %s after the API server", since(back))
	for _, svc := range load.services {
		c.expectAlways(t, svc, isHeld)
	}
	if !slices.Equal(c.containerIDs(t), processes) {
		t.Error("a container was restarted")
	}
}
