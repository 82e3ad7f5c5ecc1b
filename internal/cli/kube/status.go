package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/ipmode"
)

// RetryOnConflict repeats a guarded write. Beside a busy cloud controller, client-go's four tries are too few.
func RetryOnConflict(write func() error) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 50, Duration: 10 * time.Millisecond, Jitter: 4}, write)
}

// ChangeStatus plans and writes until no other write has come between, so that it cannot undo a cloud controller's.
// It returns the Service as it is then stored.
func ChangeStatus(
	ctx context.Context, services typedcorev1.ServiceInterface, name string, plan func(*corev1.Service) ipmode.Change,
) (svc *corev1.Service, err error) {
	err = RetryOnConflict(func() (err error) {
		if svc, err = services.Get(ctx, name, metav1.GetOptions{}); err != nil {
			return err
		}
		if change := plan(svc); !change.Empty() {
			svc, err = services.Patch(ctx, name, types.JSONPatchType, change.GuardedPatch(time.Now()).JSON(),
				metav1.PatchOptions{FieldManager: api.FieldManager}, "status")
		}
		return err
	})
	return svc, err
}
