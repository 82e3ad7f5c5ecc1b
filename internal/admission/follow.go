package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/provider"
)

// followPorts translates the intents again when a change of ports calls for other keys, as a create would get.
// They are done together, since one's keys can hide a port's protocol from another.
func (t *translation) followPorts() {
	if t.old == nil || equality.Semantic.DeepEqual(t.svc.Spec.Ports, t.old.Spec.Ports) {
		return
	}
	inForce := intent.Record{}
	for name, entry := range t.record {
		if name == provider.IntentIPPool || entry.Value == "" {
			continue
		}
		_, asked := t.svc.Annotations[intent.Key(name)]
		if (asked || entry.Value == entry.Default) && (t.meets(t.old, name, entry.Value) || t.meets(t.svc, name, entry.Value)) {
			inForce[name] = entry
		}
	}
	then, worked := t.translateAfresh(inForce, t.old.Spec.Ports)
	now, works := t.translateAfresh(inForce, t.svc.Spec.Ports)
	if !worked || works && len(Changes(then, now).Keys()) == 0 {
		return
	}
	names := slices.DeleteFunc(slices.Clone(intent.All), func(name provider.Intent) bool { return inForce[name].Value == "" })
	for _, name := range names {
		t.disownStated(name)
	}
	before := t.saved()
	for _, name := range names {
		t.takeBack(name, inForce[name].Value)
	}
	for _, name := range names {
		if problem := t.write(name, inForce[name].Value); problem != nil {
			t.state = before
			if _, asked := t.svc.Annotations[intent.Key(name)]; !asked {
				t.warn(codeDefaultSkipped, intent.Key(name),
					"the policy's default does not suit the new ports, and its keys stay as they were: %s", problem.Message)
			} else {
				t.refusals = append(t.refusals, *problem)
			}
			return
		}
	}
}

// translateAfresh is the Service with these ports and the intents written anew. It is false if the provider refuses one.
func (t *translation) translateAfresh(intents intent.Record, ports []corev1.ServicePort) (*corev1.Service, bool) {
	svc := new(*t.asBuilt(without(t.svc, intents)))
	svc.Spec.Ports = ports
	for _, name := range intent.All {
		if entry, ok := intents[name]; ok {
			edit, err := t.served(svc).Write(name, entry.Value)
			if err != nil {
				return nil, false
			}
			svc = with(svc, edit)
		}
	}
	return svc, true
}

// followFamilies asks the pool again when a Service whose address lbshim chose moves between single and dual stack.
// The allocator keeps the address of each family that stays.
func (t *translation) followFamilies() {
	if t.old == nil || t.svc.Spec.IPFamilyPolicy == nil || isDualStack(t.svc) == isDualStack(t.old) {
		return
	}
	entry, reading := t.record[provider.IntentIPPool], t.provider.Read(t.svc)
	if len(reading.AddressFields) != 1 || len(reading.Addresses) == 0 || entry.Wrote[reading.AddressFields[0]] == "" {
		return
	}
	pool, removal := t.cfg.PoolWith(reading.Addresses[0]), unset(reading.AddressFields...)
	if pool == nil {
		return
	}
	wanted := pool.Range().Firsts()
	if _, err := t.provider.WriteAddress(with(t.svc, removal), wanted...); err != nil || !isDualStack(t.svc) {
		wanted = wanted[:1]
	}
	if len(wanted) != len(reading.Addresses) {
		t.commit(provider.IntentIPPool, entry.Value, removal)
		t.pool = pool
	}
}

func isDualStack(svc *corev1.Service) bool {
	return svc.Spec.IPFamilyPolicy != nil && *svc.Spec.IPFamilyPolicy != corev1.IPFamilyPolicySingleStack
}

// checkFamilies refuses a second address that the cluster has no family for, since the controller would drop the first
// too. The API server fills in spec.ipFamilies only after Mutate.
func (v *validation) checkFamilies(record intent.Record) {
	p := v.req.Selection.Provider
	if v.req.becomesLoadBalancer() || p == nil || isDualStack(v.req.Old) || !isDualStack(v.svc) || len(v.svc.Spec.IPFamilies) != 1 {
		return
	}
	if reading := p.Read(v.svc); len(reading.Addresses) > 1 && record[provider.IntentIPPool].Wrote[reading.AddressFields[0]] != "" {
		v.add(config.ModeEnforce, *refusal(codeUnsupported, "spec.ipFamilyPolicy",
			"the pool gives a dual-stack Service two addresses, but this cluster has only %s; keep SingleStack", v.svc.Spec.IPFamilies[0]))
	}
}
