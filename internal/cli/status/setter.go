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

// history holds each Service's Events.
type history map[types.UID][]*corev1.Event

func (h history) add(event *corev1.Event) {
	h[event.InvolvedObject.UID] = append(h[event.InvolvedObject.UID], event)
}

// last is when the Service last had an Event of that reason, or zero.
func (h history) last(svc *corev1.Service, reason api.EventReason) time.Time {
	var latest time.Time
	for _, event := range h[svc.UID] {
		for _, at := range []time.Time{event.LastTimestamp.Time, event.EventTime.Time} {
			if event.Reason == string(reason) && at.After(latest) {
				latest = at
			}
		}
	}
	return latest
}

// setter goes by evidence alone, never by what a vendor's version is known to do.
func (s *snapshot) setter(svc *corev1.Service) Setter {
	if ipmode.Current(svc) != corev1.LoadBalancerIPModeProxy {
		return ""
	}
	writer := addressWriter(svc)
	released, synced := s.history.last(svc, api.EventReleased), s.history.last(svc, api.EventSyncSucceeded)
	mayBeOurs := writer == api.FieldManager || !released.IsZero() || s.toldToLetGo(svc)
	switch {
	case ipmode.Held(svc):
		return SetByLbshim
	case ipmode.Handover(svc) == ipmode.HandoverDone:
		return SetByVendor
	case strings.HasPrefix(writer, "kubectl"):
		return SetByKubectl
	case mayBeOurs && !synced.After(released):
		return SetByUnproven
	}
	return SetByVendor
}

// toldToLetGo covers a release whose Event has expired.
func (s *snapshot) toldToLetGo(svc *corev1.Service) bool {
	return s.running != nil &&
		ipmode.Decide(s.running, svc, s.running.Providers().Select(svc, s.detected), ipmode.Sync{}).Action == ipmode.Release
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
