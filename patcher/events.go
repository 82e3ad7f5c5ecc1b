package patcher

import (
	"context"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/ipmode"
)

// events writes each Event to the log as well.
type events struct {
	recorder record.EventRecorder
	log      *slog.Logger
}

func newEvents(ctx context.Context, client kubernetes.Interface, log *slog.Logger) *events {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events("")})
	return &events{recorder: broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: api.Name}), log: log}
}

func (e *events) emit(svc *corev1.Service, eventType string, reason api.EventReason, message string) {
	level := slog.LevelInfo
	if eventType == corev1.EventTypeWarning {
		level = slog.LevelWarn
	}
	e.log.Log(context.Background(), level, message, "service", svc.Namespace+"/"+svc.Name, "reason", reason)
	e.recorder.Event(svc, eventType, string(reason), message)
}

// reportChange goes by what was stored. So each change gets one Event whether the webhook or the patcher made it,
// and a dry run or a failed write gets none.
func (e *events) reportChange(old, svc *corev1.Service, decide func(*corev1.Service) ipmode.Decision) {
	const proxy, vip = corev1.LoadBalancerIPModeProxy, corev1.LoadBalancerIPModeVIP
	switch before, after := ipmode.Current(old), ipmode.Current(svc); {
	case ipmode.Held(svc) && !ipmode.Held(old):
		e.emit(svc, corev1.EventTypeNormal, api.EventSet, "Set ipMode to Proxy: "+decide(svc).Message)
	case ipmode.Held(svc) && before == vip && after == proxy:
		e.emit(svc, corev1.EventTypeNormal, api.EventRepaired, "Set ipMode back to Proxy after a status write that the webhook missed")
	case !ipmode.HasCondition(old) || ipmode.HasCondition(svc):
	case before == proxy && after == vip:
		e.emit(svc, corev1.EventTypeNormal, api.EventReverted, "Set ipMode back to VIP: "+decide(svc).Message)
	case after == "" && svc.Spec.Type == corev1.ServiceTypeLoadBalancer:
		e.emit(svc, corev1.EventTypeNormal, api.EventReleased, "Stopped managing ipMode: the status has no IP")
	case ipmode.Handover(svc) == ipmode.HandoverDone:
		e.emit(svc, corev1.EventTypeNormal, api.EventReleased, "Stopped managing ipMode: the cloud controller sets Proxy by itself")
	default:
		e.emit(svc, corev1.EventTypeNormal, api.EventReleased, "Stopped managing ipMode: "+decide(svc).Message)
	}
}
