package intent

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// row is all that admission knows about one intent. The table names no fields, so a row that lacks one does not compile.
type row struct {
	intent      provider.Intent
	key         string
	parse       func(key, text string) (Value, *finding.Finding)
	fromDefault func(*config.Defaults) Value
	met         func(s Service, want Value) bool
	write       func(s Service, want Value) (provider.Edit, error)
}

// table is in the order of translation: whether the client's address is preserved depends on the two before it.
var table = []row{
	{
		provider.IntentProxyProtocol, api.AnnotationProxyProtocol, parseProxy,
		func(d *config.Defaults) Value { return Value(d.ProxyProtocol) },
		func(s Service, want Value) bool { return s.Provider.SendsProxy(s.Service, provider.ProxyVersion(want)) },
		func(s Service, want Value) (provider.Edit, error) {
			return s.Provider.WriteProxyProtocol(s.Service, provider.ProxyVersion(want))
		},
	},
	{
		provider.IntentL4, api.AnnotationL4Mode, parseBool,
		func(d *config.Defaults) Value { return boolValue(d.L4Mode) },
		func(s Service, want Value) bool { return s.read().L4() == (want == True) },
		func(s Service, want Value) (provider.Edit, error) { return s.Provider.WriteL4(s.Service, want == True) },
	},
	{
		provider.IntentClientIP, api.AnnotationPreserveClientIP, parseBool,
		func(d *config.Defaults) Value { return boolValue(d.PreserveClientIP) },
		func(s Service, want Value) bool { return s.read().PreservesClientIP == (want == True) },
		func(s Service, want Value) (provider.Edit, error) {
			return s.Provider.WriteClientIP(s.Service, want == True)
		},
	},
	{
		provider.IntentIPPool, api.AnnotationIPPool, parsePoolName,
		func(d *config.Defaults) Value { return Value(d.IPPool) },
		Service.inPool, Service.writePool,
	},
}

// All lists the intents in the order of translation.
var All = func() (all []provider.Intent) {
	for _, row := range table {
		all = append(all, row.intent)
	}
	return all
}()

func rowOf(intent provider.Intent) *row { return &table[slices.Index(All, intent)] }

// Key is the annotation that states an intent.
func Key(intent provider.Intent) string { return rowOf(intent).key }

// Default is the value that a rule's defaults give an intent, if any.
func Default(intent provider.Intent, defaults *config.Defaults) Value {
	return rowOf(intent).fromDefault(defaults)
}

// Service is a Service with the provider that serves it, and the config that names the pools.
type Service struct {
	*corev1.Service
	Provider *provider.Provider
	Config   *config.Config
}

func (s Service) read() provider.Reading { return s.Provider.Read(s.Service) }

// Meets reports whether the provider reads the Service as having an intent.
func (s Service) Meets(intent provider.Intent, want Value) bool { return rowOf(intent).met(s, want) }

// Write puts an intent in the provider's terms. It hands out no address.
func (s Service) Write(intent provider.Intent, want Value) (provider.Edit, error) {
	return rowOf(intent).write(s, want)
}

func (s Service) inPool(want Value) bool {
	switch pool, ok := s.Config.Pool(string(want)); {
	case !ok:
		return s.read().Pool == string(want)
	case !pool.Allocates():
		return Includes(s.Annotations, pool.Annotations)
	default:
		reading := s.read()
		outside := func(address netip.Addr) bool { return !pool.Range().Contains(address) }
		return reading.OneRequest() && len(reading.Addresses) > 0 && !slices.ContainsFunc(reading.Addresses, outside)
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
	return labels.ValidatedSetSelector(wanted).Matches(labels.Set(annotations))
}
