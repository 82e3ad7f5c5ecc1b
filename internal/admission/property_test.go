package admission

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

const seedsPerProvider, writesPerSeed = 150, 6

var intentValues = map[provider.Intent][]string{
	provider.IntentProxyProtocol: {"v1", "v2", "true", "none"},
	provider.IntentL4:            {"true", "false"},
	provider.IntentClientIP:      {"true", "false"},
	provider.IntentIPPool:        {"a", "b", "own", "alias"},
}

// TestProperties follows random histories of one Service on every provider. A failure names its seed.
func TestProperties(t *testing.T) {
	for _, name := range provider.Names() {
		t.Run(string(name), func(t *testing.T) {
			vendorKeys := writableKeys(t, name)
			admitted := 0
			for seed := range uint64(seedsPerProvider) {
				h := &history{random: rand.New(rand.NewPCG(seed, 0)), vendorKeys: vendorKeys, manifest: settings{}}
				h.cfg = parseConfig(t, h.config(name))
				for range writesPerSeed {
					if fault := h.write(t); fault != "" {
						t.Fatalf("seed %d: %s\nconfig: %+v\nhistory:%s", seed, fault, h.cfg.Policy.Rules[0].Defaults, h.log)
					}
				}
				admitted += h.admitted
			}
			if admitted < seedsPerProvider {
				t.Errorf("only %d writes were admitted, too few to show anything", admitted)
			}
		})
	}
}

type setting struct{ Key, Value string }

// writableKeys are the vendor settings that lbshim writes, with their values: those on which a user can collide with it.
func writableKeys(t *testing.T, name provider.Name) []setting {
	c := &cluster{cfg: parseConfig(t, "provider: "+string(name)+"\n"+addressPools)}
	found := []setting{{"example.com/note", "x"}, {"example.com/alias", "off"}, {fieldTrafficPolicy, "Local"}}
	for _, of := range intent.All {
		for _, value := range intentValues[of] {
			written := vendorSettings(c.mutate(t, newService(settings{intent.Key(of): value})).Service)
			for _, key := range slices.Sorted(maps.Keys(written)) {
				found = append(found, setting{key, written[key]})
			}
		}
	}
	return found
}

