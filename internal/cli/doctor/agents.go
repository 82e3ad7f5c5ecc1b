package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/cli/kube"
)

// agent is a dataplane as it runs on some nodes.
type agent struct {
	*dataplane
	image string
	// settings are its arguments, its environment and its config, as far as they could be read.
	settings string
	// unread is set when it has a config that is not among them.
	unread bool
}

func (c *checker) findAgents(ctx context.Context) ([]agent, error) {
	daemonSets, err := kube.List(ctx, c.client.AppsV1().DaemonSets("").List, metav1.ListOptions{}, func(set *appsv1.DaemonSet) bool {
		// kube-proxy is often switched off with a node selector that matches nothing.
		return set.Status.ObservedGeneration == 0 || set.Status.DesiredNumberScheduled > 0
	})
	if err != nil {
		return nil, err
	}
	agents := k3sAgents(c.nodes)
	for _, set := range daemonSets {
		agents = append(agents, c.agentsIn(ctx, set.Namespace, &set.Spec.Template.Spec)...)
	}
	// Some distributions run kube-proxy as static pods. Without the right to list them, the DaemonSets still tell.
	pods, _ := kube.List[*corev1.Pod](ctx, c.client.CoreV1().Pods(metav1.NamespaceSystem).List,
		metav1.ListOptions{LabelSelector: "component=kube-proxy"}, nil)
	for _, pod := range pods {
		agents = append(agents, c.agentsIn(ctx, pod.Namespace, &pod.Spec)...)
	}
	return agents, nil
}

// k3sAgents are the kube-proxy that is built into k3s, unless a server has switched it off for all.
func k3sAgents(nodes []*corev1.Node) []agent {
	var agents []agent
	for _, node := range nodes {
		args, version := node.Annotations["k3s.io/node-args"], node.Status.NodeInfo.KubeletVersion
		if strings.Contains(args, `"--disable-kube-proxy"`) && !strings.Contains(args, `"--disable-kube-proxy","false"`) {
			return nil
		}
		if strings.Contains(version, "+k3s") {
			agents = append(agents, agent{dataplane: kubeProxy, image: "k3s:" + version, settings: args})
		}
	}
	return agents
}

func (c *checker) agentsIn(ctx context.Context, namespace string, pod *corev1.PodSpec) []agent {
	var agents []agent
	for _, container := range pod.Containers {
		at := slices.IndexFunc(dataplanes, func(d *dataplane) bool { return d.runsIn(container) })
		if at < 0 {
			continue
		}
		found := agent{dataplane: dataplanes[at], image: container.Image,
			settings: strings.Join(slices.Concat(container.Command, container.Args), " ")}
		for _, variable := range container.Env {
			found.settings += "\n" + variable.Name + "=" + variable.Value
		}
		var config string
		switch found.dataplane {
		case kubeProxy:
			config, found.unread = c.readKubeProxyConfig(ctx, namespace, pod)
			found.unread = found.unread && strings.Contains(found.settings, "--config")
		case cilium:
			config, found.unread = c.readConfigMap(ctx, namespace, "cilium-config")
		case calico:
			config, found.unread = c.readFelixConfig(ctx)
		}
		found.settings += "\n" + config
		agents = append(agents, found)
	}
	return agents
}

func (c *checker) readKubeProxyConfig(ctx context.Context, namespace string, pod *corev1.PodSpec) (text string, unread bool) {
	for _, volume := range pod.Volumes {
		if volume.ConfigMap != nil {
			files, _ := c.readConfigMap(ctx, namespace, volume.ConfigMap.Name)
			text += files
		}
	}
	return text, !strings.Contains(text, "KubeProxyConfiguration")
}

func (c *checker) readConfigMap(ctx context.Context, namespace, name string) (text string, unread bool) {
	configMap, err := c.client.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", true
	}
	for key, value := range configMap.Data {
		text += key + ": " + value + "\n"
	}
	return text, false
}

func (c *checker) readFelixConfig(ctx context.Context) (text string, unread bool) {
	var felix struct{ Spec struct{ BPFEnabled bool } }
	data, err := c.client.Discovery().RESTClient().Get().AbsPath("/apis/crd.projectcalico.org/v1/felixconfigurations/default").DoRaw(ctx)
	if err != nil || json.Unmarshal(data, &felix) != nil {
		return "", !apierrors.IsNotFound(err)
	}
	return fmt.Sprint("bpfEnabled: ", felix.Spec.BPFEnabled), false
}
