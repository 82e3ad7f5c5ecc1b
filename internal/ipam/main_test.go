package ipam

import (
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"os"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

var shared apiserver.Shared

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

// harness plays admission's steps one by one on real Leases, so that a test chooses their order and what the caches know.
type harness struct {
	*testing.T
	server    *apiserver.Server
	namespace string
	cfg       *config.Config
	services  *serviceCache
	store     *Store
	collector *Collector
	now       time.Time
}

func newHarness(t *testing.T, providerName provider.Name, addresses string) *harness {
	cfg, err := config.Parse(fmt.Appendf(nil, "{provider: %s, pools: [{name: private, addresses: [%s]}]}", providerName, addresses))
	apiserver.Must(t, err)
	f := &harness{T: t, server: shared.Server(t), cfg: cfg, services: &serviceCache{cfg: cfg}, now: time.Now()}
	f.namespace = f.server.Namespace(t, "claims", nil)
	f.store = NewStore(f.server.Client, f.namespace)
	f.collector = NewCollector(CollectorOptions{
		Config: cfg, Client: f.server.Client, Namespace: f.namespace, Services: f.services,
		GracePeriod: time.Hour, Log: slog.New(slog.DiscardHandler),
	})
	return f
}

type serviceCache struct {
	cfg *config.Config

	mu       sync.Mutex
	unsynced bool
	items    []*corev1.Service
}

func (s *serviceCache) Synced() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.unsynced
}

func (s *serviceCache) setSynced(synced bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsynced = !synced
}

func (s *serviceCache) LoadBalancers() []*corev1.Service {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.items
}

func (s *serviceCache) set(items ...*corev1.Service) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = items
}

func (s *serviceCache) Select(svc *corev1.Service) provider.Selection {
	return s.cfg.Providers().Select(svc, "")
}

// replica has a claim cache that stays as it is now: the worst lag that there can be.
func (f *harness) replica() *Allocator {
	allocator := NewAllocator(f.cfg, f.server.Client, f.namespace, f.services)
	allocator.claims = &claimCache{synced: func() bool { return true }, claims: f.claims()}
	return allocator
}

func (f *harness) claims() map[netip.Addr]Claim {
	list, err := f.store.List(f.Context())
	apiserver.Must(f, err)
	claims := map[netip.Addr]Claim{}
	for _, claim := range list {
		claims[claim.Address] = claim
	}
	return claims
}

// expectClaims takes "state name" by address.
func (f *harness) expectClaims(want map[string]string) {
	f.Helper()
	apiserver.Must(f, f.hasClaims(want))
}

func (f *harness) hasClaims(want map[string]string) error {
	got := map[string]string{}
	for address, claim := range f.claims() {
		got[address.String()] = fmt.Sprint(claim.State, " ", claim.Name+claim.GenerateName)
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("the claims are %v, want %v", got, want)
	}
	return nil
}

// service is one that validation sees: it has a UID, and is not stored.
func (f *harness) service(name, address string) *corev1.Service {
	svc := fixture.New(fixture.Named(f.namespace, name), fixture.Requesting(address))
	svc.UID, svc.Spec.IPFamilies = uuid.NewUUID(), []corev1.IPFamily{corev1.IPv4Protocol}
	return svc
}

func (f *harness) stored(name, address string) *corev1.Service {
	svc, err := f.server.Client.CoreV1().Services(f.namespace).Create(f.Context(), f.service(name, address), metav1.CreateOptions{})
	apiserver.Must(f, err)
	return svc
}

func (f *harness) expectReserved(replica *Allocator, req Request, want string, preferred ...netip.Addr) {
	f.Helper()
	got, err := replica.Reserve(f.Context(), req, &f.cfg.Pools[0], preferred)
	if err != nil || fmt.Sprint(got) != "["+want+"]" {
		f.Fatalf("reserved %v, %v; want [%s]", got, err, want)
	}
}

// expectBind wants no finding when the code is empty.
func (f *harness) expectBind(replica *Allocator, req Request, want finding.Code) {
	f.Helper()
	outcome := replica.Bind(f.Context(), req)
	findings := outcome.Denials
	for _, violation := range outcome.OverQuota {
		findings = append(findings, violation.Finding)
	}
	if want == "" && len(findings) > 0 || want != "" && (len(findings) != 1 || findings[0].Code != want) {
		f.Fatalf("binding %s gave %v, want %q", req.Service.Name, findings, want)
	}
}

func (f *harness) bind(svc *corev1.Service) {
	f.Helper()
	f.expectBind(f.replica(), Request{Service: svc}, "")
}

func (f *harness) sweepAfter(wait time.Duration) {
	f.now = f.now.Add(wait)
	f.collector.sweep(f.Context(), f.claims(), f.now)
}

func (f *harness) sweepPastGrace() {
	f.sweepAfter(0)
	f.sweepAfter(f.collector.GracePeriod)
}