type history struct {
	cluster
	random     *rand.Rand
	vendorKeys []setting
	// manifest is what the user has written and had admitted.
	manifest settings
	// handWritten is set once the user or a rule has named a vendor key, which may be an invalid one.
	handWritten bool
	admitted    int
	log         string
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (h *history) config(name provider.Name) string {
	defaults := ""
	for i, field := range []string{"proxyProtocol", "l4Mode", "preserveClientIP", "ipPool"} {
		if h.random.IntN(3) == 0 {
			defaults += field + ": " + pick(h.random, intentValues[intent.All[i]]) + ", "
		}
	}
	if one := pick(h.random, h.vendorKeys); h.random.IntN(2) == 0 && !provider.IsField(one.Key) {
		defaults += fmt.Sprintf("annotations: {%s: %q}", one.Key, one.Value)
		h.handWritten = true
	}
	assumed := ""
	if name == provider.AWS {
		assumed = pick(h.random, []string{"", awsType + ": nlb", awsType + ": nlb-ip", "default-load-balancer-class: " + awsClass})
	}
	return fmt.Sprintf(`{provider: %s, providerDefaults: {%s}, policy: {rules: [{defaults: {%s}}]}, pools: [{name: a, addresses: [192.0.2.0/28]},
		{name: b, addresses: [198.51.100.0/28]}, {name: alias, annotations: {example.com/alias: "on"}}]}`, name, assumed, defaults)
}

// edit sets or removes a few intents and vendor keys.
func (h *history) edit() settings {
	edit := settings{}
	for range h.random.IntN(3) {
		switch roll := h.random.IntN(10); {
		case roll < 5:
			of := pick(h.random, intent.All)
			edit[intent.Key(of)] = pick(h.random, intentValues[of])
		case roll < 7:
			key := pick(h.random, h.vendorKeys)
			edit[key.Key], h.handWritten = key.Value, true
		case len(h.manifest) > 0:
			edit[pick(h.random, slices.Sorted(maps.Keys(h.manifest)))] = gone
		}
	}
	return edit
}

// write makes one random write, as a patch or as a replace, and returns the property that it breaks.
func (h *history) write(t *testing.T) string {
	edit := h.edit()
	manifest := maps.Clone(h.manifest)
	maps.Copy(manifest, edit)
	maps.DeleteFunc(manifest, func(_, value string) bool { return value == gone })
	sent, verb := newService(manifest), "replace"
	if h.stored != nil && h.random.IntN(2) == 0 {
		sent, verb = edited(h.stored, edit), "patch"
	}

	verb += h.detour(sent)

	pristine, pristineOld := sent.DeepCopy(), h.stored.DeepCopy()
	mutation := h.mutate(t, sent)
	got := mutation.Service
	verdict := Validate(h.cfg, h.request(got))
	h.log += fmt.Sprintf("\n%s %v\n  gave %v %v\n  denied %v", verb, edit, vendorSettings(got), got.Annotations[api.AnnotationApplied], verdict.Denials)

	if !reflect.DeepEqual(sent, pristine) || !reflect.DeepEqual(h.stored, pristineOld) {
		return "the request was modified"
	}
	if again := Changes(got, h.mutate(t, got).Service).Keys(); len(again) > 0 {
		return fmt.Sprintf("a second pass changes %v", again)
	}
	if fault := h.touchesOnlyItsOwn(sent, got); fault != "" {
		return fault
	}
	if verdict.Denied() != (len(mutation.refusals) > 0) {
		return fmt.Sprintf("Validate disagrees with Mutate's refusals %v", mutation.refusals)
	}
	if verdict.Denied() {
		if !isLoadBalancer(h.stored) {
			h.stored, h.manifest = nil, settings{}
		}
		return ""
	}
	if fault := h.readsBack(got); fault != "" {
		return fault
	}
	pending := (h.stored == nil || len(h.stored.Status.LoadBalancer.Ingress) == 0) && h.random.IntN(2) == 0
	h.store(got)
	if pending {
		h.stored.Status = corev1.ServiceStatus{}
	}
	h.manifest = manifest
	h.admitted++
	return h.staysPut(t)
}

// detour sometimes adds a UDP port, or has the Service come back from ClusterIP or from a backup.
func (h *history) detour(sent *corev1.Service) string {
	switch roll := h.random.IntN(12); {
	case h.stored == nil:
	case roll == 0 && len(sent.Spec.Ports) == 2:
		withUDP(sent)
		// Some vendors take no UDP at all.
		h.handWritten = true
		return " with UDP"
	case roll == 1:
		h.stored.Spec.Type, h.stored.Status = corev1.ServiceTypeClusterIP, corev1.ServiceStatus{}
		return " from ClusterIP"
	case roll == 2:
		h.stored, sent.Finalizers = nil, []string{api.CleanupFinalizer}
		return " as a create"
	}
	return ""
}

func (h *history) touchesOnlyItsOwn(sent, got *corev1.Service) string {
	changes := Changes(sent, got)
	for _, key := range changes.Keys() {
		value, present := provider.Setting(sent, key)
		if present && key != api.AnnotationApplied && (h.stored == nil || !storedRecord(h.stored).Wrote(key, value)) {
			return "it changed the user's " + key
		}
	}
	rest := with(sent, changes).DeepCopy()
	rest.Annotations = got.Annotations
	if !reflect.DeepEqual(rest, got) {
		return "it changed more than annotations and the two fields"
	}
	return ""
}

func (h *history) readsBack(got *corev1.Service) string {
	p := h.request(got).Selection.Provider
	if p == nil {
		return ""
	}
	reading := p.Read(got)
	for _, of := range intent.All {
		text, asked := got.Annotations[intent.Key(of)]
		if asked && !h.readsAs(got, reading, of, text) {
			return fmt.Sprintf("%s: %s reads back as %+v", of, text, reading)
		}
	}
	for _, f := range p.Check(got) {
		if f.Severity == finding.Error && !h.handWritten {
			return "what it wrote is invalid: " + f.String()
		}
	}
	return ""
}

func (h *history) readsAs(svc *corev1.Service, reading provider.Reading, of provider.Intent, text string) bool {
	switch pool, configured := h.cfg.Pool(text); {
	case of == provider.IntentProxyProtocol:
		return !slices.ContainsFunc(reading.Ports, func(port provider.Port) bool {
			onInAnyVersion := port.Proxy != provider.ProxyNone && text != "none" && (text == "true" || port.Proxy == provider.ProxyOn)
			return svc.Spec.Ports[port.Index].Protocol == corev1.ProtocolTCP && string(port.Proxy) != text && !onInAnyVersion
		})
	case of == provider.IntentL4:
		return fmt.Sprint(reading.L4()) == text
	case of == provider.IntentClientIP:
		return fmt.Sprint(reading.PreservesClientIP) == text
	case !configured:
		return reading.Pool == text
	case pool.Allocates():
		return len(reading.Addresses) == 1 && pool.Range().Contains(reading.Addresses[0])
	}
	return svc.Annotations["example.com/alias"] == "on"
}

// staysPut checks that an unrelated edit of the stored Service is admitted and changes nothing else.
func (h *history) staysPut(t *testing.T) string {
	sent := edited(h.stored, settings{"example.com/unrelated": "x"})
	got := h.mutate(t, sent).Service
	if changes := Changes(sent, got).Keys(); len(changes) > 0 {
		return fmt.Sprintf("an unrelated edit changes %v", changes)
	}
	if verdict := Validate(h.cfg, h.request(got)); verdict.Denied() {
		return fmt.Sprintf("an unrelated edit is denied: %v", verdict.Denials)
	}
	return ""
}
