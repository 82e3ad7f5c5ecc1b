package cluster

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
)

// NewEvent is lbshim's Event on a Service, for a caller that cannot leave it in a recorder's queue. It has no name yet.
func NewEvent(service corev1.ObjectReference, eventType string, reason api.EventReason, message string) *corev1.Event {
	now := metav1.Now()
	service.APIVersion, service.Kind = "v1", "Service"
	return &corev1.Event{
		InvolvedObject: service, Type: eventType, Reason: string(reason), Message: message,
		Source: corev1.EventSource{Component: api.Name}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}
