package admission

import (
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	codeNotInEffect      finding.Code = "intent-not-in-effect"
	codeRecordUnreadable finding.Code = "applied-unreadable"
	codeRestored         finding.Code = "applied-restored"
)

// translation is one pass over a Service's intents.
type translation struct {
	cfg      *config.Config
	scope    policy.Scope
	req      Request
	provider *provider.Provider
	// old is nil when the Service becomes a LoadBalancer.
	old *corev1.Service
	// incoming is where svc starts. It shares its annotations with the request.
	incoming *corev1.Service
	// skipDefault is an intent whose default must give way to the user's own intents.
	skipDefault provider.Intent
	// earlier is the record of the stored Service or, on a create, the one that the manifest claims.
	earlier intent.Record
	// stranded is the earlier record of a new load balancer that has no provider.
	stranded intent.Record
	// manifest is read on first use, which few requests need.
	manifest func() manifest
	// returned holds the settings that went back to the user when their intent was removed.
	returned map[provider.Intent]map[string]string

	state
	warnings, refusals []finding.Finding
}

// state is what a step changes. A step replaces svc and an entry's map instead of editing them,
// so that a failed one is undone by going back to an earlier state.
type state struct {
	svc    *corev1.Service
	record intent.Record
	// keptText is the stored record's text, until the record changes.
	keptText string
	// pool is set when an address is needed from it.
	pool *config.Pool
}

func (s state) saved() state {
	s.record = maps.Clone(s.record)
	return s
}

// translate leaves lbshim.io/applied as it came. mutation writes it.
func translate(cfg *config.Config, scope policy.Scope, req Request) *translation {
	t := runTranslation(cfg, scope, req, "")
	if len(t.refusals) > 0 && t.old == nil {
		// A default must never be why a user's own intent is refused.
		for _, name := range intent.All {
			if t.record[name].Default == "" {
				continue
			}
			if retry := runTranslation(cfg, scope, req, name); len(retry.refusals) < len(t.refusals) {
				return retry
			}
		}
	}
	return t
}

func runTranslation(cfg *config.Config, scope policy.Scope, req Request, skipDefault provider.Intent) *translation {
	t := &translation{
		cfg: cfg, scope: scope, req: req, provider: req.Selection.Provider, incoming: req.withStoredStatus(), skipDefault: skipDefault,
		manifest: sync.OnceValue(req.manifest),
	}
	t.state = state{svc: t.incoming, record: intent.Record{}}
	if req.becomesLoadBalancer() {
		t.startRecord()
	} else {
		t.old = req.Old
		t.keepStoredAddress()
		t.carryRecord()
		t.yieldAnnotationDefaults()
	}
	for _, name := range intent.All {
		if text, asked := t.svc.Annotations[intent.Key(name)]; asked {
			t.translateAnnotation(name, text)
		} else {
			t.applyOrRestoreDefault(name)
		}
	}
	t.retryRefused()
	t.finishIntents()
	before := t.svc
	if t.old == nil {
		t.applyAnnotationDefaults()
		t.warnIfProxyTurnedOn(before)
	} else {
		t.returnAnnotationDefaults()
	}
	if t.admitMetSince(before) {
		t.finishIntents()
	}
	t.checkIPMode()
	return t
}

// finishIntents runs the steps that need every intent to have had its turn.
func (t *translation) finishIntents() {
	for _, step := range []func(){t.followPorts, t.mendIntents, t.followFamilies, t.reportTakeBacks} {
		if t.provider != nil && len(t.refusals) == 0 {
			step()
		}
	}
}

// mutation ends the translation.
func (t *translation) mutation() Mutation {
	text, creator := t.keptText, t.req.creatorToRecord(t.cfg, t.scope)
	if t.stranded != nil {
		t.stranded[intent.Annotations] = t.record[intent.Annotations]
		text = t.stranded.CreatedBy(creator)
	} else if text == "" {
		text = t.record.CreatedBy(creator)
	}
	edit := set(api.AnnotationApplied, text)
	if text == "" {
		edit = unset(api.AnnotationApplied)
	}
	t.apply(edit.ChangesTo(t.svc))
	t.svc.Status = t.req.Service.Status
	return Mutation{
		Service: t.svc, Pool: t.pool,
		scope: t.scope, provider: t.provider, record: t.record, creator: creator, refusals: t.refusals,
	}.withWarnings(t.warnings)
}

func (t *translation) apply(edit provider.Edit) { t.svc = with(t.svc, edit) }

// changed reports whether this request adds, changes or removes a setting.
func (t *translation) changed(key string) bool {
	return t.old == nil || !sameSetting(t.svc, t.old, key)
}

// translateAnnotation handles an intent that has its neutral annotation.
func (t *translation) translateAnnotation(name provider.Intent, text string) {
	key := intent.Key(name)
	want, problem := intent.Parse(name, text)
	if problem == nil && t.provider == nil {
		problem = t.noProvider(key)
	}
	if problem != nil {
		t.refuse(key, *problem)
		return
	}
	// A request that keeps the annotation can still break what it asks for, through the vendor's keys.
	broken := !t.meets(t.svc, name, want)
	switch {
	case t.changed(key) || broken && t.meets(t.old, name, want):
		if problem := t.rewrite(name, want, broken); problem != nil {
			t.refusals = append(t.refusals, *problem)
		} else {
			t.recordReplaced(name)
		}
	case broken:
		t.warn(codeNotInEffect, key, "the load balancer does not do this, and lbshim changes a live one only when the annotation changes; "+
			"remove it, then add it again")
	}
}

// mendIntents writes an intent again that a later step has undone, as by taking back a key that two of them need.
func (t *translation) mendIntents() {
	if t.svc == t.incoming {
		return
	}
	for _, name := range intent.All {
		text, asked := t.svc.Annotations[intent.Key(name)]
		if !asked || name == provider.IntentIPPool {
			continue
		}
		want, malformed := intent.Parse(name, text)
		if malformed == nil && !t.meets(t.svc, name, want) && (t.changed(intent.Key(name)) || t.meets(t.old, name, want)) {
			t.translateAnnotation(name, text)
		}
	}
}

// rewrite takes back what lbshim wrote for an intent and writes the new value, or else changes nothing.
func (t *translation) rewrite(name provider.Intent, want intent.Value, broken bool) *finding.Finding {
	entry := t.record[name]
	if entry.Value == want && !broken {
		return nil
	}
	if entry.Value != want {
		// This must outlast a failure: Validate cannot see that the request was a replace, and has to refuse it too.
		t.disownStated(name)
	}
	before := t.saved()
	if entry.Value != want {
		t.takeBack(name, want)
	}
	problem := t.write(name, want)
	if problem != nil {
		t.state = before
	}
	return problem
}

// refuse denies an annotation that this request adds or changes. One that was there already only warns.
func (t *translation) refuse(key string, problem finding.Finding) {
	if t.changed(key) {
		t.refusals = append(t.refusals, problem)
		return
	}
	problem.Severity = finding.Warning
	t.warnings = append(t.warnings, problem)
}

func (t *translation) warn(code finding.Code, field, format string, args ...any) {
	t.warnings = append(t.warnings, finding.New(finding.Warning, code, field, format, args...))
}
