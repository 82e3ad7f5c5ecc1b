package check

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

const codeUnquoted finding.Code = "unquoted-value"

// Embedded is the verdict on settings that stand outside a Service. Rendering the Service would check more.
type Embedded struct {
	// Kind is that of the object around the settings: Values or Patch for a file that is no object.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	// Name is the object's, if it has one.
	Name string `json:"name"`
	// Path leads from the object to the settings.
	Path     string        `json:"path"`
	Provider provider.Name `json:"provider"`
	Findings []Finding     `json:"findings"`
	// Denied is set when admission would refuse the Service that is made from them.
	Denied bool   `json:"denied"`
	File   string `json:"file"`
	Line   int    `json:"line"`

	source *manifest.Fragment
	ends   proxyEnds
}

// Variable is a value that is filled in later, such as ${ADDRESS}.
type Variable struct {
	// Field is an annotation key, or a path such as spec.loadBalancerIP.
	Field string `json:"field"`
	Value string `json:"value"`
	File  string `json:"file"`
	Line  int    `json:"line"`
	// Old is set when the base has the value too.
	Old bool `json:"old,omitempty"`
}

// shownBy is the part of a Service that a fragment shows.
func shownBy(fragment *manifest.Fragment, namespace string) *corev1.Service {
	svc := fragment.Object.DeepCopy()
	svc.Namespace = cmp.Or(fragment.Namespace, namespace)
	return svc
}

func describeFragment(cfg *config.Config, file string, fragment *manifest.Fragment, request admission.Request, others *related) Embedded {
	embedded := Embedded{
		Kind: fragment.Kind, Namespace: request.Service.Namespace, Name: fragment.Name, Path: fragment.Path,
		File: file, Line: fragment.Line(""), source: fragment,
	}
	if p := request.Selection.Provider; p != nil {
		embedded.Provider = p.Name()
	}
	var verdict admission.Verdict
	var own []finding.Finding
	var elsewhere []Finding
	if fragment.OnGateway {
		own = admission.GatewayMetadataFindings(cfg, request.Service.Annotations, fragment.Infrastructure)
	} else {
		verdict = admission.ReviewFragment(cfg, request, variableFields(fragment.Service)...)
		whole := request
		whole.Service = admission.StandIn(request.Service)
		lb := balancer{admission.Mutate(cfg, whole).Service, request.Selection.Provider, fragment.Service, fragment}
		own, elsewhere = others.outsidePools(lb), others.backendFindings(lb)
		embedded.ends = others.endsOf(lb)
	}
	for _, key := range fragment.Unquoted {
		own = append(own, finding.New(finding.Error, codeUnquoted, key,
			"the API server takes only text here, and refuses the %s; quote the value", fragment.Kind))
	}
	embedded.Denied = verdict.Denied()
	embedded.Findings = locate(request.Scope(cfg), file, fragment.Service, verdict, own, elsewhere)
	return embedded
}

func variableFields(source *manifest.Service) []string {
	var fields []string
	for _, variable := range source.Variables {
		fields = append(fields, variable.Field)
	}
	return fields
}

// noteVariables leaves out the annotations that no check would have read.
func (r *Report) noteVariables(cfg *config.Config, file string, source *manifest.Service) {
	for _, v := range source.Variables {
		_, isAnnotation := source.Object.Annotations[v.Field]
		limits := func(rule config.Rule) bool { return rule.Allow.Annotations[v.Field] != nil }
		if !isAnnotation || admission.IsSetting(cfg, v.Field) || slices.ContainsFunc(cfg.Policy.Rules, limits) {
			r.addVariable(file, v)
		}
	}
}

func (r *Report) addVariable(file string, v manifest.Variable) {
	r.Variables = append(r.Variables, Variable{Field: v.Field, Value: v.Value, File: file, Line: v.Line})
}
