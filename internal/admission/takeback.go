package admission

import (
	"slices"

	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

// takeBack undoes an intent before it gets its next value, which may be unset.
// What has to stay, such as an explicit "off", stays in the record.
func (t *translation) takeBack(name provider.Intent, next intent.Value) {
	if _, recorded := t.record[name]; !recorded {
		return
	}
	addressFields := t.provider.Read(t.svc).AddressFields
	previous, known := t.cfg.Pool(string(t.record[name].Value))
	fromAlias := known && !previous.Allocates()
	var removed []string
	annotations := map[string]string{}
	for key, value := range t.record[name].Wrote {
		isAddress := name == provider.IntentIPPool && !fromAlias && slices.Contains(addressFields, key)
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
	t.commit(name, "", edit.ChangesTo(t.svc))
}

// keepsAddress is true unless the Service moves to another pool or names another address.
func (t *translation) keepsAddress(next intent.Value) bool {
	if next == "" {
		return len(t.provider.Read(t.svc).AddressFields) == 1
	}
	pool, ok := t.cfg.Pool(string(next))
	return ok && pool.Allocates() && t.meets(t.svc, provider.IntentIPPool, next)
}
