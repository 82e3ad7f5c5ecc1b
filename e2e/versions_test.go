package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestKubernetes130(t *testing.T) {
	c := clusterWith(t, lab.Options{Version: apiserver.Kubernetes130})
	c.expectInstallCures(t, lab.IPTables)
	created := c.create(t, neutralService("new"))
	c.resync(t, c.await(t, created, hasAddress), 10)
	c.expectAlways(t, created, isHeldOnceItHasAnAddress)
}

func TestKubernetes129WaitsForTheFeatureGate(t *testing.T) {
	const gate = "--feature-gates=LoadBalancerIPMode=true"
	c := clusterWith(t, lab.Options{Version: apiserver.Kubernetes129, KubeProxyFlags: []string{gate}})
	old := c.provision(t, lab.ProxyService("old"))
	c.install(t, "")
	processes := c.containerIDs(t)
	leader := c.awaitLeader(t, term{})
	apiserver.Eventually(t, func() error {
		if patcherMetric(t, leader.pod, "lbshim_ipmode_supported") != 0 {
			return errors.New("the patcher has not noticed that ipMode is dropped")
		}
		return nil
	})

	created := c.provision(t, lab.TLSService("new"))
	c.resync(t, old, 10)
	c.awaitReset(t, old)
	c.expectAlways(t, old, hasMode(""), isUnmarked)
	c.expectAlways(t, created, hasMode(""), isUnmarked)
	if writes := patcherMetric(t, leader.pod, "lbshim_ipmode_writes_total"); writes != 0 {
		t.Errorf("the patcher wrote %v times", writes)
	}
	if logs := c.releaseLogs(t); strings.Count(logs, "drops ipMode") != 1 {
		t.Errorf("the release must say once that the API server drops ipMode:\n%s", logs)
	}
	c.awaitDiagnosis(t, diagnosis{"api-server": "fail: drops ipMode"})

	must(t, c.RestartAPIServer(t.Context(), gate))
	back := time.Now()
	c.await(t, old, isHeld)
	c.await(t, created, isHeld)
	t.Logf("both held %s after the API server came back with the gate on", since(back))
	c.awaitReachable(t, old)
	c.awaitReachable(t, created)
	if !slices.Equal(c.containerIDs(t), processes) {
		t.Error("a container was restarted")
	}
}

func (c cluster) releaseLogs(t *testing.T) string {
	t.Helper()
	var logs strings.Builder
	for _, pod := range c.pods(t) {
		logs.WriteString(c.kubectl(t, "logs", "--namespace", pod.Namespace, pod.Name, "--all-containers"))
	}
	return logs.String()
}
