package lab

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	// Release also names the chart's Deployment, Service, Lease and webhook configurations.
	Release = apiserver.ReleaseName
	// ReleaseNamespace enforces the restricted Pod Security level.
	ReleaseNamespace = apiserver.ReleaseNamespace
)

// Install installs or upgrades the checkout's chart with these values, which replace the last ones.
func (c *Cluster) Install(ctx context.Context, values string, helmFlags ...string) error {
	root, err := apiserver.Root()
	if err != nil {
		return err
	}
	return c.InstallChart(ctx, filepath.Join(root, "charts", "lbshim"), values, helmFlags...)
}

// InstallChart is Install for any copy of the chart. It returns when `helm --wait` does.
func (c *Cluster) InstallChart(ctx context.Context, chart, values string, helmFlags ...string) error {
	_, err := c.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name:   ReleaseNamespace,
		Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	_, err = c.Helm(ctx, values, append([]string{
		"upgrade", "--install", Release, chart, "--namespace", ReleaseNamespace, "--values", "-", "--wait", "--timeout=2m",
		"--set", "image.repository=" + Repository + ",image.tag=" + Version,
	}, helmFlags...)...)
	return err
}

// Uninstall removes the release, if there is one, and waits until its pods are gone.
func (c *Cluster) Uninstall(ctx context.Context) error {
	if _, err := c.Helm(ctx, "", "uninstall", Release, "--namespace", ReleaseNamespace, "--ignore-not-found"); err != nil {
		return err
	}
	return c.Settle(ctx)
}

// Pods returns the pods of the release's Deployment, also those that are ending.
func (c *Cluster) Pods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := c.Client.CoreV1().Pods(ReleaseNamespace).List(ctx, metav1.ListOptions{
		LabelSelector: "app.kubernetes.io/name=lbshim,pod-template-hash",
	})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// Settle waits until the release has just the pods that it wants, and its Service leads to them.
func (c *Cluster) Settle(ctx context.Context) error {
	return apiserver.Poll(ctx, func() error {
		replicas, err := c.rolledOutReplicas(ctx)
		if err != nil {
			return err
		}
		pods, err := c.Pods(ctx)
		if err != nil {
			return err
		}
		if len(pods) != replicas {
			return fmt.Errorf("the release has %d pods and wants %d", len(pods), replicas)
		}
		for i := range pods {
			if !Ready(&pods[i]) {
				return fmt.Errorf("pod %s is not ready", pods[i].Name)
			}
		}
		if replicas == 0 {
			return nil
		}
		return c.dialWebhook(ctx)
	})
}

func (c *Cluster) rolledOutReplicas(ctx context.Context) (int, error) {
	deployment, err := c.Client.AppsV1().Deployments(ReleaseNamespace).Get(ctx, Release, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return 0, nil
	case err != nil:
		return 0, err
	case deployment.Status.ObservedGeneration != deployment.Generation || deployment.Status.UpdatedReplicas != *deployment.Spec.Replicas:
		return 0, fmt.Errorf("the Deployment is rolling out: %s", deployment.Status.String())
	}
	return int(*deployment.Spec.Replicas), nil
}

func (c *Cluster) dialWebhook(ctx context.Context) error {
	svc, err := c.Client.CoreV1().Services(ReleaseNamespace).Get(ctx, Release, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	dialer := net.Dialer{Timeout: time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(svc.Spec.ClusterIP, strconv.Itoa(int(svc.Spec.Ports[0].Port))))
	if err != nil {
		return err
	}
	return conn.Close()
}
