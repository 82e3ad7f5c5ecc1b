package admission

import (
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

var errOtherKind = errors.New("it needs another kind of load balancer than the live one, which cannot be converted; " +
	"create a new Service with it")

func (t *translation) served(svc *corev1.Service) intent.Service {
	return intent.Service{Service: svc, Provider: t.provider, Config: t.cfg}
}

func (t *translation) meets(svc *corev1.Service, name provider.Intent, want intent.Value) bool {
	return t.served(svc).Meets(name, want)
}

// metOnlyBy reports whether svc has the intent's annotation and meets it, while other does not meet it.
func (t *translation) metOnlyBy(svc, other *corev1.Service, name provider.Intent) bool {
	text, asked := svc.Annotations[intent.Key(name)]
	if !asked {
		return false
	}
	want, malformed := intent.Parse(name, text)
	return malformed == nil && t.meets(svc, name, want) && !t.meets(other, name, want)
}

// write puts an intent in the provider's terms, without ever changing a setting that is someone else's.
func (t *translation) write(name provider.Intent, want intent.Value) *finding.Finding {
	if pool, ok := t.cfg.Pool(string(want)); ok && name == provider.IntentIPPool && pool.Allocates() {
		return t.needAddress(pool)
	}
	edit, err := t.served(t.asBuilt(t.svc)).Write(name, want)
	if err != nil && name == provider.IntentIPPool && len(t.cfg.Pools) > 0 {
		return t.unknownPool(want, err)
	} else if err != nil {
		return unsupported(name, want, err)
	}
	edit = edit.ChangesTo(t.svc)
	clashes := edit.Only(func(key string) bool { return !t.mayChange(name, key) }).Keys()
	changes := edit.Only(func(key string) bool { return t.mayChange(name, key) })
	// The user may have said the same in other words, such as "1" for "true".
	if len(clashes) > 0 && t.meets(t.svc, name, want) {
		changes = provider.Edit{}
	}
	written := with(t.svc, changes)
	if !t.meets(written, name, want) {
		if len(clashes) == 0 {
			clashes = t.userKeysFor(t.svc, name)
		}
		if len(clashes) > 0 {
			return t.contradiction(name, want, clashes)
		}
	}
	if t.changesLiveKind(written) {
		return unsupported(name, want, errOtherKind)
	}
	if key, why := t.provider.Obstacle(written, name); key != "" && len(changes.Keys()) > 0 {
		if !t.canSpare(written, key) {
			value, _ := provider.Setting(written, key)
			return refusal(codeContradiction, intent.Key(name), "%s cannot go with %s: %s, because %s; remove one of the two",
				finding.Quote(string(want)), key, finding.Quote(value), why)
		}
		changes.Remove = append(changes.Remove, key)
	}
	t.commit(name, want, changes)
	return nil
}

// canSpare is true for a setting that lbshim wrote for an intent which now holds without it.
func (t *translation) canSpare(svc *corev1.Service, key string) bool {
	return slices.ContainsFunc(intent.All, func(owner provider.Intent) bool {
		_, ours := t.record[owner].Wrote[key]
		return ours && t.meets(with(svc, unset(key)), owner, t.record[owner].Value)
	})
}

// mayChange is true for a setting that is unset, that lbshim wrote for this intent, or that a removed one left behind.
func (t *translation) mayChange(name provider.Intent, key string) bool {
	if !provider.IsSet(t.svc, key) || t.isLeftover(key) {
		return true
	}
	for owner, entry := range t.record {
		if _, ours := entry.Wrote[key]; ours && (owner == name || entry.Value == "") {
			return true
		}
	}
	return false
}

// changesLiveKind catches what the provider cannot see: a replace has dropped the key that tells the live kind.
func (t *translation) changesLiveKind(written *corev1.Service) bool {
	if written == t.svc || len(t.svc.Status.LoadBalancer.Ingress) == 0 {
		return false
	}
	live, wanted := t.provider.Read(t.old).Path, t.provider.Read(written).Path
	return live != provider.PathUnknown && wanted != provider.PathUnknown && wanted != live && wanted != t.provider.Read(t.svc).Path
}

// commit applies the changes, and records them as the intent's own.
func (t *translation) commit(name provider.Intent, value intent.Value, changes provider.Edit) {
	t.disown(changes.Keys()...)
	entry := t.record[name]
	entry.Value, entry.Wrote = value, maps.Collect(maps.All(entry.Wrote))
	maps.Copy(entry.Wrote, changes.Set)
	t.keptText, t.record[name] = "", entry
	t.apply(changes)
}

// disown makes settings the user's.
func (t *translation) disown(keys ...string) {
	if len(keys) == 0 {
		return
	}
	t.keptText = ""
	for name, entry := range t.record {
		entry.Wrote = maps.Clone(entry.Wrote)
		for _, key := range keys {
			delete(entry.Wrote, key)
		}
		t.record[name] = entry
	}
}
