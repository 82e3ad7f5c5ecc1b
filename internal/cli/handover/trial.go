package handover

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cli/status"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/jsonpatch"
)

const pollInterval = 250 * time.Millisecond

var (
	errWritesVIP  = errors.New("the cloud controller still writes VIP, so lbshim goes on holding Proxy")
	errSyncFailed = errors.New("the cloud controller's sync failed, which proves nothing; fix what the Service's Events report")
	errUnguarded  = errors.New("lbshim did not answer a dry run of the controller's write, so a sync could store VIP; " +
		"run lbshim doctor, and check that the release is as new as this command")
	errKeepsStatus = errors.New("this cloud controller may keep whatever ipMode it finds, so a sync proves nothing; " +
		"create a Service like this one with " + api.AnnotationIPMode + ": ignore, and see whether it gets Proxy")
)

// trial makes the controller sync one Service. One that wants Proxy then writes nothing. One that does not writes VIP,
// which the webhook or the hold policy corrects and records.
type trial struct {
	Options
	client  kubernetes.Interface
	subject status.Service
}

// run gives an error only for what would stop every trial.
func (t *trial) run(ctx context.Context) (Service, error) {
	answer := Service{Namespace: t.subject.Namespace, Name: t.subject.Name, Result: Unknown}
	var err error
	switch {
	case t.subject.Reason == ipmode.ReasonVendorAnnotation:
		answer.Result, answer.Message = Done, t.subject.Message
	case t.subject.IPMode == "":
		answer.Message = "the Service has no address yet"
	case t.subject.IPMode != corev1.LoadBalancerIPModeProxy:
		answer.Result, answer.Message = NotYet, "the cloud controller has left ipMode at VIP; see lbshim status"
	case t.subject.Reason == ipmode.ReasonAwaitingSync:
		answer.Message = t.subject.Message
	case t.DryRun:
		err, answer.Message = t.rehearse(ctx), "would make the cloud controller sync twice, and see what it writes"
	default:
		t.Progress.Printf("Syncing %s/%s", answer.Namespace, answer.Name)
		if err = t.try(ctx); err == nil {
			answer.Result, answer.Message = Done, "the cloud controller sets Proxy by itself, so lbshim does not hold it"
		}
	}
	if kube.LacksPermission(err) || ctx.Err() != nil {
		return answer, cmp.Or(ctx.Err(), err)
	}
	if errors.Is(err, errWritesVIP) {
		answer.Result = NotYet
	}
	if err != nil {
		answer.Message = kube.Explain(err)
	}
	return answer, nil
}

// try returns nil when the vendor has taken over.
func (t *trial) try(ctx context.Context) error {
	if err := t.rehearse(ctx); err != nil {
		return err
	}
	var earlier ipmode.HandoverState
	err := t.patchStatus(ctx, func(svc *corev1.Service) ipmode.Change {
		if earlier = ipmode.Handover(svc); earlier == ipmode.HandoverAsked {
			earlier = ""
		}
		return ipmode.PlanHandover(svc, ipmode.HandoverAsked)
	})
	if err != nil {
		return err
	}
	// An earlier answer shows that the controller does overwrite ipMode.
	if err = t.syncTwice(ctx); err == nil && !t.subject.RewritesIPMode && earlier == "" {
		err = errKeepsStatus
	}
	// Also after Ctrl-C.
	endErr := t.patchStatus(context.WithoutCancel(ctx), func(svc *corev1.Service) ipmode.Change {
		switch {
		case ipmode.Handover(svc) == ipmode.HandoverRefused:
			err = errWritesVIP
			return ipmode.Change{}
		case err == nil && ipmode.Handover(svc) == ipmode.HandoverAsked:
			return ipmode.PlanHandedOver(svc)
		case err == nil:
			err = errors.New("the Service changed meanwhile; try again")
		}
		return ipmode.PlanHandover(svc, earlier)
	})
	return cmp.Or(endErr, err)
}

// rehearse makes each request of a trial as a dry run.
func (t *trial) rehearse(ctx context.Context) error {
	_, err := t.latestSync(ctx)
	return cmp.Or(err, t.checkGuard(ctx), t.annotate(ctx, `"dry run"`, metav1.DryRunAll))
}

