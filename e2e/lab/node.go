package lab

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	// NodeName names the lab's one node.
	NodeName = "lab"
	// ProviderID makes `provider: auto` find Scaleway.
	ProviderID = "scaleway://instance/fr-par-1/lab"
	// Registry is where a test may serve images to the node, over plain HTTP.
	Registry = gatewayIP + ":5000"
)

//go:embed node
var nodeFiles embed.FS

func (c *Cluster) startNode(ctx context.Context) error {
	if err := errors.Join(c.writeNodeFiles(), c.writeNodeKubeconfig()); err != nil {
		return err
	}
	kubelet, err := apiserver.KubernetesProgram("kubelet", c.options.Version)
	if err != nil {
		return err
	}
	images, err := filepath.Glob(filepath.Join(os.Getenv(workspaceVariable), "*.tar"))
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "nsenter", append([]string{enterNode, "bash", "node.sh", kubelet}, images...)...)
	cmd.Dir = c.dir
	cmd.Env = append(cmd.Environ(), "NODE_NAME="+NodeName, "NODE_IP="+NodeIP)
	cmd.SysProcAttr = nodeNamespaces()
	if c.node, err = apiserver.StartProcess(cmd, c.path("node.log")); err != nil {
		return err
	}
	c.onStop(c.node.Kill)
	return c.node.WaitUntil(ctx, func() error { return c.nodeReady(ctx) })
}

// KillContainer ends one of a pod's containers with SIGKILL. The kubelet then restarts it.
func (c *Cluster) KillContainer(ctx context.Context, pod *corev1.Pod, name string) error {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if container.Name == name {
			id := strings.TrimPrefix(container.ContainerID, "containerd://")
			return c.ctr(ctx, "tasks", "kill", "--signal=SIGKILL", id)
		}
	}
	return fmt.Errorf("pod %s has no container %s", pod.Name, name)
}

// ImportImage loads an OCI archive into the node.
func (c *Cluster) ImportImage(ctx context.Context, archive string) error {
	return c.ctr(ctx, "images", "import", archive)
}

func (c *Cluster) ctr(ctx context.Context, args ...string) error {
	socket := fmt.Sprintf("/proc/%d/root/run/containerd/containerd.sock", c.node.PID())
	return run(ctx, "ctr", append([]string{"--address", socket, "--namespace=k8s.io"}, args...)...)
}

func (c *Cluster) nodeReady(ctx context.Context) error {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, NodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		return fmt.Errorf("the node is not ready: %v", node.Status.Conditions)
	}
	return nil
}

func (c *Cluster) writeNodeFiles() error {
	files, err := template.ParseFS(nodeFiles, "node/*")
	if err != nil {
		return err
	}
	settings := struct{ Dir, SandboxImage, CNIPlugins, PodRange, ProviderID, Registry string }{
		c.dir, workloadImage, cniPlugins(), podRange, cmp.Or(c.options.ProviderID, ProviderID), Registry,
	}
	for _, file := range files.Templates() {
		var content strings.Builder
		if err := file.Execute(&content, settings); err != nil {
			return err
		}
		if err := os.WriteFile(c.path(file.Name()), []byte(content.String()), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) writeNodeKubeconfig() error {
	server, err := url.Parse(c.Config.Host)
	if err != nil {
		return err
	}
	config := rest.CopyConfig(c.Config)
	config.Host = "https://" + gatewayIP + ":" + server.Port()
	path, err := c.WriteKubeconfig(config)
	if err != nil {
		return err
	}
	return os.Rename(path, c.path("kubeconfig"))
}
