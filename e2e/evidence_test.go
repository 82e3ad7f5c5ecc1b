package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
)

// failSyncs names an address that the cloud cannot parse.
func failSyncs(svc *corev1.Service) { svc.Spec.LoadBalancerIP = "203.0.113.999" }

func TestProxyStaysWhileTheSyncFails(t *testing.T) {
	for name, behaviour := range map[string]cloud.Behaviour{
		"the cloud rewrites the status": {},
		"the cloud keeps the status":    {KeepsStatus: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedCluster(t)
			c.install(t, "")
			c.useCloud(t, behaviour)
			svc := c.await(t, c.create(t, lab.ProxyService("failing")), isHeld)

			c.edit(t, svc, func(svc *corev1.Service) {
				svc.Annotations[cloud.ScalewayProxyV2] = "false"
				failSyncs(svc)
			})
			c.awaitEvent(t, svc, "SyncLoadBalancerFailed")
			c.awaitPatcherPass(t)
			c.awaitReachable(t, svc)
			out, err := c.lbshim(t, "status")
			if err != nil || !strings.Contains(out.Stdout, "AwaitingSync") || !strings.Contains(out.Stderr, "lbshim.io/ip-mode: VIP") {
				t.Errorf("status must name the wait and the way out: %v\n%s%s", err, out.Stdout, out.Stderr)
			}
			c.expectAlways(t, svc, isHeld)

			c.edit(t, svc, func(svc *corev1.Service) {
				turnProxyOff(svc)
				svc.Spec.LoadBalancerIP = ""
			})
			c.await(t, svc, hasMode(vip), isUnmarked)
			c.awaitReachable(t, svc)
		})
	}
}

// expectHandover returns the message for the Service.
func (c cluster) expectHandover(t *testing.T, svc *corev1.Service, want string, flags ...string) string {
	t.Helper()
	out, err := c.lbshim(t, append([]string{"handover", svc.Name, "-o", "json"}, flags...)...)
	must(t, err)
	var report struct {
		Needed   bool
		Services []struct{ Result, Message string }
	}
	must(t, json.Unmarshal([]byte(out.Stdout), &report))
	if len(report.Services) != 1 || report.Services[0].Result != want || report.Needed != (want != "done") {
		t.Fatalf("want %s, got %s", want, out.Stdout)
	}
	if _, left := c.await(t, svc).Annotations["lbshim.io/handover"]; left {
		t.Error("the annotation is left on the Service")
	}
	return report.Services[0].Message
}

func TestHandoverSaysWhenItProvesNothing(t *testing.T) {
	expectUnknown := func(t *testing.T, c cluster, svc *corev1.Service, says string, flags ...string) {
		t.Helper()
		if message := c.expectHandover(t, svc, "unknown", flags...); !strings.Contains(message, says) {
			t.Errorf("no %q in %q", says, message)
		}
		c.expectAlways(t, svc, isHeld)
	}

	t.Run("the sync fails, or lbshim is down", func(t *testing.T) {
		c := sharedCluster(t)
		c.install(t, "")
		svc := c.await(t, c.create(t, lab.ProxyService("unproved")), isHeld)
		expectUnknown(t, c, svc, "would make", "--dry-run")
		if revisions := c.history(t, svc); len(revisions) != 1 {
			t.Errorf("the dry run stored %v", revisions[1])
		}
		c.expectHandover(t, svc, "not-yet")
		if out, err := c.lbshim(t, "handover", "-n", "mistyped"); err == nil {
			t.Errorf("a namespace that does not exist is no answer: %s", out.Stdout)
		}

		c.edit(t, svc, failSyncs)
		expectUnknown(t, c, svc, "sync failed")

		c.stopAllReplicas(t)
		expectUnknown(t, c, svc, "could store VIP")
		c.scale(t, 2)
		must(t, c.Settle(t.Context()))
	})

	t.Run("the cloud keeps the status", func(t *testing.T) {
		c := sharedCluster(t)
		c.install(t, "config: {provider: vcd, ipMode: {when: [Always]}}")
		c.useCloud(t, cloud.Behaviour{KeepsStatus: true})
		expectUnknown(t, c, c.await(t, c.create(t, lab.PlainService("kept")), isHeld), "a sync proves nothing")
	})
}
