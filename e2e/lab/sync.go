package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// Touch changes an annotation that means nothing, which makes the cloud controller sync.
func Touch(ctx context.Context, server *apiserver.Server, svc *corev1.Service) error {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"example.com/touched": %q}}}`, rand.Text())
	_, err := server.Client.CoreV1().Services(svc.Namespace).Patch(ctx, svc.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// Resync returns after the cloud controller has synced svc that many times, status write included.
func Resync(ctx context.Context, server *apiserver.Server, c *cloud.Cloud, svc *corev1.Service, times int) error {
	// The cloud counts a sync before the controller writes the status. The next sync proves the write.
	for range times + 1 {
		before := c.Syncs(svc)
		if err := Touch(ctx, server, svc); err != nil {
			return err
		}
		err := apiserver.Poll(ctx, func() error {
			if c.Syncs(svc) == before {
				return errors.New("the cloud controller has not synced")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
