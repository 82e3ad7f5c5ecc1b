package intent

import (
	"net/netip"
	"slices"

	"github.com/lbshim/lbshim/internal/provider"
)

func (s Service) inPool(want Value) bool {
	switch pool, ok := s.Config.Pool(string(want)); {
	case !ok:
		return s.read().Pool == string(want)
	case !pool.Allocates():
		return Includes(s.Annotations, pool.Annotations)
	default:
		reading := s.read()
		outside := func(address netip.Addr) bool { return !pool.Range().Contains(address) }
		return len(reading.AddressFields) == 1 && len(reading.Addresses) > 0 && !slices.ContainsFunc(reading.Addresses, outside)
	}
}

func (s Service) writePool(want Value) (provider.Edit, error) {
	if alias, ok := s.Config.Pool(string(want)); ok {
		return provider.Edit{Set: alias.Annotations}, nil
	}
	return s.Provider.WritePool(s.Service, string(want))
}

// KeysFor returns, sorted, the provider's keys and fields on the Service that set an intent and, for the pool,
// the keys that the config's pools stand for.
func (s Service) KeysFor(intent provider.Intent) []string {
	keys := s.Provider.KeysFor(s.Service, intent)
	if intent != provider.IntentIPPool {
		return keys
	}
	for i := range s.Config.Pools {
		for key := range s.Config.Pools[i].Annotations {
			if _, ok := s.Annotations[key]; ok {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Includes reports whether annotations has every key of wanted, with the same value.
func Includes(annotations, wanted map[string]string) bool {
	for key, value := range wanted {
		if got, ok := annotations[key]; !ok || got != value {
			return false
		}
	}
	return true
}
