package admission

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	codeTakenBack finding.Code = "intent-taken-back"
	codeKept      finding.Code = "intent-setting-kept"
	codeStranded  finding.Code = "intent-stranded"
)

// takeBack undoes an intent before it gets its next value, which may be unset.
// What has to stay, such as an explicit "off", stays in the record.
func (t *translation) takeBack(name provider.Intent, next intent.Value) {
	if _, recorded := t.record[name]; !recorded {
		return
	}
	t.disownStated(name)
	t.commit(name, "", t.undo(name, t.record[name].Value, t.record[name].Wrote, next))
}

// undo is the edit that takes back the settings that stand for a value.
func (t *translation) undo(name provider.Intent, value intent.Value, settings map[string]string, next intent.Value) provider.Edit {
	var addressFields, removed []string
	if pool, known := t.cfg.Pool(string(value)); name == provider.IntentIPPool && (!known || pool.Allocates()) {
		addressFields = t.addressFields(settings)
	}
	annotations := map[string]string{}
	for key, value := range settings {
		switch isAddress := slices.Contains(addressFields, key); {
		case isAddress && t.keepsAddress(next):
		case isAddress || provider.IsField(key):
			removed = append(removed, key)
		default:
			annotations[key] = value
		}
	}
	edit := t.provider.Undo(t.svc, annotations)
	edit.Remove = append(edit.Remove, removed...)
	return edit.ChangesTo(t.svc)
}

// keepsAddress is true unless the Service moves to another pool or names another address.
func (t *translation) keepsAddress(next intent.Value) bool {
	if next == "" {
		return t.provider.Read(t.svc).OneRequest()
	}
	pool, ok := t.cfg.Pool(string(next))
	return ok && pool.Allocates() && t.meets(t.svc, provider.IntentIPPool, next)
}

// disownStated leaves to the user the settings that lbshim wrote and that the manifest now has too.
func (t *translation) disownStated(name provider.Intent) {
	if wrote := t.record[name].Wrote; len(wrote) > 0 {
		t.disown(provider.Edit{Set: wrote}.Only(t.manifest().stated.Has).Keys()...)
	}
}

// recordReplaced remembers the user's settings that this request swaps for the annotation.
func (t *translation) recordReplaced(name provider.Intent) {
	if t.req.Old == nil {
		return
	}
	entry := t.record[name]
	entry.Replaced = maps.Collect(maps.All(entry.Replaced))
	for _, key := range slices.AppendSeq(t.served(t.req.Old).KeysFor(name), maps.Keys(entry.Wrote)) {
		if value, had := provider.Setting(t.req.Old, key); had && !provider.IsSet(t.incoming, key) && !t.earlier.Wrote(key, value) {
			entry.Replaced[key] = value
		}
	}
	t.record[name] = entry
}

// returnReplaced gives the user back the settings that a removed annotation had replaced, where the request may be a
// rollback to them. It never changes the load balancer.
func (t *translation) returnReplaced(name provider.Intent) {
	entry := t.record[name]
	replaced := provider.Edit{Set: entry.Replaced}.Only(func(key string) bool { return !intent.IsOurs(key) })
	entry.Replaced = nil
	t.record[name] = entry
	if len(replaced.Set) == 0 || t.manifest().complete {
		return
	}
	respelt := with(without(t.svc, intent.Record{name: entry}), replaced)
	mayRespell := !slices.ContainsFunc(replaced.Keys(), t.scope.Forbids) && len(t.userKeysFor(t.svc, name)) == 0 &&
		t.sameLoadBalancer(t.svc, respelt, name, entry.Value)
	replaced = replaced.Only(func(key string) bool {
		value, ours := entry.Wrote[key]
		return ours && value == replaced.Set[key] && has(t.svc, key, value) || mayRespell && (ours || !provider.IsSet(t.svc, key))
	})
	t.apply(replaced)
	t.disown(replaced.Keys()...)
	if t.returned == nil {
		t.returned = map[provider.Intent]map[string]string{}
	}
	t.returned[name] = replaced.Set
}

