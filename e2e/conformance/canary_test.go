package conformance

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// canaryClass is one that lbshim serves and no controller does.
const canaryClass = "example.com/canary"

// watchedRelease is one replica of lbshim, and a Service that shows whether its patcher is at work.
type watchedRelease struct {
	*apiserver.Release
	rig    *rig
	canary *corev1.Service
}

// installWatched returns once the patcher leads.
func (r *rig) installWatched(t *testing.T) *watchedRelease {
	t.Helper()
	release := r.install(t, "{replicaCount: 1, config: {classes: {"+canaryClass+": linode}}}")
	canary := fixture.New(func(svc *corev1.Service) { svc.Name, svc.Spec.LoadBalancerClass = "canary", new(canaryClass) })
	services := r.Client.CoreV1().Services(canary.Namespace)
	canary, err := services.Create(t.Context(), canary, metav1.CreateOptions{})
	must(t, err)
	canary, err = services.UpdateStatus(t.Context(), fixture.With(canary, fixture.At(vip, "192.0.2.1")), metav1.UpdateOptions{})
	must(t, err)
	w := &watchedRelease{release, r, canary}
	w.awaitPatcher(t)
	return w
}

// restart replaces the replica, or ends an outage, and returns once the new one leads.
func (w *watchedRelease) restart(t *testing.T) {
	t.Helper()
	must(t, w.Start(t.Context()))
	w.awaitPatcher(t)
}

// awaitPatcher gives orders that only the patcher can carry out, whether or not the controller and the cloud are up.
func (w *watchedRelease) awaitPatcher(t *testing.T) {
	t.Helper()
	for _, mode := range []corev1.LoadBalancerIPMode{proxy, vip} {
		w.rig.awaitMode(t, w.rig.write(t, w.canary, set(api.AnnotationIPMode, string(mode))), mode)
	}
}
