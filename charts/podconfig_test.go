package charts

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func storedPod(t *testing.T, server *apiserver.Server) *corev1.PodTemplateSpec {
	t.Helper()
	deployment, err := server.Client.AppsV1().Deployments(namespace).Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	return &deployment.Spec.Template
}

// expectConfig checks what a pod made from the template would read if it started now.
func expectConfig(t *testing.T, server *apiserver.Server, pod *corev1.PodTemplateSpec, want string) {
	t.Helper()
	if len(pod.Spec.Volumes) != 1 {
		t.Fatalf("the pod has the volumes %v", pod.Spec.Volumes)
	}
	files, err := server.VolumeFiles(t.Context(), pod, pod.Spec.Volumes[0])
	must(t, err)
	if got := files[api.ConfigKey]; !strings.Contains(got, want) {
		t.Errorf("the pod reads %.200q, want %q", got, want)
	}
}

func TestEachRevisionKeepsItsConfigFromTheReleasedChartOnAndBack(t *testing.T) {
	server, released := shared.Server(t), t.TempDir()
	must(t, apiserver.ExportReleased(t.Context(), released))
	for _, version := range []string{apiserver.Helm3, apiserver.Helm4} {
		t.Run(version, func(t *testing.T) {
			helm := helmOf(t, server, version)
			expectRelease := func(provider, holdPolicy string) {
				t.Helper()
				expectConfig(t, server, storedPod(t, server), "provider: "+provider)
				release, err := kube.FindRelease(t.Context(), server.Client, "")
				must(t, err)
				cfg, err := release.Config()
				must(t, err)
				if string(cfg.Provider) != provider || release.Name != name || release.HoldPolicy != holdPolicy {
					t.Errorf("the CLI finds %s with provider %s and hold policy %q", release, cfg.Provider, release.HoldPolicy)
				}
			}

			helm("config: {provider: vcd}", "install", name, filepath.Join(released, "charts", "lbshim"), "--create-namespace", "--values=-")
			defer helm("", "uninstall", name)
			expectRelease("vcd", "")
			helm("config: {provider: linode}", "upgrade", name, chart, "--values=-")
			expectRelease("linode", "v1beta1")
			old := storedPod(t, server)
			helm("{config: {provider: hetzner}, holdPolicy: {enabled: false}}", "upgrade", name, chart, "--values=-")
			expectRelease("hetzner", "none")
			expectConfig(t, server, old, "provider: linode")
			helm("", "rollback", name, "1")
			expectRelease("vcd", "")
		})
	}
}

func TestPodAnnotationsAndSizeCannotSpoilTheConfig(t *testing.T) {
	server := shared.Server(t)
	release := installChart(t, server, "")
	const provider = "config:\n  provider: vcd\n"
	pools := func(kib int) string {
		return fmt.Sprintf("  pools: [{name: a, annotations: {example.com/a: %s}}]\n", strings.Repeat("x", kib<<10))
	}
	for _, test := range []struct {
		name, values string
		shared       bool
	}{
		{"the same key", provider + "podAnnotations: {" + api.AnnotationConfig + ": 'provider: k3s'}", false},
		{"a config that just fits", provider + pools(127), false},
		{"a config that no annotation can hold", provider + pools(300), true},
		{"a config that does not fit beside the user's annotations", provider + pools(100) + "podAnnotations: {a: " + strings.Repeat("x", 200<<10) + "}", true},
		{"a small config again", provider, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			must(t, release.UpgradeChart(t.Context(), test.values))
			pod := storedPod(t, server)
			expectConfig(t, server, pod, "provider: vcd")
			notes, err := server.Helm(t.Context(), "", "get", "notes", name, "--namespace", namespace)
			must(t, err)
			shared, warned := pod.Spec.Volumes[0].ConfigMap != nil, strings.Contains(notes.Stdout, "too large")
			if shared != test.shared || warned != test.shared {
				t.Errorf("the pods read the ConfigMap: %t; the notes warn: %t", shared, warned)
			}
		})
	}
}
