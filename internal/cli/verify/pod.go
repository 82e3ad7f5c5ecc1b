package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cli/verify/probe"
	"github.com/lbshim/lbshim/internal/finding"
)

const pollInterval = 250 * time.Millisecond

// pullFailures are the reasons for which the kubelet waits when it cannot get the image.
var pullFailures = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}

// errLeftBehind outlasts an interruption, since the user has to act on it.
var errLeftBehind = errors.New("the probe's pod could not be removed")

// runPod makes one pod, waits for its results and removes it, also when ctx ends.
func (r *runner) runPod(ctx context.Context, namespace string, targets []probe.Target) (results []probe.Result, err error) {
	pod := newPod(namespace, r.image, targets, r.Timeout)
	// The pod does not exist yet, so this only shows that the user will be able to remove it.
	if err := r.remove(ctx, pod); err != nil {
		return nil, err
	}
	lasting := context.WithoutCancel(ctx)
	defer func() {
		if removeErr := r.remove(lasting, pod); removeErr != nil {
			err = fmt.Errorf("%w (%s); run: kubectl delete pod -n %s %s", errLeftBehind, kube.Explain(removeErr), namespace, pod.Name)
		}
	}()
	// A request that is cut short could still make the pod after it has been removed.
	created, err := r.client.CoreV1().Pods(namespace).Create(lasting, pod, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot make the probe's pod: %w", err)
	}
	if len(created.Spec.Containers) > 1 {
		r.Progress.Printf("%s: the cluster has added a sidecar to the probe's pod, which may change what it sees", namespace)
	}
	r.Progress.Printf("%s: calling from pod %s; addresses: %d", namespace, pod.Name, len(targets))
	message, err := r.await(ctx, pod)
	if err != nil {
		return nil, err
	}
	if results, err = probe.Decode(message, len(targets)); err != nil {
		return nil, fmt.Errorf("image %s gave no results (%w); is it lbshim's?", r.image.name, err)
	}
	return results, nil
}

func (r *runner) remove(ctx context.Context, pod *corev1.Pod) error {
	err := r.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// await returns the probe's termination message. It waits for the container, as a sidecar could keep the pod running.
func (r *runner) await(ctx context.Context, pod *corev1.Pod) (string, error) {
	deadline := time.After(r.Timeout)
	var told string
	for {
		present, err := r.client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return "", fmt.Errorf("waiting for the probe's pod: %w", err)
		}
		if message, done, err := r.outcome(present); done {
			return message, err
		}
		// An autoscaler may yet add a node.
		if why := unscheduled(present); why != told && why != "" {
			r.Progress.Printf("%s: waiting, as %s", pod.Namespace, why)
			told = why
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-deadline:
			return "", fmt.Errorf("the probe's pod has not finished in %s: %s", r.Timeout,
				cmp.Or(unscheduled(present), r.lastWarning(ctx, present), "it is "+string(present.Status.Phase)+"; raise --timeout"))
		case <-time.After(pollInterval):
		}
	}
}

func (r *runner) outcome(pod *corev1.Pod) (message string, done bool, err error) {
	var state corev1.ContainerState
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == containerName {
			state = container.State
		}
	}
	ended, waiting := state.Terminated, cmp.Or(state.Waiting, &corev1.ContainerStateWaiting{})
	switch {
	case ended != nil && ended.ExitCode == 0:
		return ended.Message, true, nil
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		err = fmt.Errorf("the probe's pod failed: %s: %s", pod.Status.Reason, pod.Status.Message)
	case ended != nil && strings.Contains(ended.Message, fmt.Sprintf("unknown command %q", api.ProbeCommand)):
		err = fmt.Errorf("image %s is an older lbshim that has no probe; upgrade it, or name a newer one with --image",
			r.image.name)
	case ended != nil:
		err = fmt.Errorf("the probe in image %s ended with code %d (%s): %s", r.image.name, ended.ExitCode, ended.Reason,
			finding.Quote(strings.TrimSpace(ended.Message)))
	case slices.Contains(pullFailures, waiting.Reason):
		err = fmt.Errorf("cannot pull image %s: %s: %s; check --image, and name a Secret of this namespace with --image-pull-secret "+
			"if the registry needs one", r.image.name, waiting.Reason, waiting.Message)
	case strings.HasSuffix(waiting.Reason, "Error"):
		err = fmt.Errorf("cannot start image %s: %s: %s", r.image.name, waiting.Reason, waiting.Message)
	}
	return "", err != nil, err
}

func unscheduled(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "it cannot be scheduled: " + kube.OneLine(condition.Message)
		}
	}
	return ""
}

// lastWarning is all there is on a pod whose network cannot be set up. It is empty if Events cannot be read.
func (r *runner) lastWarning(ctx context.Context, pod *corev1.Pod) string {
	events, err := r.client.CoreV1().Events(pod.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: "type=Warning,involvedObject.uid=" + string(pod.UID),
	})
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	return events.Items[len(events.Items)-1].Message
}
