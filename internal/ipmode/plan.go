package ipmode

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/jsonpatch"
	"github.com/lbshim/lbshim/internal/provider"
)

// Change is the smallest write that makes a status agree with a decision. It touches only ipMode and our conditions.
type Change struct {
	// Mode is the ipMode to write, or empty when only conditions change.
	Mode corev1.LoadBalancerIPMode

	entries []int
	// conditions are those to write, and removed the places of those to remove.
	conditions []metav1.Condition
	removed    []int
	target     *corev1.Service
}

// Empty reports whether the status is right as it is.
func (c Change) Empty() bool { return c.Mode == "" && len(c.conditions) == 0 && len(c.removed) == 0 }

// Plan is the change to a stored Service.
func Plan(decision Decision, svc *corev1.Service) Change { return plan(decision, svc, svc) }

// PlanInFlight is the change to a status write that is about to replace the stored Service, of which only the status is read.
func PlanInFlight(decide func(*corev1.Service, Sync) Decision, stored, incoming *corev1.Service) Change {
	owner := stored
	if !HasCondition(stored) || handsOver(stored, incoming) {
		// The write may be a patcher's, taking ownership, or the one that gives it up.
		owner = incoming
	}
	subject := *incoming
	if !HasCondition(incoming) && Held(owner) {
		// What we hold is on record in the owner, even if this write would drop the record.
		subject.Status.Conditions = owner.Status.Conditions
	} else if !HasIP(stored) {
		// Ownership that has outlived its addresses holds nothing.
		subject.Status.Conditions = slices.Clone(incoming.Status.Conditions)
		meta.RemoveStatusCondition(&subject.Status.Conditions, api.ConditionIPModeManaged)
	}
	decision := decide(&subject, syncShownBy(stored, incoming))
	if decision.asked == vip {
		// The hold policy may have turned the vendor's VIP into Proxy on the way here.
		decision.Action = Revert
	}
	return plan(decision, owner, incoming)
}

// syncShownBy relies on a cloud controller changing the entries only after a sync that succeeded.
// Other writes, such as its finalizer's, show nothing.
func syncShownBy(stored, incoming *corev1.Service) Sync {
	wroteVIP := Current(stored) == proxy && Current(incoming) == vip ||
		correctedByHoldPolicy(incoming) && !correctedByHoldPolicy(stored)
	if wroteVIP || !slices.Equal(provider.StatusIPs(stored), provider.StatusIPs(incoming)) {
		return Sync{Outcome: SyncSucceeded, wroteVIP: wroteVIP}
	}
	return Sync{Outcome: SyncUnseen}
}

func plan(decision Decision, owner, target *corev1.Service) Change {
	change := Change{target: target}
	held := Held(owner)
	switch {
	case !HasIP(target):
		change.removeCondition(api.ConditionIPModeManaged)
	case decision.Action == Hold && (held || Current(target) != proxy):
		change.setMode(proxy)
		if showsIPMode(owner) || showsIPMode(target) {
			change.setHeld(cmp.Or(decision.heldFor, decision.Reason), decision.Message)
		}
	case decision.Action == Keep && held:
		change.setMode(proxy)
		record := meta.FindStatusCondition(owner.Status.Conditions, api.ConditionIPModeManaged)
		if decision.heldFor == "" {
			decision.heldFor, decision.Message = Reason(record.Reason), record.Message
		}
		change.setHeld(decision.heldFor, decision.Message)
	case decision.Action == Revert && held:
		change.setMode(vip)
		fallthrough
	default:
		change.removeCondition(api.ConditionIPModeManaged)
	}
	// The patcher writes nothing where the API server drops ipMode, so evidence would go stale there.
	if !Dropped(target) || showsIPMode(owner) || decision.evidence.Type == "" {
		change.setEvidence(decision.evidence)
	}
	return change
}

func (c *Change) setMode(mode corev1.LoadBalancerIPMode) {
	if c.entries = entriesOtherThan(mode, c.target); len(c.entries) > 0 {
		c.Mode = mode
	}
}

func (c *Change) setHeld(reason Reason, message string) {
	wanted := metav1.Condition{Type: api.ConditionIPModeManaged, Status: metav1.ConditionTrue, Reason: string(reason), Message: message}
	if present := meta.FindStatusCondition(c.target.Status.Conditions, wanted.Type); present != nil && present.Status == wanted.Status {
		// The message is not compared, or two releases with different wording would rewrite each other's.
		if present.Reason == wanted.Reason {
			return
		}
		wanted.LastTransitionTime = present.LastTransitionTime
	}
	c.conditions = append(c.conditions, wanted)
}

func (c *Change) setEvidence(wanted metav1.Condition) {
	present := meta.FindStatusCondition(c.target.Status.Conditions, api.ConditionEvidence)
	switch {
	case wanted.Type == "":
		c.removeCondition(api.ConditionEvidence)
	// Evidence is compared as this release reads it, so that it leaves a later release's fields alone.
	case present == nil || present.Reason != wanted.Reason || evidenceOf(c.target).condition().Message != wanted.Message:
		c.conditions = append(c.conditions, wanted)
	}
}

func (c *Change) removeCondition(conditionType string) {
	if at := conditionIndex(c.target, conditionType); at >= 0 {
		c.removed = append(c.removed, at)
	}
}

// Patch spells the change out. The time goes into each condition that has none.
func (c Change) Patch(now time.Time) jsonpatch.Patch {
	const conditions = "/status/conditions"
	var patch jsonpatch.Patch
	for _, i := range c.entries {
		patch = append(patch, jsonpatch.Add("/status/loadBalancer/ingress/"+strconv.Itoa(i)+"/ipMode", c.Mode))
	}
	for i, condition := range c.conditions {
		if condition.LastTransitionTime.IsZero() {
			condition.LastTransitionTime = metav1.NewTime(now)
		}
		switch at := conditionIndex(c.target, condition.Type); {
		case at >= 0:
			patch = append(patch, jsonpatch.Replace(conditions+"/"+strconv.Itoa(at), condition))
		case i > 0 || len(c.target.Status.Conditions) > 0:
			patch = append(patch, jsonpatch.Add(conditions+"/-", condition))
		default:
			patch = append(patch, jsonpatch.Add(conditions, []metav1.Condition{condition}))
		}
	}
	// From the end, since a removal moves those behind it.
	for _, at := range slices.Backward(slices.Sorted(slices.Values(c.removed))) {
		patch = append(patch, jsonpatch.Remove(conditions+"/"+strconv.Itoa(at)))
	}
	return patch
}

// GuardedPatch is Patch for a client: the API server answers with a conflict if the Service has changed since it was read.
func (c Change) GuardedPatch(now time.Time) jsonpatch.Patch {
	return append(c.Patch(now), jsonpatch.Replace("/metadata/resourceVersion", c.target.ResourceVersion))
}
