package pools

import (
	"errors"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// `helm upgrade --wait` returns once the old pods are terminating, while the API server still has connections to them.
func TestANewPoolWorksWhileTheOldPodsAreStillStopping(t *testing.T) {
	u := newTenant(t, "rollout")
	const slowToStop = "\nreplicaCount: 1\nwebhook: {shutdownDelay: 8s}"
	u.install(usualConfig + slowToStop)
	_, err := u.services.Create(t.Context(), service("connected", "huge"), dryRun)
	apiserver.Must(t, err)

	old := installed.release.Replicas()[0]
	installed.values = usualConfig + "    - {name: added, addresses: [192.0.2.220]}" + slowToStop
	apiserver.Must(t, installed.release.UpgradeChart(t.Context(), installed.values))
	_, err = installed.release.AddReplica(t.Context())
	apiserver.Must(t, err)
	var stopping sync.WaitGroup
	defer stopping.Wait()
	stopping.Go(old.Stop)
	apiserver.Eventually(t, func() error {
		if _, err := old.Webhook.Get(t.Context(), "/readyz"); err == nil || !strings.Contains(err.Error(), "shutting down") {
			return errors.Join(errors.New("the old webhook is not stopping"), err)
		}
		return nil
	})

	svc, err := u.services.Create(t.Context(), service("first", "added"), metav1.CreateOptions{})
	apiserver.Must(t, err)
	u.expectAddress(svc, "192.0.2.220")
}
