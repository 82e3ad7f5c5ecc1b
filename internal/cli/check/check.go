// Package check gives admission's verdicts on manifests, without a cluster.
package check

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/policy"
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
	// Now decides which exceptions hold.
	Now time.Time
	// Base, unless nil, holds the Services that are live.
	Base *Base

	// isBaseline is set for the run that finds the base's own faults.
	isBaseline bool
}

// ReadOptions are those with which to read the files for Run.
func ReadOptions(cfg *config.Config, exclude []string) manifest.Options {
	return manifest.Options{Exclude: exclude, IsSetting: func(key string) bool { return admission.IsSetting(cfg, key) }}
}

// Report is the verdict on some files.
type Report struct {
	// Services are those of type LoadBalancer, since no other reaches the webhooks.
	Services []Service          `json:"services"`
	Embedded []Embedded         `json:"embedded"`
	Removed  []Removed          `json:"removed"`
	Problems []manifest.Problem `json:"problems"`
	Skipped  []Skip             `json:"skipped"`
	// SkippedFiles counts the files that were not read.
	SkippedFiles map[manifest.SkipReason]int `json:"skippedFiles"`
	// Broken are the skipped documents that look like Kubernetes objects, though not like load balancers.
	Broken []manifest.Problem `json:"broken"`
	// Variables are the values that were not judged.
	Variables []Variable `json:"variables"`
	// OtherObjects counts all that are not in Services.
	OtherObjects int `json:"otherObjects"`
	// Compared is set when there was a base.
	Compared bool `json:"-"`
}

// Service is the verdict on creating one Service, or on updating a live one.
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
	// Live is set when the base has the load balancer.
	Live bool `json:"live"`
	// Denied is set when admission would refuse the Service.
	Denied  bool          `json:"denied"`
	File    string        `json:"file"`
	Line    int           `json:"line"`
	Changes provider.Edit `json:"-"`

	source *manifest.Service
	ends   proxyEnds
	// lessened are the violations that the live Service has in the same ways, or in more.
	lessened map[finding.Finding]bool
}

// Finding is a finding and the line to correct.
type Finding struct {
	finding.Finding
	File string `json:"file"`
	Line int    `json:"line"`
	// Old is set when the base has the fault too.
	Old bool `json:"old,omitempty"`
}

// Count returns the number of findings of one severity, without the old ones.
func (r *Report) Count(severity finding.Severity) int {
	count := 0
	for _, f := range r.Findings() {
		if f.Severity == severity && !f.Old {
			count++
		}
	}
	return count
}

// Findings returns those of the Services, the embedded settings and the removed load balancers.
func (r *Report) Findings() []Finding {
	var all []Finding
	for _, svc := range r.Services {
		all = append(all, svc.Findings...)
	}
	for _, embedded := range r.Embedded {
		all = append(all, embedded.Findings...)
	}
	for _, removed := range r.Removed {
		all = append(all, removed.Findings...)
	}
	return all
}

// subject is a Service on its way through admission.
type subject struct {
	file    string
	source  *manifest.Service
	request admission.Request
	stored  *corev1.Service
}

