package check

import (
	"cmp"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/policy"
)

const (
	codeRemoved finding.Code = "load-balancer-removed"
	// acceptsRemoval is a value of its own, so that one left from an earlier edit does not accept a removal too.
	acceptsRemoval = "delete"
)

// Removed is a load balancer of the base that the input deletes, renames or turns into another type of Service.
type Removed struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Findings  []Finding `json:"findings"`
	// Denied is set when admission would refuse the change of type. It never sees a delete.
	Denied bool `json:"denied"`
}

func (c *comparison) removed() []Removed {
	all := []Removed{}
	add := func(old, at *placed, denied bool, findings []finding.Finding) {
		removed := Removed{Namespace: old.id.Namespace, Name: old.id.Name, Denied: denied}
		for _, f := range findings {
			removed.Findings = append(removed.Findings, Finding{Finding: f, File: at.file, Line: at.Line(f.Field)})
		}
		if len(findings) > 0 {
			all = append(all, removed)
		}
	}
	for _, p := range c.input {
		if old := c.matches[p.Service]; old != nil && old.isLoadBalancer() && !p.isLoadBalancer() {
			_, verdict := admission.Review(c.cfg, c.asUpdate(p.Service, admission.Request{}))
			add(old, p, verdict.Denied(), verdict.Findings())
		}
	}
	unread, mayBeInputs := c.unreadFiles(), c.mayBeInputs()
	for _, old := range c.gone {
		at, severity, what := old, finding.Error, "the Service is gone, so the cloud deletes its load balancer and the IP may be lost"
		switch successor := c.renamed[old]; {
		case successor != nil:
			at, what = successor, "the Service is now "+finding.Plain(successor.id.String())+
				", so the cloud deletes its load balancer and builds another, and the IP may be lost"
		case old.exported && !mayBeInputs(old.Object):
			continue
		case old.exported:
			severity, what = finding.Warning, "the input has no such Service; if it had, a prune deletes the load balancer"
		case unread[c.options.Base.inputName(old.file)]:
			severity, what = finding.Warning, "its file can no longer be read, so the Service and its load balancer may be gone"
		}
		fix := "; to accept that, first apply it with " + api.AnnotationAllowDisruption + ": " + acceptsRemoval
		if old.Object.Annotations[api.AnnotationAllowDisruption] == acceptsRemoval {
			severity, what, fix = finding.Note, "accepted by "+api.AnnotationAllowDisruption+": "+what, ""
		}
		found := finding.New(severity, codeRemoved, "metadata.name", "%s%s", what, fix)
		add(old, at, false, c.request(c.live(old)).Scope(c.cfg).Apply([]finding.Finding{found}))
	}
	return all
}

// renames finds, for each load balancer that is gone, a new one in the same namespace or file that has the same pods.
func (c *comparison) renames() map[*placed]*placed {
	type likeness struct{ selector, where string }
	likenesses := func(p *placed) []likeness {
		selector := labels.Set(p.Object.Spec.Selector).String()
		inFile := likeness{selector, "file " + filepath.Join(p.path...)}
		if selector == "" {
			return []likeness{inFile}
		}
		return []likeness{inFile, {selector, "namespace " + p.id.Namespace}}
	}
	added := map[likeness]*placed{}
	for _, p := range c.input {
		if p.isLoadBalancer() && c.matches[p.Service] == nil && !strings.Contains(p.id.String(), "${") {
			for _, like := range likenesses(p) {
				added[like] = p
			}
		}
	}
	renamed, mayBeInputs := map[*placed]*placed{}, c.mayBeInputs()
	for _, old := range c.gone {
		for _, like := range likenesses(old) {
			if p := added[like]; p != nil && p.id != old.id && renamed[old] == nil && (!old.exported || mayBeInputs(old.Object)) {
				renamed[old] = p
			}
		}
	}
	return renamed
}

func (c *comparison) unreadFiles() map[string]bool {
	unread := map[string]bool{}
	for _, file := range c.files {
		unread[filepath.Clean(file.Name)] = file.Skipped != "" || len(file.Problems) > 0
	}
	return unread
}

// mayBeInputs tells whether an exported Service can have come from the input: it is no controller's, it is in one of
// the input's namespaces, and whatever deployed it also deployed one of the input's Services.
func (c *comparison) mayBeInputs() func(*corev1.Service) bool {
	namespaces, deployers := map[string]bool{}, map[deployer]bool{}
	for _, p := range c.input {
		namespaces[p.id.Namespace] = true
		if old := c.matches[p.Service]; old != nil {
			deployers[deployerOf(old.Object.ObjectMeta)] = true
		} else if p.Object.Labels["app.kubernetes.io/managed-by"] == "Helm" {
			deployers[deployer{helmRelease: p.Object.Labels["app.kubernetes.io/instance"]}] = true
		}
	}
	for name := range c.namespaces.inFiles {
		namespaces[name] = true
	}
	if len(namespaces) == 0 {
		namespaces[c.options.Namespace] = true
	}
	return func(svc *corev1.Service) bool {
		by := deployerOf(svc.ObjectMeta)
		generated := len(svc.OwnerReferences) > 0 || policy.GatewayNamespace(svc) != ""
		return !generated && namespaces[cmp.Or(svc.Namespace, c.options.Namespace)] &&
			(deployers[by] || by == deployer{} || len(deployers) == 0 && by.helmRelease == "")
	}
}

type deployer struct{ helmRelease, fluxKustomization, argoApplication string }

func deployerOf(meta metav1.ObjectMeta) deployer {
	application, _, _ := strings.Cut(meta.Annotations["argocd.argoproj.io/tracking-id"], ":")
	return deployer{meta.Annotations["meta.helm.sh/release-name"], meta.Labels["kustomize.toolkit.fluxcd.io/name"], application}
}
