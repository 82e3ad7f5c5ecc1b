package doctor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const forbidden = "forbidden"

// checkerWith answers each read of a named object with its JSON, or with 403 or 404.
func checkerWith(t *testing.T, objects map[string]string) *checker {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch object := objects[path.Base(r.URL.Path)]; object {
		case "":
			w.WriteHeader(http.StatusNotFound)
		case forbidden:
			w.WriteHeader(http.StatusForbidden)
		default:
			_, _ = fmt.Fprint(w, object)
		}
	}))
	t.Cleanup(server.Close)
	return &checker{client: kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1})}
}

func TestDataplaneVersions(t *testing.T) {
	c := checkerWith(t, nil)
	for _, tc := range []struct {
		images string
		status Status
		text   string
	}{
		{"example.com/kube-proxy:v1.30.0", Pass, "kube-proxy 1.30.0 honours"},
		{"example.com:5000/kube-proxy-amd64:v1.31.2-gke.100@sha256:00", Pass, "1.31.2"},
		{"kube-proxy:v1.29.9", Fail, "kube-proxy 1.29.9 ignores"},
		{"kube-proxy:v1.34.0 kube-proxy:v1.29.9", Fail, "1.34.0 honours"},
		{"kube-proxy@sha256:00", Unknown, "shows no version"},
		{"cilium/cilium:v1.16.9", Fail, "Cilium 1.16.9 ignores"},
		{"cilium/cilium:v1.17.0", Pass, "honours"},
		{"cilium/cilium:v1.18.0", Fail, "Cilium 1.18.0 ignores"},
		{"cilium/cilium:v1.18.1 cilium/cilium-envoy:v1.10.0", Pass, "honours"},
		{"cilium/cilium:v1.16.9 kube-proxy:v1.34.0", Warn, "in kube-proxy's place"},
		{"antrea/antrea-ubuntu:v1.15.1", Fail, "Antrea"},
		{"antrea/antrea-agent-ubuntu:v2.0.0", Pass, "Antrea"},
		{"kube-router:v2.8.1", Fail, "kube-router"},
		{"kube-router:v2.9.0", Pass, "kube-router"},
		{"ovn-kube-ubuntu:master", Warn, "OVN-Kubernetes apparently ignores"},
		{"calico/node:v3.30.0 kube-rbac-proxy:v0.1.0", Unknown, "found no kube-proxy"},
	} {
		var pod corev1.PodSpec
		for image := range strings.FieldsSeq(tc.images) {
			pod.Containers = append(pod.Containers, corev1.Container{Image: image})
		}
		expect(t, tc.images, judgeDataplanes(c.agentsIn(t.Context(), "kube-system", &pod)), tc.status, tc.text)
	}
}

func TestDataplaneSettings(t *testing.T) {
	type objects = map[string]string
	run := func(name, image string, args ...string) corev1.Container {
		return corev1.Container{Name: name, Image: image, Args: args}
	}
	var (
		current, old = run("kube-proxy", "kube-proxy:v1.31.0"), run("kube-proxy", "kube-proxy:v1.29.4", "--config=/config.conf")
		oldCilium    = run("cilium-agent", "cilium:v1.16.9")
		oldCalico    = run("calico-node", "node:v3.29.1")
		bpf          = objects{"default": `{"spec":{"bpfEnabled":true}}`}
	)
	bpfByVariable := oldCalico
	bpfByVariable.Env = []corev1.EnvVar{{Name: "FELIX_BPFENABLED", Value: "true"}}
	configFile := func(text string) objects {
		return objects{"kube-proxy": fmt.Sprintf(`{"data":{"config.conf":%q}}`, "kind: KubeProxyConfiguration\n"+text)}
	}
	replacement := func(value string) objects {
		return objects{"cilium-config": `{"data":{"kube-proxy-replacement":"` + value + `"}}`}
	}
	type containers = []corev1.Container
	for _, tc := range []struct {
		name       string
		containers containers
		objects    objects
		k3sArgs    string
		status     Status
		text       string
	}{
		{"the gate as a flag", containers{run("kube-proxy", "k8s:v1.29.4-rke2r1", "--feature-gates=LoadBalancerIPMode=true")}, nil, "", Pass, "1.29.4"},
		{"the gate turned off", containers{run("kube-proxy", "k8s:v1.30.3", "--feature-gates=A=true,LoadBalancerIPMode=false")}, nil, "", Fail, "ignores"},
		{"the gate in the file", containers{old}, configFile("featureGates:\n  LoadBalancerIPMode: true\n"), "", Pass, "1.29.4 honours"},
		{"the gate in a comment", containers{old}, configFile("featureGates:\n#  LoadBalancerIPMode: true\n"), "", Fail, "ignores"},
		{"a file that is closed to us", containers{old}, objects{"kube-proxy": forbidden}, "", Unknown, "could not be read"},
		{"Calico without eBPF", containers{current, oldCalico}, objects{"default": `{"spec":{}}`}, "", Pass, "kube-proxy"},
		{"Calico with no config", containers{current, oldCalico}, nil, "", Pass, "kube-proxy"},
		{"Calico's eBPF", containers{current, oldCalico}, bpf, "", Fail, "eBPF mode 3.29.1 ignores"},
		{"Calico's eBPF by variable", containers{current, bpfByVariable}, nil, "", Fail, "eBPF mode 3.29.1 ignores"},
		{"Calico's eBPF mended", containers{run("calico-node", "node:v3.29.2")}, bpf, "", Pass, "3.29.2 honours"},
		{"Calico's mode unknown", containers{current, oldCalico}, objects{"default": forbidden}, "", Warn, "matters if"},
		{"Cilium in kube-proxy's place", containers{current, oldCilium}, replacement("true"), "", Fail, "Cilium 1.16.9 ignores"},
		{"k3s beside a Cilium that leaves Services", containers{oldCilium}, replacement("false"), `["server"]`, Pass, "kube-proxy 1.31.4"},
		{"k3s beside a Cilium that may", containers{oldCilium}, nil, `["server"]`, Warn, "matters if"},
		{"k3s without kube-proxy", containers{oldCilium}, nil, `["server","--disable-kube-proxy"]`, Fail, "Cilium"},
	} {
		var node corev1.Node
		if tc.k3sArgs != "" {
			node.Annotations, node.Status.NodeInfo.KubeletVersion = map[string]string{"k3s.io/node-args": tc.k3sArgs}, "v1.31.4+k3s1"
		}
		config := corev1.Volume{VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}}
		config.ConfigMap.Name = "kube-proxy"
		pod := corev1.PodSpec{Containers: tc.containers, Volumes: []corev1.Volume{config}}
		agents := append(k3sAgents([]*corev1.Node{&node}), checkerWith(t, tc.objects).agentsIn(t.Context(), "kube-system", &pod)...)
		got := judgeDataplanes(agents)
		expect(t, tc.name, got, tc.status, tc.text)
		if strings.HasPrefix(got.Fix, "upgrade") && !strings.HasSuffix(got.Fix, "upgrade the cluster") {
			t.Errorf("%s: the advice %q is of no use on a managed cluster", tc.name, got.Fix)
		}
	}
}
