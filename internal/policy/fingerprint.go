package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
)

// inertPrefixes start the annotations that no cloud controller reads.
var inertPrefixes = []string{api.Prefix, "kubectl.kubernetes.io/", "meta.helm.sh/", "argocd.argoproj.io/"}

// decisive is all that could decide what a load balancer does, by field, where lbshim cannot read it.
func decisive(svc *corev1.Service) map[string]string {
	fields := map[string]string{}
	for key, value := range svc.Annotations {
		if !slices.ContainsFunc(inertPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			fields[key] += "=" + value
		}
	}
	spec := &svc.Spec
	ports := make([]string, len(spec.Ports))
	for i, port := range spec.Ports {
		ports[i] = fmt.Sprintf("%s %d %s %s", port.Name, port.Port, port.Protocol, ptr.Deref(port.AppProtocol, ""))
	}
	slices.Sort(ports)
	fields["spec.ports"] += fmt.Sprintf("%q", ports)
	fields["spec.ipFamilies"] += fmt.Sprintf("%q", spec.IPFamilies)
	fields[provider.FieldTrafficPolicy] += strconv.Quote(string(spec.ExternalTrafficPolicy))
	fields[provider.FieldLoadBalancerIP] += strconv.Quote(spec.LoadBalancerIP)
	return fields
}

// fingerprint changes with any edit that may break a limit, which so is a new violation.
func fingerprint(svc *corev1.Service) string { return fmt.Sprintf("%q", decisive(svc)) }

// editedField names the first edit to the fingerprint. With none, the fault is in being a load balancer at all.
func editedField(stored, svc *corev1.Service) string {
	if stored != nil && stored != svc {
		before, after := decisive(stored), decisive(svc)
		for _, field := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
			if before[field] != after[field] {
				return field
			}
		}
	}
	return "spec.type"
}
