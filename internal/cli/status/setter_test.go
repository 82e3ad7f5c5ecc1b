package status

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestTheVendorIsCreditedOnEvidenceAlone(t *testing.T) {
	for _, tc := range []struct {
		name, writer  string
		held, ignored bool
		events        []api.EventReason
		want          Setter
	}{
		{name: "held", writer: "ccm", held: true, want: SetByLbshim},
		{name: "never ours", writer: "ccm", want: SetByVendor},
		{name: "patched by a person", writer: "kubectl-patch", want: SetByKubectl},
		{name: "written by the patcher", writer: "lbshim", want: SetByUnproven},
		{name: "released after the last sync", writer: "ccm", events: []api.EventReason{api.EventSyncSucceeded, api.EventReleased}, want: SetByUnproven},
		{name: "released too long ago for an Event", writer: "ccm", ignored: true, want: SetByUnproven},
		{name: "kept through a sync after the release", writer: "lbshim", ignored: true, events: []api.EventReason{api.EventReleased, api.EventSyncSucceeded}, want: SetByVendor},
	} {
		svc := fixture.New(fixture.At(corev1.LoadBalancerIPModeProxy, "192.0.2.1"))
		svc.ManagedFields = []metav1.ManagedFieldsEntry{
			{Manager: tc.writer, Subresource: "status", FieldsV1: metav1.NewFieldsV1(`{"f:status":{"f:loadBalancer":{"f:ingress":{}}}}`)},
		}
		if tc.held {
			svc.Status.Conditions = []metav1.Condition{{Type: api.ConditionIPModeManaged, Status: metav1.ConditionTrue}}
		}
		if tc.ignored {
			svc.Annotations = map[string]string{api.AnnotationIPMode: api.IPModeIgnore}
		}
		s := snapshot{running: config.Default(), history: history{}}
		for i, reason := range tc.events {
			s.history.add(&corev1.Event{Reason: string(reason), LastTimestamp: metav1.NewTime(time.Unix(int64(i), 0))})
		}
		if got := s.setter(svc); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}
