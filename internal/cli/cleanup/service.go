package cleanup

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/ipmode"
)

func serviceStep(client kubernetes.Interface, svc *corev1.Service, revert bool) Step {
	decision := ipmode.Decision{Action: ipmode.Release}
	if revert {
		decision.Action = ipmode.Revert
	}
	step := Step{Action: ActionRelease, Kind: "Service", Namespace: svc.Namespace, Name: svc.Name}
	if ipmode.Plan(decision, svc).Mode != "" {
		step.Action = ActionRevert
	}
	step.take = func(ctx context.Context) error { return letGo(ctx, client, svc, decision) }
	return step
}

// letGo guards its write by resourceVersion, so that it cannot undo what a cloud controller writes meanwhile.
func letGo(ctx context.Context, client kubernetes.Interface, listed *corev1.Service, decision ipmode.Decision) error {
	services := client.CoreV1().Services(listed.Namespace)
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		svc, err := services.Get(ctx, listed.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change := ipmode.Plan(decision, svc)
		if change.Empty() {
			return nil
		}
		held := ipmode.Held(svc)
		svc, err = services.Patch(ctx, svc.Name, types.JSONPatchType,
			change.GuardedPatch(time.Now()).JSON(), metav1.PatchOptions{FieldManager: api.FieldManager}, "status")
		if err == nil && held && ipmode.Current(svc) == corev1.LoadBalancerIPModeProxy {
			recordRelease(ctx, client, svc)
		}
		return err
	})
}

// recordRelease keeps `lbshim status` from taking the Proxy that is left for the vendor's. It may fail without harm.
func recordRelease(ctx context.Context, client kubernetes.Interface, svc *corev1.Service) {
	now := metav1.Now()
	_, _ = client.CoreV1().Events(svc.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: svc.Name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Service", Namespace: svc.Namespace, Name: svc.Name, UID: svc.UID},
		Type:           corev1.EventTypeNormal, Reason: string(api.EventReleased),
		Message: "Stopped managing ipMode: lbshim was uninstalled",
		Source:  corev1.EventSource{Component: api.Name}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
}
