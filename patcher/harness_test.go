package patcher

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	proxy, vip = corev1.LoadBalancerIPModeProxy, corev1.LoadBalancerIPModeVIP
	address    = "203.0.113.10"
	hetzner    = "provider: hetzner\n"
	proxyKey   = "load-balancer.hetzner.cloud/uses-proxyprotocol"
)

var (
	shared   apiserver.Shared
	proxyOn  = fixture.Annotated(proxyKey, "true")
	proxyOff = fixture.Annotated(proxyKey, "false")
)

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

// scene is one namespace on a real API server, where the test plays the cloud controller.
// A patcher sees every namespace, so scenes run one at a time and remove their Services.
type scene struct {
	*testing.T
	server    *apiserver.Server
	namespace string
	services  typedcorev1.ServiceInterface
	// policyReports goes to each patcher that is started.
	policyReports bool
}

func newScene(t *testing.T) *scene {
	s := &scene{T: t, server: shared.Server(t)}
	s.namespace = s.server.Namespace(t, "patcher", nil)
	s.services = s.server.Client.CoreV1().Services(s.namespace)
	t.Cleanup(func() {
		apiserver.Must(t, s.server.Client.CoreV1().RESTClient().Delete().Namespace(s.namespace).Resource("services").Do(context.Background()).Error())
	})
	return s
}

// provision creates a Service and gives it an address.
func (s *scene) provision(name string, mode corev1.LoadBalancerIPMode, options ...fixture.Option) {
	s.Helper()
	svc := fixture.New(options...)
	svc.Namespace, svc.Name = s.namespace, name
	_, err := s.services.Create(s.Context(), svc, metav1.CreateOptions{})
	apiserver.Must(s, err)
	s.setStatus(name, mode, address)
}

// setStatus replaces the entries unguarded, as the cloud controller does.
func (s *scene) setStatus(name string, mode corev1.LoadBalancerIPMode, ip string) {
	patch := fmt.Sprintf(`{"status":{"loadBalancer":{"ingress":[{"ip":%q,"ipMode":%q}]}}}`, ip, mode)
	if _, err := s.services.Patch(s.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status"); err != nil && s.Context().Err() == nil {
		s.Error(err)
	}
}

func (s *scene) get(name string) *corev1.Service {
	s.Helper()
	svc, err := s.services.Get(s.Context(), name, metav1.GetOptions{})
	apiserver.Must(s, err)
	return svc
}

func (s *scene) edit(name string, options ...fixture.Option) {
	s.Helper()
	apiserver.Must(s, kube.RetryOnConflict(func() error {
		_, err := s.services.Update(s.Context(), fixture.With(s.get(name), options...), metav1.UpdateOptions{})
		return err
	}))
}

func (s *scene) expect(name string, mode corev1.LoadBalancerIPMode, managed bool) {
	s.Helper()
	apiserver.Eventually(s, func() error {
		if svc := s.get(name); ipmode.Current(svc) != mode || ipmode.HasCondition(svc) != managed {
			return fmt.Errorf("%s has status %+v, want %q, managed: %v", name, svc.Status, mode, managed)
		}
		return nil
	})
}

// report plays the cloud controller's Events.
func (s *scene) report(name string, reasons ...api.EventReason) {
	s.Helper()
	svc := s.get(name)
	for _, reason := range reasons {
		_, err := s.server.Client.CoreV1().Events(s.namespace).Create(s.Context(), &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{GenerateName: name + "-"},
			InvolvedObject: corev1.ObjectReference{Kind: "Service", Namespace: s.namespace, Name: name, UID: svc.UID},
			Reason:         string(reason), LastTimestamp: metav1.Now(),
		}, metav1.CreateOptions{})
		apiserver.Must(s, err)
	}
}

// settle returns once the patcher has worked through all that came before. It costs one write.
func (s *scene) settle() {
	s.Helper()
	name := fmt.Sprintf("marker-%d", markers.Add(1))
	s.provision(name, vip, proxyOn, fixture.Annotated(api.AnnotationIPMode, "Proxy"))
	s.expect(name, proxy, true)
}

var markers atomic.Int32

// events returns the reasons of lbshim's Events about a Service, sorted, each as often as it happened.
func (s *scene) events(name string) []api.EventReason {
	s.Helper()
	list, err := s.server.Client.CoreV1().Events(s.namespace).List(s.Context(), metav1.ListOptions{FieldSelector: "source=lbshim,involvedObject.name=" + name})
	apiserver.Must(s, err)
	var reasons []api.EventReason
	for _, event := range list.Items {
		reasons = append(reasons, slices.Repeat([]api.EventReason{api.EventReason(event.Reason)}, int(event.Count))...)
	}
	slices.Sort(reasons)
	return reasons
}

func (s *scene) expectEvents(name string, want ...api.EventReason) {
	s.Helper()
	slices.Sort(want)
	apiserver.Eventually(s, func() error {
		if got := s.events(name); !slices.Equal(got, want) {
			return fmt.Errorf("%s has Events %v, want %v", name, got, want)
		}
		return nil
	})
}

// fault stands between a patcher and the API server.
type fault func(r *http.Request, next http.RoundTripper) (*http.Response, error)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func isStatusWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && strings.HasSuffix(r.URL.Path, "/status")
}

// replica is a running patcher.
type replica struct {
	registry *prometheus.Registry
	writes   atomic.Int32
	stop     func()

	mu  sync.Mutex
	log bytes.Buffer
}

func (r *replica) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *replica) logged(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.log.String(), text)
}

func (s *scene) start(configText string, between fault) *replica {
	s.Helper()
	cfg, err := config.Parse([]byte(configText))
	apiserver.Must(s, err)
	r := &replica{registry: prometheus.NewRegistry()}
	restConfig := rest.CopyConfig(s.server.Config)
	restConfig.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if isStatusWrite(request) {
				r.writes.Add(1)
			}
			if between != nil {
				return between(request, next)
			}
			return next.RoundTrip(request)
		})
	})
	client, err := kubernetes.NewForConfig(restConfig)
	apiserver.Must(s, err)
	view, err := cluster.NewView(client, cfg)
	apiserver.Must(s, err)

	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() { view.Run(ctx) })
	running.Go(func() {
		if err := Run(ctx, Options{
			Config: cfg, Client: client, View: view, Log: slog.New(slog.NewTextHandler(r, nil)), Metrics: r.registry,
			Lease: types.NamespacedName{Namespace: "default", Name: s.namespace}, Identity: fmt.Sprintf("%p", r),
			PolicyReports: s.policyReports,
		}); err != nil {
			s.Error(err)
		}
	})
	r.stop = func() { cancel(); running.Wait() }
	s.Cleanup(r.stop)
	return r
}

// metric sums the series of that name whose labels have this value, or all of them.
func (r *replica) metric(name, labelValue string) (sum float64) {
	families, _ := r.registry.Gather()
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == name && (labelValue == "" || series.GetLabel()[0].GetValue() == labelValue) {
				sum += series.GetGauge().GetValue() + series.GetCounter().GetValue()
			}
		}
	}
	return sum
}

func (s *scene) expectMetric(r *replica, name, labelValue string, want float64) {
	s.Helper()
	apiserver.Eventually(s, func() error {
		if got := r.metric(name, labelValue); got != want {
			return fmt.Errorf("%s{%s} is %v, want %v", name, labelValue, got, want)
		}
		return nil
	})
}
