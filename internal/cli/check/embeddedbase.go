package check

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// moved stands for all the files that are gone. It is tried second, so that a file can be moved.
const moved = ""

// fileNow is the name of a file of the base among the inputs.
func (c *comparison) fileNow(name string, inputs map[string]bool) string {
	name = c.options.Base.inputName(name)
	if _, present := inputs[name]; !present {
		return moved
	}
	return name
}

// place is where settings stand, whatever their line.
type place struct{ file, kind, name, path string }

func placeOf(file string, f *manifest.Fragment) place {
	return place{file, f.Kind, f.Name, withoutIndexes(f.Path)}
}

// compareEmbedded marks old faults, adds those of the edits, and reports the settings that are gone.
func (c *comparison) compareEmbedded(report *Report, before []Embedded) {
	unread, unmatched := c.unreadFiles(), map[place][]*Embedded{}
	for i, old := range before {
		at := placeOf(c.fileNow(old.File, unread), old.source)
		unmatched[at] = append(unmatched[at], &before[i])
	}
	matched := map[*Embedded]bool{}
	take := func(file string, now *manifest.Fragment) *Embedded {
		for _, at := range []place{placeOf(filepath.Clean(file), now), placeOf(moved, now)} {
			if candidates := unmatched[at]; len(candidates) > 0 {
				best := mostAlike(candidates, now)
				old := candidates[best]
				matched[old], unmatched[at] = true, slices.Delete(candidates, best, best+1)
				return old
			}
		}
		return nil
	}
	for i, e := range report.Embedded {
		if old := take(e.File, e.source); old != nil {
			c.judgeEdit(old, &report.Embedded[i])
		}
	}
	if slices.ContainsFunc(c.base, func(old *placed) bool { return old.exported }) {
		return
	}
	add := func(old *Embedded, findings []Finding, denied bool) {
		if len(findings) > 0 && !old.source.OnGateway {
			removed := Removed{Namespace: old.Namespace, Name: old.Name, Findings: findings, Denied: denied}
			report.Removed = append(report.Removed, removed)
		}
	}
	wasInactive := map[place]bool{}
	for _, file := range c.options.Base.files {
		for _, old := range file.Inactive {
			wasInactive[placeOf(c.options.Base.inputName(file.Name), old)] = true
		}
	}
	for _, file := range c.files {
		for _, now := range file.Inactive {
			if wasInactive[placeOf(filepath.Clean(file.Name), now)] {
				continue
			}
			if old := take(file.Name, now); old != nil {
				findings, denied := c.judgeInactive(old, file.Name, now)
				add(old, findings, denied)
			}
		}
	}
	for i, old := range before {
		if matched[&before[i]] {
			continue
		}
		what := "the settings of %s are gone; if its Service is deleted or renamed with them, so is the load balancer"
		if unread[c.options.Base.inputName(old.File)] {
			what = "its file can no longer be read, so the settings of %s were not compared"
		}
		svc := shownBy(old.source, c.options.Namespace)
		add(&old, c.warn(svc, old.File, old.Line, codeRemoved, old.Path, what, old.Title()), false)
	}
}

// mostAlike prefers, among several at one place, the same namespace and then the same settings.
func mostAlike(candidates []*Embedded, now *manifest.Fragment) int {
	beside := func(old *Embedded) bool { return old.source.Owner == now.Owner }
	anyBeside := slices.ContainsFunc(candidates, beside)
	return max(0, slices.IndexFunc(candidates, beside), slices.IndexFunc(candidates, func(old *Embedded) bool {
		return beside(old) == anyBeside && len(admission.Changes(old.source.Object, now.Object).Keys()) == 0
	}))
}

