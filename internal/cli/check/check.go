// Package check gives admission's verdicts on manifests, without a cluster.
package check

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	codeUnknownField   finding.Code = "unknown-field"
	codeKeyUnderLabels finding.Code = "key-under-labels"
)

// Options stand in for what a cluster would know.
type Options struct {
	// Namespace is that of the Services that name none.
	Namespace string
	// NamespaceLabels, unless nil, are added to those of every namespace.
	NamespaceLabels map[string]string
}

// Report is the verdict on some files.
type Report struct {
	// Services are those of type LoadBalancer, since no other reaches the webhooks.
	Services []Service          `json:"services"`
	Problems []manifest.Problem `json:"problems"`
	Skipped  []Skip             `json:"skipped"`
	// OtherObjects counts all that are not in Services.
	OtherObjects int `json:"otherObjects"`
}

// Service is the verdict on creating one Service.
type Service struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Provider  provider.Name `json:"provider"`
	// IPMode is what the status entries with an IP will hold.
	IPMode  corev1.LoadBalancerIPMode `json:"ipMode"`
	Reason  ipmode.Reason             `json:"reason"`
	Message string                    `json:"message"`
	// HostnameOnly is set when the status will have no such entry.
	HostnameOnly bool `json:"hostnameOnly"`
	// Annotations are those after mutation.
	Annotations map[string]string `json:"annotations"`
	Findings    []Finding         `json:"findings"`
	// Denied is set when admission would refuse the Service.
	Denied  bool          `json:"denied"`
	File    string        `json:"file"`
	Line    int           `json:"line"`
	Changes provider.Edit `json:"-"`

	source *manifest.Service
}

// Finding is a finding and its line in the Service's file.
type Finding struct {
	finding.Finding
	File string `json:"file"`
	Line int    `json:"line"`
}

// Count returns the number of findings of one severity.
func (r *Report) Count(severity finding.Severity) int {
	count := 0
	for _, svc := range r.Services {
		for _, f := range svc.Findings {
			if f.Severity == severity {
				count++
			}
		}
	}
	return count
}

// subject is a Service on its way through admission.
type subject struct {
	file    string
	source  *manifest.Service
	request admission.Request
	stored  *corev1.Service
}

// Run judges each Service as a create, beside the other Services of the files.
func Run(cfg *config.Config, files []*manifest.File, options Options) *Report {
	report := &Report{Services: []Service{}, Problems: []manifest.Problem{}}
	namespaces := newNamespaces(files, options.NamespaceLabels)
	var subjects []subject
	index := provider.PeerIndex{}
	for _, file := range files {
		report.Problems = append(report.Problems, file.Problems...)
		report.OtherObjects += file.OtherObjects
		for _, source := range file.Services() {
			if source.Object.Spec.Type != corev1.ServiceTypeLoadBalancer {
				report.OtherObjects++
				continue
			}
			svc := asReceived(source.Object, options.Namespace)
			request := admission.Request{Service: svc, Selection: cfg.Providers().Select(svc, ""),
				NamespaceLabels: namespaces.labels(svc.Namespace)}
			// Peers are compared as a cluster would store them, which is after mutation.
			stored := admission.Mutate(cfg, request).Service
			index.Add(stored, request.Selection)
			subjects = append(subjects, subject{file.Name, source, request, stored})
		}
	}

	skips := newSkips(cfg, namespaces)
	for _, s := range subjects {
		s.request.Peers = index.Of(s.stored, s.request.Selection)
		mutation, verdict := admission.Review(cfg, s.request)
		report.Services = append(report.Services, s.describe(cfg, mutation, verdict))
		skips.note(s.request)
	}
	report.Skipped = skips.list()
	return report
}

func (s subject) describe(cfg *config.Config, mutation admission.Mutation, verdict admission.Verdict) Service {
	svc, selection := mutation.Service, s.request.Selection
	mode, decision := ipmode.Predict(cfg, svc, selection)
	described := Service{
		Namespace: svc.Namespace, Name: cmp.Or(svc.Name, svc.GenerateName),
		IPMode: mode, Reason: decision.Reason, Message: decision.Message,
		Annotations: map[string]string{}, Findings: []Finding{}, Denied: verdict.Denied(),
		File: s.file, Line: s.source.Line(""), Changes: admission.Changes(s.request.Service, svc), source: s.source,
	}
	maps.Copy(described.Annotations, svc.Annotations)
	if selection.Provider != nil {
		described.Provider, described.HostnameOnly = selection.Provider.Name(), selection.Provider.Read(svc).HostnameOnly
	}
	findings := slices.Concat(verdict.Findings(), unknownFields(s.source), keysUnderLabels(cfg, s.source.Object))
	finding.Sort(findings)
	for _, f := range findings {
		described.Findings = append(described.Findings, Finding{Finding: f, File: s.file, Line: s.source.Line(f.Field)})
	}
	return described
}

func unknownFields(source *manifest.Service) []finding.Finding {
	findings := make([]finding.Finding, len(source.UnknownFields))
	for i, path := range source.UnknownFields {
		findings[i] = finding.New(finding.Warning, codeUnknownField, path,
			"a Service has no such field, unless Kubernetes is newer than lbshim, so it was not checked; "+
				"check its spelling and indentation")
	}
	return findings
}

// keysUnderLabels spares a label that only repeats an annotation.
func keysUnderLabels(cfg *config.Config, svc *corev1.Service) []finding.Finding {
	var findings []finding.Finding
	for key := range svc.Labels {
		if _, annotated := svc.Annotations[key]; !annotated && (intent.IsOurs(key) || cfg.Providers().IsVendorKey(key)) {
			findings = append(findings, finding.New(finding.Warning, codeKeyUnderLabels, "metadata.labels."+key,
				"this key is read only as an annotation, so as a label it has no effect; move it to metadata.annotations"))
		}
	}
	return findings
}
