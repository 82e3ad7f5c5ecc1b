package verify

import (
	"crypto/rand"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/verify/probe"
)

const containerName = "probe"

// podLabels leave out api.LabelName, which the release's own Service and NetworkPolicy select.
func podLabels(name string) map[string]string {
	// A mesh's proxy would answer the probe in the backend's place.
	return map[string]string{
		api.LabelVerify:             name,
		"sidecar.istio.io/inject":   "false",
		"istio.io/dataplane-mode":   "none",
		"kuma.io/sidecar-injection": "disabled",
	}
}

func newPod(namespace string, from image, targets []probe.Target, timeout time.Duration) *corev1.Pod {
	// With a name of our own, a pod can be removed even if the answer to its creation is lost.
	name := "lbshim-verify-" + strings.ToLower(rand.Text()[:8])
	args := []string{api.ProbeCommand}
	for _, target := range targets {
		args = append(args, target.String())
	}
	// Equal requests and limits suit a ResourceQuota, and a LimitRange that caps their ratio.
	resources := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("200m"), corev1.ResourceMemory: resource.MustParse("128Mi"),
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, Labels: podLabels(name),
			Annotations: map[string]string{"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"},
		},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			ActiveDeadlineSeconds:         new(int64(math.Ceil(timeout.Seconds()))),
			TerminationGracePeriodSeconds: new(int64(1)),
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			NodeSelector:                  map[string]string{corev1.LabelOSStable: string(corev1.Linux)},
			ImagePullSecrets:              from.secrets,
			// Nothing sets this condition, so the pod is never ready and gets no Service's traffic.
			ReadinessGates: []corev1.PodReadinessGate{{ConditionType: api.LabelVerify}},
			// The user is the image's, or the one that OpenShift picks.
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name: containerName, Image: from.name, ImagePullPolicy: from.policy, Args: args,
				Resources:                corev1.ResourceRequirements{Requests: resources, Limits: resources},
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
					Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}
