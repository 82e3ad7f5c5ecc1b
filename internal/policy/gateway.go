package policy

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lbshim/lbshim/internal/config"
)

// GatewayNamespaceLabel is how Envoy Gateway names the namespace of a Service's Gateway. Anyone can forge it.
const GatewayNamespaceLabel = "gateway.envoyproxy.io/owning-gateway-namespace"

// GatewayNamespace is the other namespace whose Gateway a Service says that it was generated for, or empty.
func GatewayNamespace(svc *corev1.Service) string {
	namespace := svc.Labels[GatewayNamespaceLabel]
	if namespace == "" || namespace == svc.Namespace || len(validation.IsDNS1123Label(namespace)) > 0 {
		return ""
	}
	return namespace
}

// believedGatewayNamespace is empty unless the Service is in a Gateway controller's namespace, where no tenant writes.
func believedGatewayNamespace(cfg *config.Config, svc *corev1.Service) string {
	if !cfg.Policy.GatewayControllerNamespaces.Match(svc.Namespace) {
		return ""
	}
	return GatewayNamespace(svc)
}

// QuotaNamespace is the namespace that a Service's addresses count against.
func QuotaNamespace(cfg *config.Config, svc *corev1.Service) string {
	return cmp.Or(believedGatewayNamespace(cfg, svc), svc.Namespace)
}
