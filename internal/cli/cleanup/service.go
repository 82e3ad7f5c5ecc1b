package cleanup

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cluster"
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

func letGo(ctx context.Context, client kubernetes.Interface, listed *corev1.Service, decision ipmode.Decision) error {
	var held bool
	svc, err := kube.ChangeStatus(ctx, client.CoreV1().Services(listed.Namespace), listed.Name, func(svc *corev1.Service) ipmode.Change {
		held = ipmode.Held(svc)
		return ipmode.Plan(decision, svc)
	})
	if err == nil && held && ipmode.Current(svc) == corev1.LoadBalancerIPModeProxy {
		recordRelease(ctx, client, svc)
	}
	return err
}

// recordRelease keeps `lbshim status` from taking the Proxy that is left for the vendor's. It may fail without harm.
func recordRelease(ctx context.Context, client kubernetes.Interface, svc *corev1.Service) {
	event := cluster.NewEvent(corev1.ObjectReference{Namespace: svc.Namespace, Name: svc.Name, UID: svc.UID},
		corev1.EventTypeNormal, api.EventReleased, "Stopped managing ipMode: lbshim was uninstalled")
	event.GenerateName = svc.Name + "-"
	_, _ = client.CoreV1().Events(svc.Namespace).Create(ctx, event, metav1.CreateOptions{})
}
