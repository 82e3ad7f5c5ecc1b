package check

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lbshim/lbshim/internal/cli/manifest"
)

// asReceived is a LoadBalancer Service as a webhook gets it: with a namespace, and the API server's defaults.
func asReceived(written *corev1.Service, namespace string) *corev1.Service {
	svc := written.DeepCopy()
	svc.Namespace = cmp.Or(svc.Namespace, namespace)
	spec := &svc.Spec
	spec.SessionAffinity = cmp.Or(spec.SessionAffinity, corev1.ServiceAffinityNone)
	spec.ExternalTrafficPolicy = cmp.Or(spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	spec.InternalTrafficPolicy = cmp.Or(spec.InternalTrafficPolicy, new(corev1.ServiceInternalTrafficPolicyCluster))
	spec.AllocateLoadBalancerNodePorts = cmp.Or(spec.AllocateLoadBalancerNodePorts, new(true))
	for i := range spec.Ports {
		port := &spec.Ports[i]
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	return svc
}

// namespaces knows labels from the Namespace objects among the files, and from the user.
type namespaces struct {
	inFiles map[string]map[string]string
	given   map[string]string
	merged  map[string]map[string]string
}

func newNamespaces(files []*manifest.File, given map[string]string) namespaces {
	n := namespaces{inFiles: map[string]map[string]string{}, given: given, merged: map[string]map[string]string{}}
	for _, file := range files {
		maps.Copy(n.inFiles, file.Namespaces)
	}
	return n
}

func (n namespaces) known(name string) bool { return n.given != nil || n.inFiles[name] != nil }

func (n namespaces) labels(name string) map[string]string {
	if n.merged[name] == nil {
		n.merged[name] = labels.Merge(n.inFiles[name], n.given)
		n.merged[name][corev1.LabelMetadataName] = name
	}
	return n.merged[name]
}
