package check

import (
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/config"
)

// comparison turns creates into updates of the base's Services. Without a base it changes nothing.
type comparison struct {
	cfg        *config.Config
	options    Options
	namespaces namespaces

	files       []*manifest.File
	base, input []*placed
	matches     map[*manifest.Service]*placed
	// gone are the base's load balancers that the input has no Service for.
	gone []*placed
	// renamed holds the successors of some of them.
	renamed map[*placed]*placed
}

func newComparison(cfg *config.Config, files []*manifest.File, options Options, known namespaces) *comparison {
	c := &comparison{cfg: cfg, options: options, namespaces: known, files: files}
	if options.Base == nil {
		return c
	}
	c.base = servicesIn(options.Base.files, options.Namespace, options.Base.inputName)
	for _, old := range c.base {
		svc := old.Object
		old.exported = !options.Base.isRevision && (svc.UID != "" || svc.ResourceVersion != "" || len(svc.Status.LoadBalancer.Ingress) > 0)
	}
	c.input = servicesIn(files, options.Namespace, filepath.Clean)
	c.matches = match(c.base, c.input)
	matched := map[*placed]bool{}
	for _, old := range c.matches {
		matched[old] = true
	}
	c.gone = slices.DeleteFunc(slices.Clone(c.base), func(old *placed) bool { return matched[old] || !old.isLoadBalancer() })
	c.renamed = c.renames()
	return c
}

func (c *comparison) request(svc *corev1.Service) admission.Request {
	return newRequest(c.cfg, svc, c.namespaces, c.options.Now)
}

func (c *comparison) live(old *placed) *corev1.Service {
	svc := asReceived(old.Object, old.id.Namespace)
	create := c.request(svc)
	if !old.exported {
		svc = admission.Mutate(c.cfg, create).Service.DeepCopy()
	}
	if len(svc.Status.LoadBalancer.Ingress) == 0 {
		svc.Status.LoadBalancer.Ingress = assumedIngress(svc, create.Selection.Provider)
	}
	return svc
}

// asUpdate is what admission gets when the Service is applied over the base's load balancer, if there is one.
func (c *comparison) asUpdate(source *manifest.Service, create admission.Request) admission.Request {
	old := c.matches[source]
	if old == nil || !old.isLoadBalancer() {
		return create
	}
	live, written := c.live(old), source.Object.DeepCopy()
	if old.exported {
		keepOthersSettings(c.cfg, written, live)
	}
	svc := asReceived(written, old.id.Namespace)
	keepAllocations(svc, live)
	update := c.request(svc)
	update.Old = asUpdated(live, svc)
	return update
}

// restOfExport returns the live Services that the input leaves as they are.
func (c *comparison) restOfExport() (rest []admission.Request) {
	for _, old := range c.gone {
		if old.exported && c.renamed[old] == nil {
			rest = append(rest, c.request(c.live(old)))
		}
	}
	return rest
}

// finish adds what is removed, and marks what was there before.
func (c *comparison) finish(report *Report) {
	report.Removed = []Removed{}
	if c.options.Base == nil || c.options.isBaseline {
		return
	}
	report.Compared, report.Removed = true, c.removed()
	c.markOld(report)
}