// Run judges each Service as a create, or as an update of the base's, beside the other Services of the files.
func Run(cfg *config.Config, files []*manifest.File, options Options) *Report {
	report := &Report{
		Services: []Service{}, Embedded: []Embedded{}, Problems: []manifest.Problem{},
		SkippedFiles: map[manifest.SkipReason]int{}, Broken: []manifest.Problem{}, Variables: []Variable{},
	}
	options.Namespace = cmp.Or(options.Namespace, corev1.NamespaceDefault)
	files = slices.DeleteFunc(slices.Clone(files), options.Base.hadFilesIn)
	namespaces := newNamespaces(files, options.NamespaceLabels)
	base := newComparison(cfg, files, options, namespaces)
	var subjects []subject
	index := provider.PeerIndex{}
	for _, file := range files {
		report.Problems = append(report.Problems, file.Problems...)
		report.Broken = append(report.Broken, file.Broken...)
		report.OtherObjects += file.OtherObjects
		if file.Skipped != "" {
			report.SkippedFiles[file.Skipped]++
		}
		for _, source := range file.Services() {
			if source.Object.Spec.Type != corev1.ServiceTypeLoadBalancer {
				report.OtherObjects++
				continue
			}
			svc := asReceived(source.Object, options.Namespace)
			request := base.asUpdate(source, newRequest(cfg, svc, namespaces, options.Now))
			// Peers are compared as a cluster would store them, which is after mutation.
			stored := admission.Mutate(cfg, request).Service
			index.Add(stored, request.Selection)
			subjects = append(subjects, subject{file.Name, source, request, stored})
		}
	}

	// The input can conflict with the rest of an export.
	untouched := base.restOfExport()
	for _, request := range untouched {
		index.Add(request.Service, request.Selection)
	}
	skips := skips{cfg: cfg, namespaces: namespaces, hasBase: options.Base != nil, found: map[Skip]bool{}}
	others := newRelated(files, options.Namespace)
	pools := previewPools(cfg, subjects, untouched)
	for i, s := range subjects {
		s.request.Peers = index.Of(s.stored, s.request.Selection)
		mutation, verdict := admission.ReviewWithVariables(cfg, s.request, variableFields(s.source))
		verdict = base.weigh(s, mutation, verdict)
		report.Services = append(report.Services, s.describe(cfg, mutation, pools[i].AddTo(verdict), others))
		report.noteVariables(cfg, s.file, s.source)
		skips.note(s.request)
	}
	for _, file := range files {
		for _, fragment := range file.Fragments {
			request := newRequest(cfg, shownBy(fragment, options.Namespace), namespaces, options.Now)
			report.Embedded = append(report.Embedded, describeFragment(cfg, file.Name, fragment, request, others))
			report.noteVariables(cfg, file.Name, fragment.Service)
			skips.note(request)
		}
		for _, template := range file.Templates {
			report.addVariable(file.Name, template)
		}
	}
	dropAnsweredNotes(report.Embedded)
	report.Skipped = skips.list()
	base.finish(report)
	return report
}

func newRequest(cfg *config.Config, svc *corev1.Service, namespaces namespaces, now time.Time) admission.Request {
	request := admission.Request{
		Service: svc, Selection: cfg.Providers().Select(svc, ""), NamespaceLabels: namespaces.labels(svc.Namespace), Now: now,
	}
	if name := policy.GatewayNamespace(svc); name != "" {
		request.GatewayNamespaceLabels = namespaces.labels(name)
	}
	return request
}

func (s subject) describe(cfg *config.Config, mutation admission.Mutation, verdict admission.Verdict, others *related) Service {
	svc, selection := mutation.Service, s.request.Selection
	mode, decision := ipmode.Predict(cfg, svc, selection)
	described := Service{
		Namespace: svc.Namespace, Name: cmp.Or(svc.Name, svc.GenerateName),
		IPMode: mode, Reason: decision.Reason, Message: decision.Message,
		Annotations: map[string]string{}, Denied: verdict.Denied(),
		File: s.file, Line: s.source.Line(""), Changes: admission.Changes(s.request.Service, svc), source: s.source,
		Live: s.request.Old != nil, lessened: lessened(cfg, s.request, svc),
	}
	maps.Copy(described.Annotations, svc.Annotations)
	if selection.Provider != nil {
		described.Provider, described.HostnameOnly = selection.Provider.Name(), selection.Provider.Read(svc).HostnameOnly
	}
	lb := balancer{Service: svc, provider: selection.Provider, source: s.source}
	own := slices.Concat(unknownFields(s.source), keysUnderLabels(cfg, s.source.Object), invalidNames(s.source.Object),
		others.outsidePools(lb))
	described.Findings = locate(s.request.Scope(cfg), s.file, s.source, verdict, own, others.backendFindings(lb))
	described.ends = others.endsOf(lb)
	return described
}

// locate joins admission's findings, check's own, and those that have their line elsewhere, worst first.
func locate(scope policy.Scope, file string, source *manifest.Service, verdict admission.Verdict,
	own []finding.Finding, elsewhere []Finding,
) []Finding {
	all, placed := append(verdict.Findings(), scope.Apply(own)...), map[finding.Finding]Finding{}
	for _, f := range elsewhere {
		for _, f.Finding = range scope.Apply([]finding.Finding{f.Finding}) {
			all, placed[f.Finding] = append(all, f.Finding), f
		}
	}
	finding.Sort(all)
	located := []Finding{}
	for _, f := range all {
		located = append(located, cmp.Or(placed[f], Finding{Finding: f, File: file, Line: source.Line(f.Field)}))
	}
	return located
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