// removeWithoutProvider refuses a removal that needs a take-back, which would otherwise never happen.
func (t *translation) removeWithoutProvider(name provider.Intent) {
	t.disownStated(name)
	entry := t.record[name]
	pool, known := t.cfg.Pool(string(entry.Value))
	switch {
	case entry.Value == entry.Default:
	case len(entry.Wrote) == 0 || name == provider.IntentIPPool && known && pool.Allocates() && entry.Default == "":
		t.commit(name, "", provider.Edit{})
	default:
		t.refusals = append(t.refusals, *refusal(codeNoProvider, intent.Key(name),
			"lbshim does not know this Service's provider, so it cannot take back %s; have provider or classes set in lbshim's config, "+
				"or remove %s in the same update to keep that as your own", describe(entry.Wrote), api.AnnotationApplied))
	}
}

// warnIfStranded is for an intent with no annotation. A later edit must not take it back, since that would come as a surprise.
func (t *translation) warnIfStranded(name provider.Intent, entry intent.Entry) {
	if entry.Value != "" && entry.Value != entry.Default && len(entry.Wrote) > 0 {
		t.warn(codeStranded, intent.Key(name), "this annotation is gone, but lbshim could not take back %s; "+
			"to do that, add the annotation as %s, then remove it", describe(entry.Wrote), finding.Quote(string(entry.Value)))
	}
}

// reportTakeBacks warns where the end of an intent changes the load balancer, and where it does not though it could.
func (t *translation) reportTakeBacks() {
	if t.req.Old == nil {
		return
	}
	for _, name := range intent.All {
		was, now := t.earlier[name], t.record[name].Value
		// A default that returns to a live Service has a warning of its own.
		if _, asked := t.svc.Annotations[intent.Key(name)]; asked || was.Value == "" || now == was.Value || t.old != nil && now != "" {
			continue
		}
		lost := provider.Edit{Set: was.Wrote}.ChangesTo(t.svc).Only(func(key string) bool {
			sent, present := provider.Setting(t.incoming, key)
			return has(t.req.Old, key, was.Wrote[key]) && (!present || sent == was.Wrote[key])
		})
		addresses := t.provider.Read(t.svc).Addresses
		keepsAddresses := name == provider.IntentIPPool && len(addresses) > 0 &&
			slices.Equal(addresses, t.provider.Read(t.req.Old).Addresses)
		if !keepsAddresses && !t.sameLoadBalancer(t.svc, with(t.svc, lost), name, was.Value) {
			t.warn(codeTakenBack, intent.Key(name),
				"nothing asks for %s any more, so lbshim took back %s, which changes the load balancer; "+
					"if your manifest has that setting, apply it again", finding.Quote(string(was.Value)), describe(lost.Set))
		}
		if off := t.undo(name, was.Value, t.returned[name], ""); !t.sameLoadBalancer(t.svc, with(t.svc, off), name, was.Value) {
			t.warn(codeKept, intent.Key(name),
				"the load balancer stays at %s, because the Service had %s before this annotation and has it again; "+
					"to turn that off, %s", finding.Quote(string(was.Value)), describe(t.returned[name]), instructions(off))
		}
	}
}

// sameLoadBalancer compares what two Services' load balancers do to traffic, and whether they meet an intent.
func (t *translation) sameLoadBalancer(a, b *corev1.Service, name provider.Intent, value intent.Value) bool {
	return a == b || t.sameBytes(a, b) && t.meets(a, name, value) == t.meets(b, name, value)
}

func (t *translation) sameBytes(a, b *corev1.Service) bool {
	return slices.Equal(t.provider.Read(a).Ports, t.provider.Read(b).Ports)
}

func describe(settings map[string]string) string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		words = append(words, finding.Plain(key)+": "+finding.Quote(settings[key]))
	}
	return finding.Some(words)
}

func instructions(edit provider.Edit) string {
	var steps []string
	if len(edit.Set) > 0 {
		steps = append(steps, "set "+describe(edit.Set))
	}
	for _, key := range slices.Sorted(slices.Values(edit.Remove)) {
		steps = append(steps, "remove "+finding.Plain(key))
	}
	return finding.Some(steps)
}
