// Package e2e tests the chart and the image on a real cluster, with real packets.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"

	"k8s.io/klog/v2"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestMain(m *testing.M) {
	flag.Parse()
	code, err := runIsolated(context.Background(), m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
	}
	os.Exit(code)
}

func runIsolated(ctx context.Context, m *testing.M) (int, error) {
	if !lab.Isolated() {
		if err := lab.Check(ctx); err != nil {
			return 1, err
		}
		return lab.Isolate(ctx)
	}
	if err := lab.Enter(ctx); err != nil {
		return 1, err
	}
	klog.SetLogger(klog.Logger{}) // The cloud controller's; its errors are Events too.
	defer stopCluster()
	return m.Run(), nil
}

// cluster adds to the lab the steps that tests share. Each ends the test if it fails.
type cluster struct{ *lab.Cluster }

var running struct {
	cluster *lab.Cluster
	options lab.Options
}

// sharedCluster returns the default cluster. The release is as the last test left it, so a test
// begins with install or uninstall, and undoes in t.Cleanup whatever else it changes.
func sharedCluster(t *testing.T) cluster {
	t.Helper()
	return clusterWith(t, lab.Options{})
}

// clusterWith replaces the running cluster, unless that has the same options.
func clusterWith(t *testing.T, options lab.Options) cluster {
	t.Helper()
	if running.cluster == nil || !reflect.DeepEqual(running.options, options) {
		stopCluster()
		started, err := lab.Start(t.Context(), options, func(string) {})
		must(t, err)
		running.cluster, running.options = started, options
	}
	c := cluster{running.cluster}
	t.Cleanup(func() {
		if t.Failed() {
			c.report(t)
			stopCluster() // The next test must not inherit the damage.
		}
	})
	return c
}

func stopCluster() {
	if running.cluster != nil {
		running.cluster.Stop()
		running.cluster = nil
	}
}

func (c cluster) report(t *testing.T) {
	for _, args := range [][]string{
		{"get", "pods,services", "--all-namespaces", "--output=wide"},
		{"get", "events", "--all-namespaces", "--field-selector=type=Warning"},
		{"logs", "--namespace", lab.ReleaseNamespace, "--selector=app.kubernetes.io/name=lbshim", "--all-containers", "--prefix", "--tail=20"},
	} {
		out, _ := c.Kubectl(context.Background(), "", args...)
		t.Logf("kubectl %s\n%s%s", args, out.Stdout, out.Stderr)
	}
}

// install returns when only pods with these values serve. It is quick if nothing changes.
func (c cluster) install(t *testing.T, values string, helmFlags ...string) {
	t.Helper()
	must(t, c.Install(t.Context(), values, helmFlags...))
	must(t, c.Settle(t.Context()))
	// Only a leader writes Events, and an uninstalled release's Lease takes ten seconds to expire.
	if slices.ContainsFunc(c.pods(t), hasPatcher) {
		c.awaitLeader(t, term{})
	}
}

func (c cluster) uninstall(t *testing.T) {
	t.Helper()
	must(t, c.Uninstall(t.Context()))
}

// kubectl also works in t.Cleanup.
func (c cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(context.WithoutCancel(t.Context()), "", args...)
	must(t, err)
	return out.Stdout
}

// useCloud restarts the cloud controller with a behaviour that lasts until the test ends.
func (c cluster) useCloud(t *testing.T, behaviour cloud.Behaviour) {
	t.Helper()
	must(t, c.RestartCloud(t.Context(), behaviour))
	t.Cleanup(func() { c.Cloud.SetBehaviour(cloud.Behaviour{}) })
}

func must(t *testing.T, err error) {
	t.Helper()
	apiserver.Must(t, err)
}
