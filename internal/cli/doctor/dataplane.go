package doctor

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/lbshim/lbshim/internal/cli/kube"
)

// dataplane is a program that routes pods' traffic to Services, and so decides whether ipMode has any effect.
type dataplane struct {
	name string
	// containers and images are patterns for a container's name and for the last part of its image's name.
	containers, images []string
	// since is the first version that honours ipMode, or empty when none is known to. except is a later one that does not.
	since, except string
}

const kubeProxy = "kube-proxy"

var dataplanes = []dataplane{
	{name: kubeProxy, containers: []string{"kube-proxy"}, images: []string{"kube-proxy", "kube-proxy-*64"}, since: "1.30"},
	{name: "Cilium", containers: []string{"cilium-agent"}, images: []string{"cilium"}, since: "1.17", except: "1.18.0"},
	{name: "Antrea", containers: []string{"antrea-agent"}, images: []string{"antrea-agent-*", "antrea-ub*"}, since: "2.0"},
	{name: "kube-router", containers: []string{"kube-router"}, images: []string{"kube-router"}, since: "2.9"},
	{name: "OVN-Kubernetes", containers: []string{"ovnkube-*"}, images: []string{"ovn-kube*"}},
}

func (c *checker) checkDataplane(ctx context.Context) Result {
	list := c.client.AppsV1().DaemonSets("").List
	daemonSets, err := kube.List(ctx, list, metav1.ListOptions{}, func(set *appsv1.DaemonSet) bool {
		// kube-proxy is often switched off with a node selector that matches nothing.
		return set.Status.ObservedGeneration == 0 || set.Status.DesiredNumberScheduled > 0
	})
	if err != nil {
		return result(Unknown, "%s", kube.Explain(err))
	}
	var containers []corev1.Container
	for _, set := range daemonSets {
		containers = append(containers, set.Spec.Template.Spec.Containers...)
	}
	// Some distributions run kube-proxy as static pods. Without the right to list them, the DaemonSets still tell.
	pods, _ := kube.List[*corev1.Pod](ctx, c.client.CoreV1().Pods(metav1.NamespaceSystem).List,
		metav1.ListOptions{LabelSelector: "component=kube-proxy"}, nil)
	for _, pod := range pods {
		containers = append(containers, pod.Spec.Containers...)
	}
	return judgeDataplanes(containers)
}

func judgeDataplanes(containers []corev1.Container) Result {
	besideKubeProxy := slices.ContainsFunc(containers, dataplanes[0].runsIn)
	found := map[string]Result{}
	for _, container := range containers {
		for _, plane := range dataplanes {
			if plane.runsIn(container) {
				verdict := plane.judge(container, besideKubeProxy)
				found[verdict.Message] = verdict
			}
		}
	}
	if len(found) == 0 {
		return result(Unknown, "found none of kube-proxy, Cilium, Antrea, kube-router and OVN-Kubernetes among the pods").
			fix("test it: call a load balancer's IP from a pod, and see that the request passes through the load balancer")
	}
	messages := slices.Sorted(maps.Keys(found))
	rank := []Status{Pass, Unknown, Warn, Fail}
	worst := found[slices.MaxFunc(messages, func(a, b string) int {
		return slices.Index(rank, found[a].Status) - slices.Index(rank, found[b].Status)
	})]
	worst.Message = strings.Join(messages, "; ")
	return worst
}

func (d dataplane) runsIn(container corev1.Container) bool {
	name, _ := splitImage(container.Image)
	return matchesAny(d.containers, container.Name) || matchesAny(d.images, name)
}

func (d dataplane) judge(container corev1.Container, besideKubeProxy bool) Result {
	if d.since == "" {
		return result(Warn, "%s apparently ignores ipMode", d.name).
			fix("keep your workaround until a call from a pod is seen to pass through the load balancer")
	}
	_, tag := splitImage(container.Image)
	running, err := version.ParseGeneric(tag)
	if err != nil {
		return result(Unknown, "%s honours ipMode from %s, but its image shows no version", d.name, d.since)
	}
	var ignores Result
	switch {
	case d.except != "" && running.EqualTo(version.MustParseGeneric(d.except)):
		ignores = result(Fail, "%s %s ignores ipMode", d.name, running).fix("upgrade %s past %s", d.name, d.except)
	case running.AtLeast(version.MustParseGeneric(d.since)), d.name == kubeProxy && hasIPModeGate(container):
		return result(Pass, "%s %s honours ipMode", d.name, running)
	default:
		ignores = result(Fail, "%s %s ignores ipMode", d.name, running).fix("upgrade %s to %s or later", d.name, d.since)
	}
	if besideKubeProxy && d.name != kubeProxy {
		ignores.Status = Warn
		ignores.Message += ", which matters if it handles Services in kube-proxy's place"
	}
	return ignores
}

func hasIPModeGate(container corev1.Container) bool {
	return strings.Contains(strings.Join(slices.Concat(container.Command, container.Args), " "), "LoadBalancerIPMode=true")
}

// splitImage turns host:5000/path/name:tag@digest into name and tag.
func splitImage(image string) (name, tag string) {
	image, _, _ = strings.Cut(image, "@")
	name, tag, _ = strings.Cut(path.Base(image), ":")
	return name, tag
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
