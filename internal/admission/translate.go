package admission

import (
	"errors"
	"maps"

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
	provider *provider.Provider
	// old is nil when the Service becomes a LoadBalancer.
	old *corev1.Service
	// incoming is where svc starts. It shares its annotations with the request.
	incoming *corev1.Service
	// yielding is an intent whose default must give way to the user's own intents.
	yielding provider.Intent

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
		for _, of := range intent.All {
			if t.record[of].Default == "" {
				continue
			}
			if retry := runTranslation(cfg, scope, req, of); len(retry.refusals) < len(t.refusals) {
				return retry
			}
		}
	}
	return t
}

func runTranslation(cfg *config.Config, scope policy.Scope, req Request, yielding provider.Intent) *translation {
	t := &translation{cfg: cfg, scope: scope, provider: req.Selection.Provider, incoming: req.withStoredStatus(), yielding: yielding}
	t.state = state{svc: t.incoming, record: intent.Record{}}
	if !req.becomesLoadBalancer() {
		t.old = req.Old
		t.keepStoredAddress()
		t.carry()
	} else if req.Old != nil {
		// What lbshim wrote for an earlier load balancer would pass for the user's own keys.
		t.svc = without(t.svc, storedRecord(req.Old))
	}
	for _, of := range intent.All {
		if text, asked := t.svc.Annotations[intent.Key(of)]; asked {
			t.asked(of, text)
		} else {
			t.unasked(of)
		}
	}
	t.checkIPMode()
	return t
}

// mutation ends the translation.
func (t *translation) mutation(req Request) Mutation {
	text := t.keptText
	if text == "" {
		text = t.record.String()
	}
	edit := set(api.AnnotationApplied, text)
	if text == "" {
		edit = unset(api.AnnotationApplied)
	}
	t.apply(edit.ChangesTo(t.svc))
	t.svc.Status = req.Service.Status
	return Mutation{Service: t.svc, Warnings: t.warnings, Pool: t.pool, provider: t.provider, record: t.record, refusals: t.refusals}
}

func (t *translation) apply(edit provider.Edit) { t.svc = with(t.svc, edit) }

// carry puts back what lbshim wrote and the request lacks. A setting that anyone has changed is no longer lbshim's.
// Since the old object must really have each one, a forged record adds nothing.
func (t *translation) carry() {
	t.keptText = t.old.Annotations[api.AnnotationApplied]
	stored, err := intent.ParseRecord(t.keptText)
	if err != nil {
		t.warn(codeRecordUnreadable, api.AnnotationApplied, "lbshim cannot read the stored record (%v), so it takes every key for yours", err)
		if !errors.Is(err, intent.ErrNewerRecord) {
			t.keptText = ""
		}
	}
	// A replace drops the record too, and needs no warning. A user who removes one key should learn why it is back.
	deliberate := !t.changed(api.AnnotationApplied)
	missing := map[string]string{}
	for of, entry := range stored {
		for key, value := range entry.Wrote {
			current, present := provider.Setting(t.svc, key)
			switch {
			case intent.IsOurs(key) || !has(t.old, key, value) || present && current != value:
				delete(entry.Wrote, key)
				t.keptText = ""
			case !present:
				missing[key] = value
				// Many charts state an empty loadBalancerIP, which arrives as a removal at every upgrade.
				if deliberate && key != fieldAddress && !t.changed(intent.Key(of)) {
					t.warn(codeRestored, key, "lbshim wrote this for %s and has put it back; to change it, set %s", of, intent.Key(of))
				}
			}
		}
		t.record[of] = entry
	}
	t.apply(provider.Edit{Set: missing})
	finding.Sort(t.warnings)
}

// changed reports whether this request adds, changes or removes a setting.
func (t *translation) changed(key string) bool {
	return t.old == nil || !sameSetting(t.svc, t.old, key)
}

// asked handles an intent that has its neutral annotation.
func (t *translation) asked(of provider.Intent, text string) {
	key := intent.Key(of)
	want, problem := intent.Parse(of, text)
	if problem == nil && t.provider == nil {
		problem = t.noProvider(key)
	}
	if problem != nil {
		t.refuse(key, *problem)
		return
	}
	// A request that keeps the annotation can still break what it asks for, through the vendor's keys.
	broken := !t.meets(t.svc, of, want)
	switch {
	case t.changed(key) || broken && t.meets(t.old, of, want):
		if problem := t.rewrite(of, want, broken); problem != nil {
			t.refusals = append(t.refusals, *problem)
		}
	case broken:
		t.warn(codeNotInEffect, key, "the load balancer does not do this, and lbshim changes a live one only when the annotation changes; remove it, then add it again")
	}
}

// rewrite takes back what lbshim wrote for an intent and writes the new value, or else changes nothing.
func (t *translation) rewrite(of provider.Intent, want intent.Value, broken bool) *finding.Finding {
	entry := t.record[of]
	if entry.Value == want && !broken {
		return nil
	}
	before := t.saved()
	if entry.Value != want {
		t.takeBack(of, want)
	}
	problem := t.write(of, want)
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
