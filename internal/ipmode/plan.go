package ipmode

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/jsonpatch"
)

// Change is the smallest write that makes a status agree with a decision. It touches only ipMode and our condition.
type Change struct {
	// Mode is the ipMode to write, or empty when only the condition changes.
	Mode corev1.LoadBalancerIPMode

	entries []int
	// condition is the one to write; nil leaves it, or removes it when letGo is set.
	condition *metav1.Condition
	letGo     bool
	target    *corev1.Service
}

// Empty reports whether the status is right as it is.
func (c Change) Empty() bool { return c.Mode == "" && c.condition == nil && !c.letGo }

// Plan is the change to a stored Service.
func Plan(decision Decision, svc *corev1.Service) Change { return plan(decision, svc, svc) }

// PlanInFlight is the change to a status write that is about to replace the stored Service, of which only the status is read.
func PlanInFlight(decide func(*corev1.Service) Decision, stored, incoming *corev1.Service) Change {
	owner := stored
	if !HasCondition(stored) {
		// The write may be a patcher's, taking ownership.
		owner = incoming
	}
	// What we hold is on record in the owner, even if this write would drop or outlive the record.
	subject := *incoming
	subject.Status = owner.Status
	decision := decide(&subject)
	if decision.asked == vip {
		// The hold policy may have turned the vendor's VIP into Proxy on the way here.
		decision.Action = Revert
	}
	return plan(decision, owner, incoming)
}

func plan(decision Decision, owner, target *corev1.Service) Change {
	change := Change{target: target}
	held := Held(owner)
	switch {
	case !HasIP(target):
	case decision.Action == Hold && (held || Current(target) != proxy):
		change.setMode(proxy)
		if showsIPMode(owner) || showsIPMode(target) {
			change.setCondition(decision.Reason, decision.Message)
		}
		return change
	case decision.Action == Keep && held:
		change.setMode(proxy)
		record := owner.Status.Conditions[conditionIndex(owner)]
		change.setCondition(Reason(record.Reason), record.Message)
		return change
	case decision.Action == Revert && held:
		change.setMode(vip)
	}
	change.letGo = HasCondition(target)
	return change
}

func (c *Change) setMode(mode corev1.LoadBalancerIPMode) {
	if c.entries = entriesOtherThan(mode, c.target); len(c.entries) > 0 {
		c.Mode = mode
	}
}

func (c *Change) setCondition(reason Reason, message string) {
	wanted := metav1.Condition{Type: api.ConditionIPModeManaged, Status: metav1.ConditionTrue, Reason: string(reason), Message: message}
	if at := conditionIndex(c.target); at >= 0 {
		present := c.target.Status.Conditions[at]
		// The message is not compared, or two releases with different wording would rewrite each other's.
		if present.Status == wanted.Status && present.Reason == wanted.Reason {
			return
		}
		if present.Status == wanted.Status {
			wanted.LastTransitionTime = present.LastTransitionTime
		}
	}
	c.condition = &wanted
}

// Patch spells the change out. The time goes into a condition that turns True.
func (c Change) Patch(now time.Time) jsonpatch.Patch {
	var patch jsonpatch.Patch
	for _, i := range c.entries {
		patch = append(patch, jsonpatch.Add("/status/loadBalancer/ingress/"+strconv.Itoa(i)+"/ipMode", c.Mode))
	}
	if c.condition == nil && !c.letGo {
		return patch
	}
	const conditions = "/status/conditions"
	at := conditionIndex(c.target)
	if c.letGo {
		return append(patch, jsonpatch.Remove(conditions+"/"+strconv.Itoa(at)))
	}
	condition := *c.condition
	if condition.LastTransitionTime.IsZero() {
		condition.LastTransitionTime = metav1.NewTime(now)
	}
	switch {
	case at >= 0:
		return append(patch, jsonpatch.Replace(conditions+"/"+strconv.Itoa(at), condition))
	case len(c.target.Status.Conditions) > 0:
		return append(patch, jsonpatch.Add(conditions+"/-", condition))
	}
	return append(patch, jsonpatch.Add(conditions, []metav1.Condition{condition}))
}

// GuardedPatch is Patch for a client: the API server answers with a conflict if the Service has changed since it was read.
func (c Change) GuardedPatch(now time.Time) jsonpatch.Patch {
	return append(c.Patch(now), jsonpatch.Replace("/metadata/resourceVersion", c.target.ResourceVersion))
}
