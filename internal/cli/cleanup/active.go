package cleanup

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
)

// refuseIfActive protects a live release, which would lose its records of what it holds and could hand out an address twice.
func refuseIfActive(ctx context.Context, client kubernetes.Interface) error {
	releases, err := kube.Releases(ctx, client, "")
	if err != nil {
		return err
	}
	if len(releases) > 0 {
		return fmt.Errorf("lbshim is still installed as %s: run helm uninstall first", releases[0])
	}
	ours := metav1.ListOptions{LabelSelector: api.ReleaseSelector}
	mutating, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, ours)
	if err != nil {
		return err
	}
	if len(mutating.Items) > 0 {
		return stillRegistered("MutatingWebhookConfiguration", mutating.Items[0].Name)
	}
	validating, err := client.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, ours)
	if err != nil {
		return err
	}
	if len(validating.Items) > 0 {
		return stillRegistered("ValidatingWebhookConfiguration", validating.Items[0].Name)
	}
	pods, err := kube.List(ctx, client.CoreV1().Pods("").List, ours, func(pod *corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
	})
	if len(pods) > 0 {
		return fmt.Errorf("lbshim's pod %s/%s has not ended yet: try again when it has", pods[0].Namespace, pods[0].Name)
	}
	return err
}

func stillRegistered(kind, name string) error {
	return fmt.Errorf("lbshim's %s %s still exists: run helm uninstall first, or delete it", kind, name)
}
