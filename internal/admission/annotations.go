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

// applyAnnotationDefaults runs after a new load balancer's intents, which come first. It needs no provider.
func (t *translation) applyAnnotationDefaults() {
	claimed, pending := storedRecord(t.req.Service)[intent.Annotations], map[string]string{}
	for key, want := range t.scope.AnnotationDefaults(t.req.Selection) {
		// A restored Service keeps the value that it had, where its user could have written that.
		if had, ok := claimed.Defaults[key]; ok && t.req.Old == nil && !t.scope.Forbids(key) {
			want = had
		}
		_, listed := claimed.Wrote[key]
		switch {
		case listed && has(t.svc, key, want) && !t.record.Wrote(key, want):
			t.writeDefaults(map[string]string{key: want})
		case len(t.spellingsOn(t.svc, key)) == 0:
			pending[key] = want
		}
	}
	// Some keys are valid only together, so all are tried at once, and then one by one for as long as that helps.
	if len(pending) > 0 && t.defaultsObstacle(pending) == "" {
		t.writeDefaults(pending)
		return
	}
	for left := 0; left != len(pending); {
		left = len(pending)
		for _, key := range slices.Sorted(maps.Keys(pending)) {
			if one := map[string]string{key: pending[key]}; t.defaultsObstacle(one) == "" {
				t.writeDefaults(one)
				delete(pending, key)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(pending)) {
		t.warn(codeDefaultSkipped, key, "the policy's default %s is not applied: %s",
			finding.Quote(pending[key]), t.defaultsObstacle(map[string]string{key: pending[key]}))
	}
}

// startedWith lists the keys of a live Service's annotation defaults, if this update changes any setting.
func (t *translation) startedWith() []string {
	defaults := t.record[intent.Annotations].Defaults
	if len(defaults) == 0 || len(Changes(t.old, t.svc).Keys()) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(defaults))
}

// yieldAnnotationDefaults takes back those that the user's new settings replace. It runs before the intents are translated.
func (t *translation) yieldAnnotationDefaults() {
	for _, key := range t.startedWith() {
		value, ours := t.record[intent.Annotations].Wrote[key]
		if ours && t.outranked(t.svc, key, value) && !t.outranked(t.old, key, value) && !t.decidesKind(key, value) {
			t.commit(intent.Annotations, "", unset(key))
			t.warn(codeDefaultSkipped, key, "the policy's default %s gives way to this update's setting", finding.Quote(value))
		}
	}
}

// returnAnnotationDefaults brings one back when the setting that replaced it goes, so a rollback ends where the install did.
func (t *translation) returnAnnotationDefaults() {
	for _, key := range t.startedWith() {
		value := t.record[intent.Annotations].Defaults[key]
		// It must not come as a surprise with some other edit.
		hadReplacement := len(t.spellingsOn(t.old, key)) > 0 || t.outranked(t.old, key, value) ||
			slices.ContainsFunc(intent.All, func(name provider.Intent) bool { return t.changed(intent.Key(name)) })
		if !hadReplacement || len(t.spellingsOn(t.svc, key)) > 0 || t.decidesKind(key, value) {
			continue
		}
		// A status write can forge the stored record, so the policy must still vouch for the key.
		today, vouched := t.scope.AnnotationDefaults(t.req.Selection)[key]
		if one := map[string]string{key: value}; vouched && (today == value || !t.scope.Forbids(key)) && t.defaultsObstacle(one) == "" {
			t.writeDefaults(one)
			t.warn(codeDefaultRestored, key,
				"nothing sets this any more, so it is back at %s, the default that the Service started with", finding.Quote(value))
		}
	}
}

// decidesKind is true of a key that a live load balancer cannot gain or lose, as it cannot be converted.
func (t *translation) decidesKind(key, value string) bool {
	if t.provider == nil {
		return false
	}
	written := with(t.svc, set(key, value))
	_, recordsKind := t.provider.KindKeys(written)[key]
	return recordsKind || t.provider.Read(written).Path != t.provider.Read(with(t.svc, unset(key))).Path
}

func (t *translation) writeDefaults(defaults map[string]string) {
	entry := t.record[intent.Annotations]
	entry.Defaults = maps.Collect(maps.All(entry.Defaults))
	maps.Copy(entry.Defaults, defaults)
	t.record[intent.Annotations] = entry
	t.commit(intent.Annotations, "", provider.Edit{Set: defaults})
}

func (t *translation) isAnnotationDefault(key string) bool {
	_, ours := t.record[intent.Annotations].Wrote[key]
	return ours
}

func (t *translation) spellingsOn(svc *corev1.Service, key string) []string {
	return slices.DeleteFunc(t.cfg.Providers().Spellings(key), func(name string) bool { return !provider.IsSet(svc, name) })
}

// outranked reports whether a Service has another spelling of a key, or a setting that the key would undo.
func (t *translation) outranked(svc *corev1.Service, key, value string) bool {
	bare := with(svc, unset(key))
	if len(t.spellingsOn(bare, key)) > 0 {
		return true
	}
	return t.provider != nil && slices.ContainsFunc(intent.All, func(name provider.Intent) bool { return t.undoes(bare, key, value, name) })
}

// undoes reports whether adding a key would break an intent's annotation, or change what its other keys set.
func (t *translation) undoes(bare *corev1.Service, key, value string, name provider.Intent) bool {
	written := with(bare, set(key, value))
	if t.metOnlyBy(bare, written, name) {
		return true
	}
	asked := provider.IsSet(bare, intent.Key(name))
	stated := !asked && len(slices.DeleteFunc(t.served(bare).KeysFor(name), t.isAnnotationDefault)) > 0
	// A pool's address may be yet to come.
	stated = stated || name == provider.IntentIPPool && (asked || t.pool != nil)
	if !stated || !slices.Contains(t.served(written).KeysFor(name), key) {
		return false
	}
	a, b := t.provider.Read(bare), t.provider.Read(written)
	return !slices.Equal(a.Ports, b.Ports) || a.PreservesClientIP != b.PreservesClientIP ||
		a.Pool != b.Pool || !slices.Equal(a.AddressFields, b.AddressFields)
}

// defaultsObstacle says why the Service must not get these defaults together, if so.
func (t *translation) defaultsObstacle(defaults map[string]string) string {
	written := with(t.svc, provider.Edit{Set: defaults})
	for _, key := range slices.Sorted(maps.Keys(defaults)) {
		if t.outranked(t.svc, key, defaults[key]) {
			return "it conflicts with another setting of this Service"
		}
		if had, ok := t.earlier[intent.Annotations].Defaults[key]; (!ok || had != defaults[key]) && t.mayUpsetRestore(key, written) {
			return "this Service looks restored from an export or a backup, and may have a load balancer or a backend " +
				"that expects what it had; to apply the default, set this annotation"
		}
	}
	if t.provider == nil {
		return ""
	}
	if t.ipModeProblem(written) != nil && t.ipModeProblem(t.svc) == nil {
		return "it conflicts with " + api.AnnotationIPMode
	}
	before := t.provider.Check(t.svc)
	for _, f := range t.provider.Check(written) {
		_, wasThere := t.svc.Annotations[f.Field]
		if (f.Severity == finding.Error || wasThere && !t.isAnnotationDefault(f.Field)) && !slices.Contains(before, f) {
			return "it would bring " + f.String()
		}
	}
	return ""
}

// mayUpsetRestore is true if a restored Service's backend would get other bytes, if the key could reach a load balancer that
// the Service adopts, or if lbshim cannot tell.
func (t *translation) mayUpsetRestore(key string, written *corev1.Service) bool {
	return t.isRestore() && (!t.req.Selection.Readable() || !t.sameBytes(t.svc, written) ||
		t.provider.HasKey(key) && len(t.provider.IDKeys(t.svc)) > 0)
}
