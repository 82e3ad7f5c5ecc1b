package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/lbshim/lbshim/internal/api"
)

// inertPrefixes start the annotations that no cloud controller reads.
var inertPrefixes = []string{api.Prefix, "kubectl.kubernetes.io/", "meta.helm.sh/", "argocd.argoproj.io/"}

// fingerprint is all that could decide what a load balancer does, where lbshim cannot read it.
// Any change to it may break a limit, and so is a new violation.
func fingerprint(svc *corev1.Service) string {
	annotations := maps.Clone(svc.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return slices.ContainsFunc(inertPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	spec := &svc.Spec
	ports := make([]string, len(spec.Ports))
	for i, port := range spec.Ports {
		ports[i] = fmt.Sprintf("%s %d %s %s", port.Name, port.Port, port.Protocol, ptr.Deref(port.AppProtocol, ""))
	}
	slices.Sort(ports)
	return fmt.Sprintf("%q %q %q %q %q", annotations, ports, spec.ExternalTrafficPolicy, spec.LoadBalancerIP, spec.IPFamilies)
}
