package patcher

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipmode"
)

const requestTimeout = 15 * time.Second

// sync brings one Service's status in line with the decision. It is safe to repeat.
func (c *controller) sync(ctx context.Context, name cache.ObjectName) error {
	svc, found := c.View.Service(name)
	if !found || svc.Spec.Type != corev1.ServiceTypeLoadBalancer && !ipmode.HasAnyCondition(svc) {
		c.history.forget(name)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	svc, err := c.View.Whole(ctx, svc)
	if err != nil {
		return err
	}
	if svc, err = c.support.withIPMode(ctx, c.Client, svc); svc == nil {
		return err
	}

	past := c.history.of(svc)
	if svc.ResourceVersion == past.replacedVersion {
		// The cache has not seen our own write yet; its event brings us back.
		return nil
	}
	lastEdit := c.edits.of(svc.UID)
	latest, wait := lastEdit.relate(svc, c.syncs.Latest(svc.UID), c.syncs.SharesOrder(), time.Now())
	if wait > 0 {
		c.queue.AddAfter(name, wait)
	}
	decision := ipmode.Decide(c.Config, svc, c.View.Select(svc), latest)
	c.explain(svc, decision, latest, past)
	if change := ipmode.Plan(decision, svc); !change.Empty() {
		if pause := past.pause(time.Now(), decision); pause > 0 {
			c.backOff(svc, past, pause)
			return nil
		}
		if err := c.write(ctx, svc, decision, change, past); err != nil {
			return err
		}
	}
	if ipmode.MayHaveLoadBalancer(svc) && !ipmode.Newer(lastEdit.version, svc.ResourceVersion) {
		c.edits.stored(svc.UID, lastEdit)
	}
	return nil
}

func (c *controller) write(ctx context.Context, svc *corev1.Service, decision ipmode.Decision, change ipmode.Change, past *history) error {
	stored, err := c.Client.CoreV1().Services(svc.Namespace).Patch(ctx, svc.Name, types.JSONPatchType,
		change.GuardedPatch(time.Now()).JSON(), metav1.PatchOptions{FieldManager: api.FieldManager}, "status")
	c.metrics.countWrite(decision.Action, err)
	if err != nil {
		return fmt.Errorf("patch the status: %w", err)
	}
	past.wrote(time.Now(), decision)
	if stored.ResourceVersion == svc.ResourceVersion {
		// Some admission step undid the write, so no event will bring us back.
		c.queue.Add(cache.MetaObjectToName(svc))
		return nil
	}
	past.replacedVersion = svc.ResourceVersion
	return nil
}

func (c *controller) backOff(svc *corev1.Service, past *history, pause time.Duration) {
	c.queue.AddAfter(cache.MetaObjectToName(svc), pause)
	if past.contestReported {
		return
	}
	past.contestReported = true
	c.metrics.contested.Inc()
	c.events.emit(svc, corev1.EventTypeWarning, api.EventContested,
		"Something undoes lbshim's status write at once, so lbshim backs off. Check the status webhook with `lbshim doctor`, "+
			"or annotate the Service with "+api.AnnotationIPMode+": "+api.IPModeIgnore)
}

// explain says, once for each reason, why a Service is left as it is.
func (c *controller) explain(svc *corev1.Service, decision ipmode.Decision, latest ipmode.Sync, past *history) {
	observing := c.Config.IPMode.Action == config.ActionObserve
	if observing {
		decision = ipmode.Advise(c.Config, svc, c.View.Select(svc), latest)
	}
	current := ipmode.Current(svc)
	unsure := decision.Unsure() && current != "" && (current != corev1.LoadBalancerIPModeProxy || ipmode.Held(svc))
	wouldSet := observing && decision.Action == ipmode.Hold && current == corev1.LoadBalancerIPModeVIP
	switch {
	case decision.Reason == ipmode.ReasonNotSynced:
		return
	case !unsure && !wouldSet:
		past.explained = ""
		return
	case past.explained == decision.Reason:
	case unsure:
		c.events.emit(svc, corev1.EventTypeWarning, api.EventUnsure, "Left ipMode as it is: "+decision.Message)
	default:
		c.events.emit(svc, corev1.EventTypeNormal, api.EventObserved,
			"Would set ipMode to Proxy, but ipMode.action is observe: "+decision.Message)
	}
	past.explained = decision.Reason
}