// checkGuard plays a controller that writes VIP.
func (t *trial) checkGuard(ctx context.Context) error {
	return kube.RetryOnConflict(func() error {
		svc, err := t.get(ctx)
		if err != nil {
			return err
		}
		patch := ipmode.PlanHandover(svc, ipmode.HandoverAsked).GuardedPatch(time.Now())
		for i, entry := range svc.Status.LoadBalancer.Ingress {
			if entry.IP != "" {
				patch = append(patch, jsonpatch.Add("/status/loadBalancer/ingress/"+strconv.Itoa(i)+"/ipMode",
					corev1.LoadBalancerIPModeVIP))
			}
		}
		svc, err = t.patch(ctx, types.JSONPatchType, patch.JSON(), []string{metav1.DryRunAll}, "status")
		if err == nil && (ipmode.Current(svc) != corev1.LoadBalancerIPModeProxy || ipmode.Handover(svc) != ipmode.HandoverRefused) {
			return errUnguarded
		}
		return err
	})
}

// syncTwice adds an annotation and removes it. A controller reports success before it writes the status,
// so only the second sync shows that the first has written all that it would.
func (t *trial) syncTwice(ctx context.Context) error {
	waitCtx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	err := t.sync(waitCtx, strconv.Quote(rand.Text()))
	if err == nil {
		err = t.sync(waitCtx, "null")
	}
	if err == nil {
		return nil
	}
	if waitCtx.Err() != nil {
		err = fmt.Errorf("no successful sync was seen in %s: the cloud controller is down or busy, "+
			"or drops this Service's Events, as it does after many syncs; "+
			"pause whatever edits the Service, restart the controller or wait an hour, and try again", t.Timeout)
	}
	return cmp.Or(t.annotate(context.WithoutCancel(ctx), "null"), err)
}

func (t *trial) sync(ctx context.Context, annotation string) error {
	before, err := t.latestSync(ctx)
	if err != nil {
		return err
	}
	if err := t.annotate(ctx, annotation); err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, pollInterval, false, func(ctx context.Context) (bool, error) {
		svc, err := t.get(ctx)
		if err != nil {
			return false, err
		}
		if ipmode.Handover(svc) == ipmode.HandoverRefused {
			return false, errWritesVIP
		}
		latest, err := t.latestSync(ctx)
		began := err == nil && ipmode.Newer(latest.StartVersion, before.EndVersion)
		if began && latest.Outcome == ipmode.SyncFailed {
			return false, errSyncFailed
		}
		return began && latest.Outcome == ipmode.SyncSucceeded, err
	})
}

func (t *trial) latestSync(ctx context.Context) (ipmode.Sync, error) {
	events, err := kube.List[*corev1.Event](ctx, t.client.CoreV1().Events(t.subject.Namespace).List,
		metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(t.subject.UID)}, nil)
	return ipmode.LatestSync(events), err
}

// annotate takes the value as JSON.
func (t *trial) annotate(ctx context.Context, value string, dryRun ...string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, api.AnnotationHandover, value)
	if _, err := t.patch(ctx, types.MergePatchType, patch, dryRun); err != nil {
		return fmt.Errorf("cannot annotate the Service to start a sync; if lbshim is down, run lbshim doctor: %w", err)
	}
	return nil
}

func (t *trial) patchStatus(ctx context.Context, plan func(*corev1.Service) ipmode.Change) error {
	_, err := kube.ChangeStatus(ctx, t.client.CoreV1().Services(t.subject.Namespace), t.subject.Name, plan)
	return err
}

func (t *trial) get(ctx context.Context) (*corev1.Service, error) {
	return t.client.CoreV1().Services(t.subject.Namespace).Get(ctx, t.subject.Name, metav1.GetOptions{})
}

func (t *trial) patch(ctx context.Context, kind types.PatchType, patch []byte, dryRun []string, subresource ...string) (*corev1.Service, error) {
	return t.client.CoreV1().Services(t.subject.Namespace).Patch(ctx, t.subject.Name, kind, patch,
		metav1.PatchOptions{FieldManager: api.FieldManager, DryRun: dryRun}, subresource...)
}