// warn gives one warning, unless the Service's policy ignores it.
func (c *comparison) warn(svc *corev1.Service, file string, line int, code finding.Code, field, format string,
	args ...any,
) (found []Finding) {
	warning := finding.New(finding.Warning, code, field, format, args...)
	for _, f := range c.request(svc).Scope(c.cfg).Apply([]finding.Finding{warning}) {
		found = append(found, Finding{Finding: f, File: file, Line: line})
	}
	return found
}

// standInUpdate takes the two for whole Services.
func (c *comparison) standInUpdate(old, now *manifest.Fragment) (create, update admission.Request) {
	create = c.request(admission.StandIn(shownBy(old, c.options.Namespace)))
	update = c.request(admission.StandIn(shownBy(now, c.options.Namespace)))
	live := admission.Mutate(c.cfg, create).Service.DeepCopy()
	live.Status.LoadBalancer.Ingress = assumedIngress(live, create.Selection.Provider)
	update.Old = asUpdated(live, update.Service)
	return create, update
}

// judgeInactive is for settings that are still there, though no longer those of a LoadBalancer.
func (c *comparison) judgeInactive(old *Embedded, file string, now *manifest.Fragment) (findings []Finding, denied bool) {
	_, update := c.standInUpdate(old.source, now)
	if now.Object.Spec.Type == "" {
		return c.warn(update.Service, file, now.Line(""), codeRemoved, now.Path,
			"the Service of %s now has enabled: false; if that deletes it, the load balancer goes too", old.Title()), false
	}
	update.Service.Spec.Type = now.Object.Spec.Type
	_, verdict := admission.Review(c.cfg, update)
	return locate(update.Scope(c.cfg), file, now.Service, verdict, nil, nil), verdict.Denied()
}

// judgeMove warns of an edit that gives the Service another name or namespace.
func (c *comparison) judgeMove(old, e *Embedded) []Finding {
	was, is := old.source, e.source
	// A namespace that one side leaves out may be any.
	sameNamespace := was.Namespace == is.Namespace || was.Namespace == "" || is.Namespace == ""
	from, to := path.Join(was.Namespace, cmp.Or(was.Release, was.Name)), path.Join(is.Namespace, cmp.Or(is.Release, is.Name))
	namesService := is.Release != "" || is.Kind == manifest.KindGateway
	if !namesService || sameNamespace && was.Release == is.Release || manifest.HasVariable(from+to) {
		return nil
	}
	return c.warn(shownBy(is, c.options.Namespace), e.File, e.Line, provider.CodeDisruptive, e.Path,
		"%s becomes %s; if its Service gets another name or namespace with it, that is a new load balancer, and the IP may be lost",
		finding.Plain(from), finding.Plain(to))
}

// judgeEdit takes the two for whole Services, and is sure only of a setting that both show.
func (c *comparison) judgeEdit(old, e *Embedded) {
	for i, f := range e.Findings {
		e.Findings[i].Old = slices.ContainsFunc(old.Findings, func(earlier Finding) bool { return faultOf(earlier) == faultOf(f) })
	}
	if e.source.OnGateway {
		return
	}
	create, update := c.standInUpdate(old.source, e.source)
	e.Findings = slices.Concat(e.Findings, c.judgeMove(old, e), c.lostBackend(update.Service, old.ends, e.ends, e.File, e.Line))
	if update.Selection.Provider == nil || update.Selection.Provider != create.Selection.Provider {
		return
	}
	_, verdict := admission.ReviewWithVariables(c.cfg, update, variableFields(e.source.Service))
	for _, f := range verdict.Findings() {
		if !f.Code.IsOfAChange() {
			continue
		}
		if provider.IsSet(old.source.Object, f.Field) && provider.IsSet(e.source.Object, f.Field) {
			e.Denied = e.Denied || slices.Contains(verdict.Denials, f)
		} else if f.Severity == finding.Error {
			f = doubted(f, "unless the live Service has this from elsewhere")
		}
		e.Findings = append(e.Findings, Finding{Finding: f, File: e.File, Line: e.source.Line(f.Field)})
	}
}
