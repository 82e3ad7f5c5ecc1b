package status

import (
	"bytes"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/ipmode"
)

// Setter is who set ipMode to Proxy. It is empty for VIP, which the API server fills in by itself.
type Setter string

const (
	// SetByLbshim is a Proxy that lbshim holds.
	SetByLbshim Setter = "lbshim"
	// SetByVendor is a Proxy that the cloud controller wrote, or kept through a sync.
	SetByVendor Setter = "vendor"
	// SetByKubectl is a Proxy that a person patched in.
	SetByKubectl Setter = "kubectl"
	// SetByUnproven is a Proxy that lbshim may have left behind. The cloud controller's next sync settles it.
	SetByUnproven Setter = "unproven"
)

// history holds when each kind of Event last happened to each Service.
type history map[eventKey]time.Time

type eventKey struct {
	service types.UID
	reason  api.EventReason
}

func (h history) add(event *corev1.Event) {
	key := eventKey{event.InvolvedObject.UID, api.EventReason(event.Reason)}
	for _, at := range []time.Time{event.LastTimestamp.Time, event.EventTime.Time} {
		if at.After(h[key]) {
			h[key] = at
		}
	}
}

// setter goes by evidence alone, never by what a vendor's version is known to do.
func (s *snapshot) setter(svc *corev1.Service) Setter {
	if ipmode.Current(svc) != corev1.LoadBalancerIPModeProxy {
		return ""
	}
	writer := addressWriter(svc)
	released, synced := s.history[eventKey{svc.UID, api.EventReleased}], s.history[eventKey{svc.UID, api.EventSyncSucceeded}]
	mayBeOurs := writer == api.FieldManager || !released.IsZero() || s.toldToLetGo(svc)
	switch {
	case ipmode.Held(svc):
		return SetByLbshim
	case strings.HasPrefix(writer, "kubectl"):
		return SetByKubectl
	case mayBeOurs && !synced.After(released):
		return SetByUnproven
	}
	return SetByVendor
}

// toldToLetGo covers a release whose Event has expired.
func (s *snapshot) toldToLetGo(svc *corev1.Service) bool {
	return s.running != nil && ipmode.Decide(s.running, svc, s.running.Providers().Select(svc, s.detected)).Action == ipmode.Release
}

// addressWriter is the field manager that last changed the status entries. A webhook's change counts as the caller's.
func addressWriter(svc *corev1.Service) string {
	for _, entry := range svc.ManagedFields {
		if entry.Subresource == "status" && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:ingress"`)) {
			return entry.Manager
		}
	}
	return ""
}
