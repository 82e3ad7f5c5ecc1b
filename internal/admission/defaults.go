package admission

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	codeDefaultSkipped  finding.Code = "default-skipped"
	codeDefaultProxy    finding.Code = "default-proxy-protocol"
	codeDefaultRestored finding.Code = "default-restored"
)

// applyOrRestoreDefault handles an intent that has no neutral annotation.
func (t *translation) applyOrRestoreDefault(name provider.Intent) {
	if t.old == nil {
		if t.provider == nil {
			t.warnIfStranded(name, t.earlier[name])
		}
		if want := t.defaultFor(name); want != "" && len(t.userKeysFor(t.svc, name)) == 0 {
			t.applyDefault(name, want)
		}
		return
	}
	entry, recorded := t.record[name]
	removed := t.changed(intent.Key(name))
	switch {
	case !recorded:
		return
	case removed && t.provider == nil:
		t.removeWithoutProvider(name)
	case removed:
		t.disownStated(name)
		t.returnReplaced(name)
	default:
		t.warnIfStranded(name, entry)
	}
	if t.provider == nil {
		return
	}
	// The default that a Service started with gives way to the user's setting and returns when that goes,
	// so a rollback ends where the first install did.
	now, before := t.userKeysFor(t.svc, name), t.userKeysFor(t.old, name)
	overridden := !sets.New(before...).HasAll(now...)
	if overridden && name == provider.IntentIPPool && t.meets(t.svc, name, entry.Value) {
		// Leaving a pool can cost the address, so a key that only refines it, such as a pinned IP, does not.
		overridden = false
	}
	switch {
	case entry.Default != "" && len(now) == 0 && (removed || len(before) > 0):
		if t.applyDefault(name, entry.Default) {
			if entry.Value != entry.Default {
				t.warn(codeDefaultRestored, intent.Key(name),
					"nothing sets this any more, so it is back at %s, the default that the Service started with",
					finding.Quote(string(entry.Default)))
			}
		} else {
			t.takeBack(name, "")
		}
	case removed || overridden && entry.Value != "":
		t.takeBack(name, "")
	}
}

// applyDefault reports whether it could. If not, it warns and changes nothing.
func (t *translation) applyDefault(name provider.Intent, want intent.Value) bool {
	before := t.saved()
	var obstacle string
	if t.provider == nil {
		obstacle = t.noProvider(intent.Key(name)).Message
	} else if problem := t.rewrite(name, want, !t.meets(t.svc, name, want)); problem != nil {
		obstacle = problem.Message
	} else if name == t.skipDefault || t.breaksUserIntent(before.svc) {
		obstacle = "it conflicts with another lbshim.io annotation of this Service"
	} else {
		obstacle = t.restoreObstacle(name, want, before.svc)
	}
	if obstacle != "" {
		t.state = before
		t.warn(codeDefaultSkipped, intent.Key(name), "the policy's default %s is not applied: %s", finding.Quote(string(want)), obstacle)
		return false
	}
	if t.old == nil && name == provider.IntentProxyProtocol && want != intent.Value(provider.ProxyNone) {
		t.warnOfDefaultProxy()
	}
	if entry := t.record[name]; len(entry.Wrote) > 0 || name == provider.IntentIPPool && t.pool != nil {
		entry.Default = want
		t.record[name] = entry
	}
	return true
}

// warnIfProxyTurnedOn covers the annotation defaults, whose keys say nothing until the provider reads them.
func (t *translation) warnIfProxyTurnedOn(before *corev1.Service) {
	if t.provider != nil && t.svc != before && t.provider.Read(t.svc).AnyProxy() && !t.provider.Read(before).AnyProxy() {
		t.warnOfDefaultProxy()
	}
}

func (t *translation) warnOfDefaultProxy() {
	t.warn(codeDefaultProxy, intent.Key(provider.IntentProxyProtocol),
		"the policy's default turns the PROXY protocol on, so every connection fails "+
			`unless the backend expects it; to go without, set this annotation to "false"`)
}

// breaksUserIntent reports whether an intent that the user asked for held before the last step and no longer does.
func (t *translation) breaksUserIntent(before *corev1.Service) bool {
	return slices.ContainsFunc(intent.All, func(name provider.Intent) bool { return t.metOnlyBy(before, t.svc, name) })
}

// userKeysFor are the settings that state an intent and that lbshim did not write.
func (t *translation) userKeysFor(svc *corev1.Service, name provider.Intent) []string {
	if t.provider == nil {
		return nil
	}
	return slices.DeleteFunc(t.served(svc).KeysFor(name), func(key string) bool {
		value, _ := provider.Setting(svc, key)
		// An old value that this request changes was lbshim's, though the record has let go of it by now.
		return t.record.Wrote(key, value) || svc == t.old && t.changed(key) && t.earlier.Wrote(key, value)
	})
}
