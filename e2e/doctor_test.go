package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// diagnosis maps a check to its status and a part of its message, such as "fail: no patcher".
type diagnosis map[string]string

// awaitDiagnosis waits until doctor says this, fails no other check, and exits accordingly.
func (c cluster) awaitDiagnosis(t *testing.T, want diagnosis) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		out, exit := c.lbshim(t, "doctor", "-o", "json")
		var report struct {
			Checks []struct{ Check, Status, Message, Fix string }
		}
		if err := json.Unmarshal([]byte(out.Stdout), &report); err != nil {
			return fmt.Errorf("%w: %s", err, out.Stderr)
		}
		unmet, failed := maps.Clone(want), false
		for _, got := range report.Checks {
			status, text, _ := strings.Cut(want[got.Check], ": ")
			if got.Status == status && strings.Contains(got.Message, text) && (status == "pass" || got.Fix != "") {
				delete(unmet, got.Check)
			} else if got.Status == "fail" {
				return fmt.Errorf("%s fails in an unexpected way: %s", got.Check, got.Message)
			}
			failed = failed || got.Status == "fail"
		}
		if len(unmet) > 0 || failed != (exit != nil) {
			return fmt.Errorf("want %v, got exit %v and %s", unmet, exit == nil, out.Stdout)
		}
		return nil
	})
}

// withObjects keeps a manifest's objects in the cluster until the test ends.
func (c cluster) withObjects(t *testing.T, manifest string) {
	t.Helper()
	_, err := c.Kubectl(t.Context(), manifest, "create", "--filename=-")
	must(t, err)
	t.Cleanup(func() {
		_, err := c.Kubectl(context.WithoutCancel(t.Context()), manifest, "delete", "--filename=-")
		must(t, err)
	})
}

const troubledCluster = `
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: bare}
  - apiVersion: v1
    kind: Node
    metadata: {name: joining}
    spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, effect: NoSchedule}]}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: cilium, namespace: kube-system}
    spec:
      selector: {matchLabels: {k8s-app: cilium}}
      template:
        metadata: {labels: {k8s-app: cilium}}
        spec:
          nodeSelector: {kubernetes.io/hostname: ` + lab.NodeName + `}
          containers: [{name: cilium-agent, image: "lab.invalid/cilium:v1.18.0", imagePullPolicy: Never}]
  - apiVersion: v1
    kind: Service
    metadata: {name: hairpin-proxy, namespace: default}
    spec: {ports: [{port: 80}]}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: coredns, namespace: kube-system}
    data: {Corefile: "rewrite name example.com hairpin-proxy.hairpin-proxy.svc.cluster.local"}
`

func TestDoctorNamesWhatIsBroken(t *testing.T) {
	c := sharedCluster(t)
	c.install(t, "")
	t.Cleanup(func() { must(t, c.Uninstall(context.WithoutCancel(t.Context()))) })
	const mutating, validating = "mutatingwebhookconfiguration/" + lab.Release, "validatingwebhookconfiguration/" + lab.Release
	const inRelease = "--namespace=" + lab.ReleaseNamespace

	t.Run("helm test passes before any load balancer exists", func(t *testing.T) {
		c.awaitDiagnosis(t, diagnosis{"patcher": "pass: renews"})
		_, err := c.Helm(t.Context(), "", "test", lab.Release, inRelease)
		log := c.kubectl(t, "logs", inRelease, lab.Release+"-doctor")
		if err != nil || !strings.Contains(log, "0 failed") || strings.Contains(log, "permission") {
			t.Errorf("%v:\n%s", err, log)
		}
		c.kubectl(t, "delete", "pod", inRelease, lab.Release+"-doctor")
	})

	svc := c.await(t, c.create(t, lab.ProxyService("doctored")), isHeld)
	t.Run("the cluster around lbshim", func(t *testing.T) {
		hidden := lab.ProxyService("hidden")
		hidden.Annotations["service.beta.kubernetes.io/scw-loadbalancer-use-hostname"] = "true"
		c.provision(t, hidden)
		c.withObjects(t, troubledCluster)
		c.awaitDiagnosis(t, diagnosis{
			"api-server": "pass: keeps ipMode, as default/",
			"nodes":      "warn: still uninitialized: joining; no InternalIP: bare",
			"dataplane":  "fail: Cilium 1.18.0 ignores ipMode",
			"workarounds": "warn: hairpin-proxy is installed in namespace default; the ConfigMap kube-system/coredns still rewrites names to hairpin-proxy; " +
				"a hostname annotation keeps the IP out of the status of default/hidden",
		})
	})

	t.Run("a node of another cloud", func(t *testing.T) {
		c.withObjects(t, `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "foreign"}, "spec": {"providerID": "hcloud://1"}}`)
		c.awaitDiagnosis(t, diagnosis{"provider": `fail: "hcloud"`})
	})

	t.Run("one fail-open webhook out of reach", func(t *testing.T) {
		c.kubectl(t, "patch", mutating, "-p", `{"webhooks":[{"name":"status.lbshim.io","clientConfig":{"service":{"name":"absent"}}}]}`)
		c.awaitDiagnosis(t, diagnosis{"webhook-mutate-status": "fail: does not reach /mutate-status", "webhook-mutate": "pass: reaches", "webhook-validate": "pass: reaches"})
	})

	t.Run("no replica, so that nothing heals", func(t *testing.T) {
		c.stopAllReplicas(t)
		c.resync(t, svc, 1)
		c.kubectl(t, "patch", mutating, "-p", `{"webhooks":[{"name":"status.lbshim.io","clientConfig":{"caBundle":null}}]}`)
		down := diagnosis{
			"webhook-mutate-status": "fail: does not reach", "webhook-mutate": "fail: does not reach", "webhook-validate": "fail: does not reach",
			"certificate": "fail: caBundle of webhook status.lbshim.io holds no certificate",
			"patcher":     "fail: Lease lbshim-system/lbshim",
			"services":    "warn: default/doctored: pods that call",
		}
		c.awaitDiagnosis(t, down)

		otherCA := c.kubectl(t, "get", "configmap", "kube-root-ca.crt", "-o", `go-template={{index .data "ca.crt"}}`)
		bundle, err := json.Marshal([]byte(otherCA))
		must(t, err)
		c.kubectl(t, "patch", mutating, "-p", `{"webhooks":[{"name":"status.lbshim.io","clientConfig":{"caBundle":`+string(bundle)+`}}]}`)
		c.kubectl(t, "delete", validating)
		down["certificate"], down["webhook-validate"] = "fail: does not verify against the caBundle", "fail: is not registered"
		c.awaitDiagnosis(t, down)

		c.kubectl(t, "delete", "secret", inRelease, lab.Release+"-tls")
		c.kubectl(t, "patch", "configmap", inRelease, lab.Release, "-p", `{"data":{"config.yaml":"provder: scaleway"}}`)
		down["certificate"], down["release"] = "fail: lbshim-tls does not exist", "fail: provder"
		c.awaitDiagnosis(t, down)
	})
}
