package e2e

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var soak = flag.Duration("soak", 0, "how long TestSoak repeats the rollouts")

// rollouts are the ways in which the pods are replaced. Each differs from the one before it.
var rollouts = []struct {
	name string
	run  func(*testing.T, cluster)
}{
	{"rolling restart", func(t *testing.T, c cluster) {
		c.kubectl(t, "rollout", "restart", "--namespace", lab.ReleaseNamespace, "deployment/"+lab.Release)
		must(t, c.Settle(t.Context()))
	}},
	{"helm upgrade to another image", func(t *testing.T, c cluster) {
		c.install(t, "", "--set", "image.tag="+lab.NextVersion)
	}},
	{"config change", func(t *testing.T, c cluster) {
		c.install(t, "config: {policy: {mode: enforce}}", "--set", "image.tag="+lab.NextVersion)
	}},
}

func (c cluster) expectAllReplaced(t *testing.T, rollout func(*testing.T, cluster)) {
	t.Helper()
	before := c.containerIDs(t)
	rollout(t, c)
	if slices.ContainsFunc(c.containerIDs(t), func(id string) bool { return slices.Contains(before, id) }) {
		t.Fatal("a container outlived the rollout")
	}
}

func TestRolloutsGoUnnoticed(t *testing.T) {
	sharedCluster(t).install(t, "")
	for _, rollout := range rollouts {
		t.Run(rollout.name, func(t *testing.T) {
			c := sharedCluster(t)
			load := c.startLoad(t)
			began := time.Now()
			c.expectAllReplaced(t, rollout.run)
			t.Logf("the rollout took %s", since(began))
			load.expectUnharmed(t)
		})
	}
}

func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("run it with `make soak`")
	}
	c := sharedCluster(t)
	c.install(t, "")
	load := c.startLoad(t)
	var count int
	for began := time.Now(); time.Since(began) < *soak; count++ {
		c.expectAllReplaced(t, rollouts[count%len(rollouts)].run)
	}
	t.Logf("%d rollouts", count)
	load.expectUnharmed(t)
}

func TestBadConfigLeavesTheOldPodsServing(t *testing.T) {
	c := sharedCluster(t)
	c.install(t, "")
	old, serving := c.pods(t), c.containerIDs(t)
	load := c.startLoad(t)

	// The chart's schema cannot see this mistake, so it reaches a pod.
	must(t, c.Install(t.Context(), "config: {pools: [{name: private, addresses: [192.0.2.0/33]}]}", "--wait=hookOnly"))

	said := c.awaitCrash(t)
	if !strings.Contains(said, "pools[0].addresses") || !strings.Contains(said, "192.0.2.0/33") {
		t.Errorf("the new pod must name the field and the cause, and said: %s", said)
	}
	t.Logf("the new pod said: %s", said)
	present := c.containerIDs(t)
	if slices.ContainsFunc(serving, func(id string) bool { return !slices.Contains(present, id) }) {
		t.Error("an old pod was stopped")
	}

	t.Log("a drain replaces each old pod")
	replicaSet := old[0].Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	for _, pod := range old {
		apiserver.Eventually(t, func() error {
			return c.Client.CoreV1().Pods(pod.Namespace).EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}})
		})
		c.awaitReadyPods(t, replicaSet, len(old), func(other *corev1.Pod) bool { return other.UID != pod.UID })
	}
	load.expectUnharmed(t)

	t.Log("a container of an old pod restarts")
	replaced := c.awaitReadyPods(t, replicaSet, len(old), func(*corev1.Pod) bool { return true })[0]
	must(t, c.KillContainer(t.Context(), &replaced, patcherContainer))
	c.awaitReadyPods(t, replicaSet, 1, func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.ContainerStatuses, func(container corev1.ContainerStatus) bool {
			return container.RestartCount == 1 && container.Ready
		})
	})

	c.install(t, "")
}

// awaitReadyPods waits until a ReplicaSet, given by its hash, has that many ready pods that pass the test.
func (c cluster) awaitReadyPods(t *testing.T, replicaSet string, want int, test func(*corev1.Pod) bool) (ready []corev1.Pod) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		ready = slices.DeleteFunc(c.pods(t), func(pod corev1.Pod) bool {
			return pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != replicaSet || !lab.Ready(&pod) || !test(&pod)
		})
		if len(ready) != want {
			return fmt.Errorf("%d such pods are ready, want %d", len(ready), want)
		}
		return nil
	})
	return ready
}

// awaitCrash returns the last words of a container that ended with an error, as kubectl describe shows them.
func (c cluster) awaitCrash(t *testing.T) (said string) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		for _, pod := range c.pods(t) {
			for _, container := range pod.Status.ContainerStatuses {
				if end := container.LastTerminationState.Terminated; end != nil && end.ExitCode != 0 {
					said = end.Message
					return nil
				}
			}
		}
		return errors.New("no container has failed")
	})
	return said
}

func TestAnotherPatcherLeadsWhenTheLeaderIsKilled(t *testing.T) {
	c := sharedCluster(t)
	c.install(t, "")
	first := c.awaitLeader(t, term{})
	load := c.startLoad(t)

	killed := time.Now()
	must(t, c.KillContainer(t.Context(), first.pod, patcherContainer))
	second := c.awaitLeader(t, first)

	expectWithin(t, "from the kill to a new leader", second.began.Sub(killed), 20*time.Second)
	load.expectUnharmed(t)
	c.useCloud(t, cloud.Behaviour{KeepsStatus: true})
	c.awaitPatcherPass(t)
}

// expectWithin is for promises that timers decide, not the machine's speed.
func expectWithin(t *testing.T, what string, took, limit time.Duration) {
	t.Helper()
	t.Logf("%s: %s", what, took.Round(time.Millisecond))
	if took > limit {
		t.Errorf("that is over the limit of %s", limit)
	}
}

func since(began time.Time) time.Duration { return time.Since(began).Round(100 * time.Millisecond) }
