package admission

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

func (t *translation) served(svc *corev1.Service) intent.Service {
	return intent.Service{Service: svc, Provider: t.provider, Config: t.cfg}
}

func (t *translation) meets(svc *corev1.Service, of provider.Intent, want intent.Value) bool {
	return t.served(svc).Meets(of, want)
}

// write puts an intent in the provider's terms, without ever changing a setting that is someone else's.
func (t *translation) write(of provider.Intent, want intent.Value) *finding.Finding {
	if pool, ok := t.cfg.Pool(string(want)); ok && of == provider.IntentIPPool && pool.Allocates() {
		return t.needAddress(pool)
	}
	edit, err := t.served(t.svc).Write(of, want)
	if err != nil && of == provider.IntentIPPool && len(t.cfg.Pools) > 0 {
		return t.unknownPool(want, err)
	} else if err != nil {
		return unsupported(of, want, err)
	}
	edit = edit.ChangesTo(t.svc)
	clashes := edit.Only(func(key string) bool { return !t.mayChange(of, key) }).Keys()
	changes := edit.Only(func(key string) bool { return t.mayChange(of, key) })
	// The user may have said the same in other words, such as "1" for "true".
	if len(clashes) > 0 && t.meets(t.svc, of, want) {
		changes = provider.Edit{}
	}
	written := with(t.svc, changes)
	if !t.meets(written, of, want) {
		if len(clashes) == 0 {
			clashes = t.userSpellings(t.svc, of)
		}
		if len(clashes) > 0 {
			return t.contradiction(of, want, clashes)
		}
	}
	if t.changesLiveKind(written) {
		return otherKind(of, want)
	}
	t.commit(of, want, changes)
	return nil
}

// mayChange is true for a setting that is unset, that lbshim wrote for this intent, or that a removed one left behind.
func (t *translation) mayChange(of provider.Intent, key string) bool {
	if _, present := provider.Setting(t.svc, key); !present {
		return true
	}
	for owner, entry := range t.record {
		if _, ours := entry.Wrote[key]; ours && (owner == of || entry.Value == "") {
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
func (t *translation) commit(of provider.Intent, value intent.Value, changes provider.Edit) {
	for _, key := range changes.Keys() {
		t.disown(key)
	}
	wrote := map[string]string{}
	maps.Copy(wrote, t.record[of].Wrote)
	maps.Copy(wrote, changes.Set)
	t.keptText, t.record[of] = "", intent.Entry{Default: t.record[of].Default, Value: value, Wrote: wrote}
	t.apply(changes)
}

func (t *translation) disown(key string) {
	for of, entry := range t.record {
		if _, ok := entry.Wrote[key]; ok {
			entry.Wrote = maps.Clone(entry.Wrote)
			delete(entry.Wrote, key)
			t.record[of] = entry
		}
	}
}

// takeBack undoes an intent before it gets its next value, which may be unset.
// What has to stay, such as an explicit "off", stays in the record.
func (t *translation) takeBack(of provider.Intent, next intent.Value) {
	if _, recorded := t.record[of]; !recorded {
		return
	}
	addressFields := t.provider.Read(t.svc).AddressFields
	previous, known := t.cfg.Pool(string(t.record[of].Value))
	fromAlias := known && !previous.Allocates()
	var removed []string
	annotations := map[string]string{}
	for key, value := range t.record[of].Wrote {
		isAddress := of == provider.IntentIPPool && !fromAlias && slices.Contains(addressFields, key)
		switch {
		case declared(t.svc, key):
			t.disown(key)
		case isAddress && t.keepsAddress(next):
		case isAddress || provider.IsField(key):
			removed = append(removed, key)
		default:
			annotations[key] = value
		}
	}
	edit := t.provider.Undo(t.svc, annotations)
	edit.Remove = append(edit.Remove, removed...)
	t.commit(of, "", edit.ChangesTo(t.svc))
}

// keepsAddress is true unless the Service moves to another pool or names another address.
func (t *translation) keepsAddress(next intent.Value) bool {
	if next == "" {
		return len(t.provider.Read(t.svc).AddressFields) == 1
	}
	pool, ok := t.cfg.Pool(string(next))
	return ok && pool.Allocates() && t.meets(t.svc, provider.IntentIPPool, next)
}

// needAddress asks for one of the pool's addresses, unless the Service names one itself.
func (t *translation) needAddress(pool *config.Pool) *finding.Finding {
	const of = provider.IntentIPPool
	want := intent.Value(pool.Name)
	if _, err := t.provider.WriteAddress(t.svc, sampleOf(pool)); err != nil && !t.meets(t.svc, of, want) {
		return unsupported(of, want, err)
	}
	if fields := t.provider.Read(t.svc).AddressFields; len(fields) == 0 {
		t.pool = pool
	} else if !t.meets(t.svc, of, want) {
		return refusal(codeContradiction, intent.Key(of), "%s asks for an address that is not in pool %s; remove one of the two, or name an address of the pool",
			strings.Join(fields, ", "), finding.Quote(pool.Name))
	}
	t.commit(of, want, provider.Edit{})
	return nil
}

func sampleOf(pool *config.Pool) netip.Addr {
	for _, family := range []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol} {
		for address := range pool.Range().All(family) {
			return address
		}
	}
	return netip.IPv4Unspecified()
}
