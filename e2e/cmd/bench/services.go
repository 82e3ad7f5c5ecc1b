package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	proxyKey    = "load-balancer.hetzner.cloud/uses-proxyprotocol"
	benchValues = "config: {provider: hetzner}\n"
	address     = "203.0.113.10"
)

// ingressService is shaped like an ingress controller's from a Helm chart.
func ingressService(namespace, name, key, value string) *corev1.Service {
	selector := map[string]string{
		"app.kubernetes.io/name": "ingress", "app.kubernetes.io/instance": name, "app.kubernetes.io/component": "controller",
	}
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: selector, Annotations: map[string]string{
			key: value, "load-balancer.hetzner.cloud/location": "fsn1", "meta.helm.sh/release-name": name,
			"meta.helm.sh/release-namespace": namespace,
		}},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeLoadBalancer, Selector: selector,
			Ports: []corev1.ServicePort{
				{Name: "http", Port: 80, TargetPort: intstr.FromString("http")},
				{Name: "https", Port: 443, TargetPort: intstr.FromString("https")},
			},
		},
	}
}

func cloudController(server *apiserver.Server) kubernetes.Interface {
	return server.ClientAs("system:cloud-controller-manager", "system:masters")
}

// writeStatus sets the address without an ipMode, as a cloud controller does.
func writeStatus(ctx context.Context, client kubernetes.Interface, namespace, name, ip string) (*corev1.Service, error) {
	patch := fmt.Appendf(nil, `{"status":{"loadBalancer":{"ingress":[{"ip":%q}]}}}`, ip)
	return client.CoreV1().Services(namespace).Patch(ctx, name, types.StrategicMergePatchType, patch,
		metav1.PatchOptions{}, "status")
}

func serviceName(i int) string { return fmt.Sprintf("service-%d", i) }

// population is Services in the default namespace. The first ones are LoadBalancers with PROXY on and an address.
type population struct {
	name                          string
	total, loadBalancers, writers int
	// change may be nil.
	change func(*corev1.Service)
}

func (p population) create(ctx context.Context, server *apiserver.Server) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.writers)
	cloud := cloudController(server)
	for i := range p.total {
		group.Go(func() error {
			svc := ingressService(metav1.NamespaceDefault, serviceName(i), proxyKey, "true")
			if i >= p.loadBalancers {
				svc.Spec.Type, svc.Spec.ClusterIP = corev1.ServiceTypeClusterIP, corev1.ClusterIPNone
			}
			if p.change != nil {
				p.change(svc)
			}
			_, err := server.Client.CoreV1().Services(svc.Namespace).Create(ctx, svc, metav1.CreateOptions{})
			if err == nil && i < p.loadBalancers {
				_, err = writeStatus(ctx, cloud, svc.Namespace, svc.Name, address)
			}
			return err
		})
	}
	return group.Wait()
}
