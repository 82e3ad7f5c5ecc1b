package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/probe"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// Namespace holds the backend and the client. A Service must be there to reach the backend.
const Namespace = metav1.NamespaceDefault

const (
	httpPort  = 80
	httpsPort = 443
)

// PlainService is a LoadBalancer on port 80, to a backend that takes only plain HTTP.
func PlainService(name string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name, Annotations: map[string]string{}},
		Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeLoadBalancer,
			Selector: map[string]string{"app": "backend"},
			Ports:    []corev1.ServicePort{{Name: "web", Port: httpPort, TargetPort: intstr.FromInt32(probe.PlainPort)}},
		},
	}
}

// ProxyService has Scaleway's balancer send PROXY v2, to a backend that requires it.
func ProxyService(name string) *corev1.Service {
	svc := PlainService(name)
	svc.Annotations[cloud.ScalewayProxyV2] = "true"
	svc.Spec.Ports[0].TargetPort = intstr.FromInt32(probe.ProxyPort)
	return svc
}

// TLSService has Scaleway's balancer end TLS on port 443, for a backend that takes only plain HTTP.
func TLSService(name string) *corev1.Service {
	svc := PlainService(name)
	svc.Annotations[cloud.ScalewayCertificates] = "443:6f1b0c52-0000-4000-8000-000000000001"
	svc.Spec.Ports[0].Port = httpsPort
	return svc
}

// URL addresses the first port of svc's load balancer, with HTTPS on 443. svc must have an IP.
func URL(svc *corev1.Service) string {
	scheme, port := "http", svc.Spec.Ports[0].Port
	if port == httpsPort {
		scheme = "https"
	}
	return scheme + "://" + net.JoinHostPort(svc.Status.LoadBalancer.Ingress[0].IP, strconv.Itoa(int(port)))
}

// FromPod has the client pod call svc's load balancer, and returns the address that the backend saw.
func (c *Cluster) FromPod(ctx context.Context, svc *corev1.Service) (string, error) {
	client := net.JoinHostPort(c.ClientIP, strconv.Itoa(probe.ClientPort))
	return probe.Get(ctx, nil, "http://"+client+"/?url="+url.QueryEscape(URL(svc)))
}

// IsReset reports whether FromPod failed because the backend reset the connection.
func IsReset(err error) bool { return err != nil && strings.Contains(err.Error(), "connection reset") }

// FromOutside calls svc's load balancer from OutsideIP, and returns the address that the backend saw.
func (c *Cluster) FromOutside(ctx context.Context, svc *corev1.Service) (string, error) {
	return probe.Get(ctx, &net.TCPAddr{IP: net.ParseIP(OutsideIP)}, URL(svc))
}

func (c *Cluster) startWorkloads(ctx context.Context) error {
	pods := c.Client.CoreV1().Pods(Namespace)
	for _, role := range []string{"backend", "client"} {
		// The namespace's ServiceAccount may not exist yet.
		err := apiserver.Poll(ctx, func() error {
			_, err := pods.Create(ctx, workloadPod(role), metav1.CreateOptions{})
			return err
		})
		if err != nil {
			return err
		}
	}
	_, backendErr := c.waitForPod(ctx, "backend")
	client, err := c.waitForPod(ctx, "client")
	if err = errors.Join(backendErr, err); err != nil {
		return err
	}
	c.ClientIP = client.Status.PodIP
	return nil
}

func (c *Cluster) waitForPod(ctx context.Context, name string) (pod *corev1.Pod, err error) {
	err = apiserver.Poll(ctx, func() error {
		if pod, err = c.Client.CoreV1().Pods(Namespace).Get(ctx, name, metav1.GetOptions{}); err != nil {
			return err
		}
		if !Ready(pod) {
			return fmt.Errorf("pod %s is not ready: %s", name, pod.Status.String())
		}
		return nil
	})
	return pod, err
}

// Ready reports whether pod serves and is not on its way out.
func Ready(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

func workloadPod(role string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: role, Labels: map[string]string{"app": role}},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{
				Name: role, Image: workloadImage, ImagePullPolicy: corev1.PullNever, Args: []string{role},
			}},
		},
	}
}
