package pools

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// burst creates Services all at once, every other one with a generated name, and returns the failures.
// It fails the test if two get the same address.
func (u tenant) burst(count int, pool string, afterEach func(created int)) (failures []error) {
	var (
		creating sync.WaitGroup
		mu       sync.Mutex
		owners   = map[string]string{}
		began    = time.Now()
	)
	for i := range count {
		creating.Go(func() {
			name := pool + "-"
			if i%2 == 0 {
				name += strconv.Itoa(i)
			}
			svc, err := u.services.Create(u.Context(), service(name, pool), metav1.CreateOptions{})
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failures = append(failures, err)
				return
			}
			if owner, twice := owners[svc.Spec.LoadBalancerIP]; twice {
				u.Errorf("%s and %s both have %q", owner, svc.Name, svc.Spec.LoadBalancerIP)
			}
			owners[svc.Spec.LoadBalancerIP] = svc.Name
			afterEach(len(owners))
		})
	}
	creating.Wait()
	u.Logf("%d of %d creates succeeded in %s", len(owners), count, time.Since(began).Round(time.Millisecond))
	return failures
}

var mutatedReviews = regexp.MustCompile(`lbshim_admission_duration_seconds_count\{webhook="mutate"\} (\d+)`)

// mutations counts the calls of /mutate on each replica.
func (u tenant) mutations() (counts [2]int) {
	for i, replica := range installed.release.Replicas() {
		metrics, err := replica.Webhook.Get(u.Context(), "/metrics")
		apiserver.Must(u, err)
		if match := mutatedReviews.FindStringSubmatch(metrics); match != nil {
			counts[i], _ = strconv.Atoi(match[1])
		}
	}
	return counts
}

func TestTwoHundredCreatesThroughTwoReplicasGetDifferentAddresses(t *testing.T) {
	u := newTenant(t, "burst")
	before := u.mutations()
	if failures := u.burst(200, "huge", func(int) {}); len(failures) > 0 {
		t.Fatalf("%d creates failed, the first with %v", len(failures), failures[0])
	}
	u.expectInStep()
	after := u.mutations()
	t.Logf("the replicas served %d and %d", after[0]-before[0], after[1]-before[1])
	if after[0] == before[0] || after[1] == before[1] {
		t.Error("one replica served them all")
	}
}

func TestAPoolOfFiftyServesExactlyFifty(t *testing.T) {
	u := newTenant(t, "burst")
	failures := u.burst(200, "fifty", func(int) {})
	if len(failures) != 150 {
		t.Errorf("%d of 200 creates failed, want 150", len(failures))
	}
	for _, err := range failures {
		if !strings.Contains(err.Error(), `pool "fifty"`) {
			t.Fatalf("the denial does not name the pool: %v", err)
		}
	}
	u.expectInStep()
	u.awaitMetrics(`lbshim_pool_addresses{pool="fifty",state="used"} 50`, `lbshim_pool_addresses{pool="fifty",state="free"} 0`)
	u.expectDenied(service("late", "fifty"), `[pool-full] lbshim.io/ip-pool: pool "fifty" is full`)
}

func TestKillingAReplicaMidwayLeavesNoDuplicateAndNoLeak(t *testing.T) {
	u := newTenant(t, "killed")
	victim := installed.release.Replicas()[0]
	failures := u.burst(100, "killed", func(created int) {
		if created == 1 {
			victim.Kill()
		}
	})
	// The kill decides how many claims are left behind, so make sure of one.
	invalid := service("invalid-", "killed")
	invalid.Spec.Ports[0].Port = 0
	apiserver.Eventually(t, func() error {
		if _, err := u.services.Create(t.Context(), invalid, metav1.CreateOptions{}); !strings.Contains(fmt.Sprint(err), "is invalid") {
			return fmt.Errorf("the other replica does not answer: %w", err)
		}
		return nil
	})
	t.Logf("%d creates failed; %v", len(failures), u.inStep())
	if u.inStep() == nil {
		t.Fatal("no claim was left behind")
	}

	// A grace period that short is safe only now that no create is under way.
	u.install(usualValues + "patcher: {claimGracePeriod: 1s}")
	apiserver.Eventually(t, u.inStep)
}
