package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const patcherWrites = "lbshim_ipmode_writes_total"

// Without the webhook, each sync stores VIP, so the patcher and the cloud controller write the same status.
func TestThePatcherAgainstABusyCloudController(t *testing.T) {
	c := sharedCluster(t)
	c.uninstall(t)
	c.install(t, "webhook: {enabled: false}")
	leader := c.awaitLeader(t, term{}).pod

	t.Run("it backs off when every write is undone", func(t *testing.T) {
		svc := c.await(t, c.create(t, lab.ProxyService("contested")), isHeld)
		began, before := time.Now(), patcherMetric(t, leader, patcherWrites, "ok")
		edits := repeat(t, func(ctx context.Context, _ int) error { return lab.Touch(ctx, c.Server, svc) })
		c.awaitEvent(t, svc, "IPModeContested")
		(&load{cluster: c, services: []*corev1.Service{svc}}).awaitSyncs(t, 100)
		edits.expectNoFailure(t, "edits")

		writes, took := patcherMetric(t, leader, patcherWrites, "ok")-before, time.Since(began)
		t.Logf("%v writes in %s, against %d cloud syncs", writes, since(began), c.Cloud.Syncs(svc))
		if contested := patcherMetric(t, leader, "lbshim_ipmode_contested_total"); writes >= took.Seconds() || contested == 0 {
			t.Errorf("%v writes in %s, and the contest counted %v times", writes, took, contested)
		}
	})

	t.Run("it never restores a stale address", func(t *testing.T) {
		for i := range 4 {
			svc := c.provision(t, lab.ProxyService(fmt.Sprintf("moving-%d", i)))
			edits := repeat(t, func(ctx context.Context, _ int) error { return lab.Touch(ctx, c.Server, svc) })
			want := []string{svc.Status.LoadBalancer.Ingress[0].IP, fmt.Sprintf("192.0.2.%d", 210+i), fmt.Sprintf("192.0.2.%d", 220+i)}
			for _, ip := range want[1:] {
				c.edit(t, svc, func(svc *corev1.Service) { svc.Spec.LoadBalancerIP = ip })
				c.await(t, svc, hasIP(ip))
			}
			edits.expectNoFailure(t, "edits")
			c.await(t, svc, isHeld)

			var stored []string
			for _, revision := range c.history(t, svc) {
				stored = append(stored, revision.Status.LoadBalancer.Ingress[0].IP)
			}
			if got := slices.Compact(stored); !slices.Equal(got, want) {
				t.Errorf("%s had the addresses %v, want %v", svc.Name, got, want)
			}
		}
	})
	c.uninstall(t)
}

func TestDeletingANamespaceMidwayIsQuiet(t *testing.T) {
	c := sharedCluster(t)
	c.install(t, "")
	leader := c.awaitLeader(t, term{}).pod
	load := c.startLoad(t)
	began, failedWrites := time.Now(), patcherMetric(t, leader, patcherWrites, "error")

	namespace := c.Namespace(t, "doomed", nil)
	for i := range 5 {
		svc := lab.ProxyService(fmt.Sprintf("doomed-%d", i))
		svc.Namespace = namespace
		c.create(t, svc)
	}
	must(t, c.Client.CoreV1().Namespaces().Delete(t.Context(), namespace, metav1.DeleteOptions{}))
	apiserver.Eventually(t, func() error {
		if _, err := c.Client.CoreV1().Namespaces().Get(t.Context(), namespace, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s is not gone: %w", namespace, err)
		}
		return nil
	})

	load.expectUnharmed(t)
	log, err := c.Kubectl(t.Context(), "", "logs", "--namespace", leader.Namespace, leader.Name, "--all-containers", "--since-time", began.Format(time.RFC3339))
	must(t, err)
	if failed := patcherMetric(t, leader, patcherWrites, "error") - failedWrites; failed > 0 || strings.Contains(log.Stdout, `"level":"ERROR"`) {
		t.Errorf("%v writes failed, and the leader logged:\n%s", failed, log.Stdout)
	}
}
