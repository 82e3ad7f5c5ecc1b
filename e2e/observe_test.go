package e2e

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/e2e/probe"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	patcherContainer   = "patcher"
	patcherMetricsPort = "8081"
)

// sum adds up a counter's or gauge's series, or only those that have one of these label values.
func sum(t *testing.T, exposition []byte, name string, labelValues ...string) float64 {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(exposition))
	must(t, err)
	var total float64
	for _, series := range families[name].GetMetric() {
		wanted := func(label *dto.LabelPair) bool { return slices.Contains(labelValues, label.GetValue()) }
		if len(labelValues) == 0 || slices.ContainsFunc(series.GetLabel(), wanted) {
			total += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return total
}

// failedWebhookCalls includes those that the API server let pass because the webhook fails open.
func (c cluster) failedWebhookCalls(t *testing.T) float64 {
	t.Helper()
	metrics, err := c.Client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	must(t, err)
	return sum(t, metrics, "apiserver_admission_webhook_fail_open_count") + sum(t, metrics, "apiserver_admission_webhook_rejection_count")
}

func patcherMetric(t *testing.T, pod *corev1.Pod, name string, labelValues ...string) float64 {
	t.Helper()
	metrics, err := probe.Get(t.Context(), nil, "http://"+net.JoinHostPort(pod.Status.PodIP, patcherMetricsPort)+"/metrics")
	must(t, err)
	return sum(t, []byte(metrics), name, labelValues...)
}

func (c cluster) pods(t *testing.T) []corev1.Pod {
	t.Helper()
	pods, err := c.Pods(t.Context())
	must(t, err)
	return pods
}

func hasPatcher(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == patcherContainer })
}

// containerIDs change whenever one of the release's processes is replaced.
func (c cluster) containerIDs(t *testing.T) []string {
	t.Helper()
	var ids []string
	for _, pod := range c.pods(t) {
		for _, container := range pod.Status.ContainerStatuses {
			ids = append(ids, container.ContainerID)
		}
	}
	slices.Sort(ids)
	return ids
}

// term is one patcher's time as the leader.
type term struct {
	identity string
	began    time.Time
	pod      *corev1.Pod
}

// awaitLeader returns the term of a pod that exists, once that is not the previous one.
func (c cluster) awaitLeader(t *testing.T, previous term) (present term) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		lease, err := c.Client.CoordinationV1().Leases(lab.ReleaseNamespace).Get(t.Context(), lab.Release, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, pod := range c.pods(t) {
			if holder := lease.Spec.HolderIdentity; holder != nil && *holder != previous.identity && strings.HasPrefix(*holder, pod.Name) {
				present = term{identity: *holder, began: lease.Spec.AcquireTime.Time, pod: &pod}
				return nil
			}
		}
		return fmt.Errorf("no new leader: %s", lease.Spec.String())
	})
	return present
}

// awaitEvent waits for an Event about svc, and returns how many of that reason it has had.
func (c cluster) awaitEvent(t *testing.T, svc *corev1.Service, reason string) (count int) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		events, err := c.Client.CoreV1().Events(svc.Namespace).List(t.Context(), metav1.ListOptions{
			FieldSelector: "involvedObject.uid=" + string(svc.UID) + ",reason=" + reason,
		})
		if err != nil {
			return err
		}
		for _, event := range events.Items {
			count += int(event.Count)
		}
		if count == 0 {
			return fmt.Errorf("%s has no %s Event", svc.Name, reason)
		}
		return nil
	})
	return count
}
