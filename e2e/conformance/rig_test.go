package conformance

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// managerFlags run the service controller alone, and make it log the end of each sync.
var managerFlags = []string{
	"--controllers=service-lb-controller", "--leader-elect=false", "--secure-port=0", "--webhook-secure-port=0",
	"--v=2", "--vmodule=controller=4", "--concurrent-service-syncs=32", "--kube-api-qps=1000", "--kube-api-burst=1000",
}

// holdPolicy says whether the API server serves MutatingAdmissionPolicy, and so whether the chart installs its own.
type holdPolicy bool

const (
	withHoldPolicy    holdPolicy = true
	withoutHoldPolicy holdPolicy = false
)

// rig is an API server with one node, a fake cloud, and a vendor's controller between them.
type rig struct {
	*apiserver.Server
	vendor   *vendor
	cloud    fakecloud.Cloud
	cloudURL string

	pin        pin
	controller *apiserver.Process
	// logPath is the running controller's log. Each start begins a new one.
	logPath string
	syncs   syncWatcher
	starts  int
}

// newRig runs that version of the controller, without lbshim. It skips the test if the binary is missing or wrong.
func newRig(t *testing.T, v *vendor, version string, policy holdPolicy) *rig {
	t.Helper()
	requireBinary(t, v, version)
	flags := []string{lab.KeepHistoryFlag}
	if policy {
		flags = append(flags, apiserver.MutatingPolicyFlags()...)
	}
	r := attach(t, apiserver.New(t, apiserver.Options{Flags: flags}), v, v.newCloud())
	r.shareBinary(t)
	r.startController(t, version)
	return r
}

var linkingBinary sync.Mutex

// shareBinary saves each rig from building lbshim again. The run's temporary folder goes with the run.
func (r *rig) shareBinary(t *testing.T) {
	linkingBinary.Lock()
	defer linkingBinary.Unlock()
	shared := filepath.Join(os.TempDir(), "lbshim")
	if os.Link(shared, filepath.Join(r.Dir, "lbshim")) != nil {
		built, err := r.Binary(t.Context())
		must(t, err)
		must(t, os.Link(built, shared))
	}
}

// attach serves the fake on loopback and adds its node to a cluster. It starts no controller.
func attach(t *testing.T, server *apiserver.Server, v *vendor, fake fakecloud.Cloud) *rig {
	t.Helper()
	api := httptest.NewServer(fake)
	t.Cleanup(api.Close)
	r := &rig{Server: server, vendor: v, cloud: fake, cloudURL: api.URL}
	t.Cleanup(r.stopController)

	node := fake.Node("worker", lab.NodeIP)
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	_, err := r.Client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	must(t, err)
	if v.prepare != nil {
		v.prepare(t, r)
	}
	return r
}

// requireBinary skips the test unless that version of the controller can be run.
func requireBinary(t *testing.T, v *vendor, version string) (pin, string) {
	t.Helper()
	at := slices.IndexFunc(pins, func(p pin) bool { return p.provider == v.name && p.version == version })
	if at < 0 {
		t.Fatalf("%s %s is not pinned", v.name, version)
	}
	path, err := pins[at].binary(*controllersDir)
	if err != nil {
		t.Skip(err)
	}
	return pins[at], path
}

// startController replaces the running controller, if any, and returns once the new one has queued every Service.
func (r *rig) startController(t *testing.T, version string) {
	t.Helper()
	if !lab.Isolated() {
		t.Fatal("a controller may run only where no packet can leave")
	}
	r.stopController()
	var binary string
	r.pin, binary = requireBinary(t, r.vendor, version)
	kubeconfig, err := r.WriteKubeconfig(r.ConfigAs(cloud.User, "system:masters"))
	must(t, err)
	args, env := r.cloud.Command(r.cloudURL)
	watch := r.vendor.watch
	if watch == nil {
		args, watch = slices.Concat(managerFlags, []string{"--kubeconfig=" + kubeconfig}, args), watchServiceController
	}
	cmd := exec.Command(binary, args...)
	// Nothing is inherited, so that the controller finds no real token or endpoint.
	cmd.Env = append([]string{"HOME=" + r.Dir, "KUBECONFIG=" + kubeconfig}, env...)
	r.starts++
	r.logPath = filepath.Join(r.Dir, fmt.Sprintf("controller-%d.log", r.starts))
	r.controller, err = apiserver.StartProcess(cmd, r.logPath)
	must(t, err)
	r.syncs = watch(r)
	must(t, r.syncs.catchUp(t.Context()))
}

func (r *rig) restartController(t *testing.T) {
	t.Helper()
	r.startController(t, r.pin.version)
}

func (r *rig) stopController() {
	if r.controller != nil {
		r.controller.Kill()
	}
}

// install runs the real chart with these values. The release can be stopped, started and upgraded.
func (r *rig) install(t *testing.T, values string) *apiserver.Release {
	t.Helper()
	release, err := r.Install(t.Context(), values)
	must(t, err)
	return release
}

// lbshim runs the command line against the cluster, and fails the test unless it exits 0.
func (r *rig) lbshim(t *testing.T, args ...string) string {
	t.Helper()
	binary, err := r.Binary(t.Context())
	must(t, err)
	out, err := apiserver.Run(r.Command(t.Context(), binary, args...), "")
	if err != nil {
		t.Fatalf("%v\n%s", err, out.Stdout)
	}
	return strings.TrimSpace(out.Stdout)
}
