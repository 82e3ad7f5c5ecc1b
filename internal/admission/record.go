package admission

import (
	"cmp"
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

// storedRecord is empty when the record is unreadable.
func storedRecord(svc *corev1.Service) intent.Record {
	record, _ := intent.ParseRecord(svc.Annotations[api.AnnotationApplied])
	return record
}

// startRecord begins a new load balancer's record. What lbshim wrote for an earlier one would pass for the user's
// own keys, so it goes, unless the user's manifest has it too.
func (t *translation) startRecord() {
	source := cmp.Or(t.req.Old, t.req.Service)
	t.earlier = storedRecord(source)
	if defaults := t.earlier[intent.Annotations].Wrote; t.req.Old != nil && len(defaults) > 0 {
		t.apply(unset(provider.Edit{Set: defaults}.Only(func(key string) bool {
			return has(t.svc, key, defaults[key]) && !t.manifest().stated.Has(key)
		}).Keys()...))
	}
	if t.provider == nil {
		// No intent could be written again. Their entries are kept for the day that the provider is known, and grant nothing now.
		t.stranded = maps.Clone(t.earlier)
		return
	}
	if t.req.Old != nil {
		maps.Copy(t.record, t.earlier)
		delete(t.record, intent.Annotations)
		for _, name := range intent.All {
			// The API server drops externalTrafficPolicy with the type, so one that is back is the user's.
			t.disown(provider.Edit{Set: t.record[name].Wrote}.ChangesTo(t.req.Old).Keys()...)
			t.disownStated(name)
			if _, asked := t.svc.Annotations[intent.Key(name)]; !asked {
				t.returnReplaced(name)
			}
		}
		t.svc = without(t.svc, t.record)
		t.dropDeniedLeftovers()
	}
	clear(t.record)
	for _, name := range intent.All {
		entry, recorded := t.earlier[name]
		if _, asked := t.svc.Annotations[intent.Key(name)]; asked && recorded {
			t.record[name] = intent.Entry{Replaced: entry.Replaced}
		}
	}
}

// carryRecord puts back what lbshim wrote and the request lacks. A setting that anyone has changed is no longer lbshim's.
// Since the old object must really have each one, a forged record adds nothing.
func (t *translation) carryRecord() {
	t.keptText = t.old.Annotations[api.AnnotationApplied]
	stored, err := intent.ParseRecord(t.keptText)
	if err != nil {
		t.warn(codeRecordUnreadable, api.AnnotationApplied,
			"lbshim cannot read the stored record (%v), so it takes every key for yours", err)
		if !errors.Is(err, intent.ErrNewerRecord) {
			t.keptText = ""
		}
	}
	// A replace drops the record too, and needs no warning. A user who removes one key should learn why it is back.
	deliberate := !t.changed(api.AnnotationApplied)
	missing := map[string]string{}
	t.earlier = stored
	for name, entry := range stored {
		entry.Wrote = maps.Clone(entry.Wrote)
		for key, value := range entry.Wrote {
			current, present := provider.Setting(t.svc, key)
			switch {
			case intent.IsOurs(key) || !has(t.old, key, value) || present && current != value:
				delete(entry.Wrote, key)
				t.keptText = ""
			case !present:
				missing[key] = value
				// Many charts state an empty loadBalancerIP, which arrives as a removal at every upgrade.
				switch {
				case !deliberate || key == fieldAddress:
				case name == intent.Annotations:
					t.warn(codeRestored, key,
						"this is a default of the policy, so lbshim has put it back; to change it, give it another value")
				case !t.changed(intent.Key(name)):
					t.warn(codeRestored, key, "lbshim wrote this for %s and has put it back; to change it, set %s", name, intent.Key(name))
				}
			}
		}
		t.record[name] = entry
	}
	t.apply(provider.Edit{Set: missing})
	finding.Sort(t.warnings)
}

// verifyRecord recognises lbshim's own output, as a reinvocation and /validate see it. The incoming record is
// never trusted: what it lists is taken off, and it stands only if translating the rest gives the same object.
// It returns that translation before and after its addresses are assigned.
func verifyRecord(cfg *config.Config, scope policy.Scope, req Request) (unassigned, assigned Mutation, ok bool) {
	incoming := req.Service
	text := incoming.Annotations[api.AnnotationApplied]
	if text == "" || !req.becomesLoadBalancer() && text == req.Old.Annotations[api.AnnotationApplied] {
		return Mutation{}, Mutation{}, false
	}
	claimed, err := intent.ParseRecord(text)
	if err != nil {
		return Mutation{}, Mutation{}, false
	}
	bare := req
	bare.Service = without(incoming, claimed)
	unassigned = translate(cfg, scope, bare).mutation().withPreferredAddresses(req)
	assigned, err = unassigned.Assign(unassigned.Preferred...)
	return unassigned, assigned, err == nil && sameSettings(incoming, assigned.Service)
}

// withoutEarlierPass takes off what lbshim wrote on a new Service before another webhook added the class.
// That was for another controller, and must not pass for the user's keys.
func withoutEarlierPass(cfg *config.Config, scope policy.Scope, req Request) (Request, bool) {
	p := req.Selection.Provider
	if req.Old != nil || p == nil || !p.ClassIsLate() || req.Service.Spec.LoadBalancerClass == nil || len(storedRecord(req.Service)) == 0 {
		return req, false
	}
	bare := req
	bare.Service = with(without(req.Service, storedRecord(req.Service)), unset(api.AnnotationApplied))
	classless := bare
	classless.Service = new(*bare.Service)
	classless.Service.Spec.LoadBalancerClass = nil
	classless.Selection = cfg.Providers().Select(classless.Service, p.Name())
	earlier := translate(cfg, scope, classless).mutation().withPreferredAddresses(req)
	earlier, err := earlier.Assign(earlier.Preferred...)
	return bare, err == nil && sameSettings(req.Service, earlier.Service)
}

// without returns a copy that lacks the settings that still have their recorded value.
func without(svc *corev1.Service, record intent.Record) *corev1.Service {
	var keys []string
	for _, entry := range record {
		for key, value := range entry.Wrote {
			if has(svc, key, value) {
				keys = append(keys, key)
			}
		}
	}
	return with(svc, unset(keys...))
}
