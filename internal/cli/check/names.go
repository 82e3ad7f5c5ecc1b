package check

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/finding"
)

const codeInvalidName finding.Code = "invalid-name"

// invalidNames finds the names for which the API server refuses a Service.
func invalidNames(svc *corev1.Service) []finding.Finding {
	var findings []finding.Finding
	label := func(field, name string) bool {
		if name == "" || manifest.HasVariable(name) {
			return false
		}
		if len(validation.IsDNS1123Label(name)) == 0 {
			return true
		}
		findings = append(findings, finding.New(finding.Error, codeInvalidName, field,
			"Kubernetes refuses the name %s; use up to 63 lower-case letters, digits and hyphens, with no hyphen at either end",
			finding.Quote(name)))
		return false
	}
	if label("metadata.name", svc.Name) && len(validation.IsDNS1035Label(svc.Name)) > 0 {
		findings = append(findings, finding.New(finding.Warning, codeInvalidName, "metadata.name",
			"Kubernetes refuses the name %s unless its RelaxedServiceNameValidation feature is on; start it with a letter",
			finding.Quote(svc.Name)))
	}
	label("metadata.namespace", svc.Namespace)
	for i, port := range svc.Spec.Ports {
		label(fmt.Sprintf("spec.ports[%d].name", i), port.Name)
	}
	for key := range svc.Annotations {
		if !manifest.HasVariable(key) && len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			findings = append(findings, finding.New(finding.Error, codeInvalidName, key,
				"Kubernetes refuses this key; use a DNS name, one slash, and up to 63 letters, digits, dots, hyphens and underscores"))
		}
	}
	return findings
}
