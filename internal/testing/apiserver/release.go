package apiserver

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Where Install puts the chart. The release's objects are named ReleaseName too.
const (
	ReleaseName      = "lbshim"
	ReleaseNamespace = "lbshim-system"
)

// The router drops a replica at once, so a long delay would only slow tests down.
const testValues = "webhook: {shutdownDelay: 200ms}"

// Release is the real chart, installed with helm. It plays the Deployment controller and the kubelet:
// each container is the real binary on loopback, with the chart's arguments, config and ServiceAccount.
// Stopping the Server ends them.
type Release struct {
	server *Server

	mu       sync.Mutex
	replicas []*Replica
}

// Install installs the chart with these values, and returns once the API server reaches its webhooks.
func (s *Server) Install(ctx context.Context, values string) (*Release, error) {
	release, err := s.InstallChart(ctx, values)
	if err != nil {
		return nil, err
	}
	return release, release.Start(ctx)
}

// InstallChart installs the chart and starts nothing: lbshim is registered, and down.
func (s *Server) InstallChart(ctx context.Context, values string) (*Release, error) {
	release := &Release{server: s}
	s.releases = append(s.releases, release)
	s.Route(ReleaseNamespace, ReleaseName, release.endpoints)
	return release, release.UpgradeChart(ctx, values)
}

// UpgradeChart replaces the release's values and leaves the running replicas as they are.
func (r *Release) UpgradeChart(ctx context.Context, values string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	defaults, err := r.server.writeFile("values-*.yaml", testValues)
	if err != nil {
		return err
	}
	_, err = r.server.Helm(ctx, values, "upgrade", "--install", ReleaseName, filepath.Join(root, "charts", "lbshim"),
		"--namespace", ReleaseNamespace, "--create-namespace", "--values", defaults, "--values", "-")
	return err
}

// Upgrade replaces the release's values, then its replicas.
func (r *Release) Upgrade(ctx context.Context, values string) error {
	if err := r.UpgradeChart(ctx, values); err != nil {
		return err
	}
	return r.Start(ctx)
}

// Start starts as many replicas as the Deployment asks for, and only then stops any that were running.
func (r *Release) Start(ctx context.Context) error {
	deployment, err := r.server.Client.AppsV1().Deployments(ReleaseNamespace).Get(ctx, ReleaseName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	old := r.Replicas()
	for range *deployment.Spec.Replicas {
		if _, err := r.AddReplica(ctx); err != nil {
			return err
		}
	}
	stopAll(old)
	if len(r.endpoints()) == 0 {
		return nil
	}
	return r.WaitUntilReached(ctx)
}

// Stop stops every replica and leaves the chart installed: an outage. Start ends it.
func (r *Release) Stop() { stopAll(r.Replicas()) }

// Uninstall runs helm uninstall and stops every replica.
func (r *Release) Uninstall(ctx context.Context) error {
	defer r.Stop()
	_, err := r.server.Helm(ctx, "", "uninstall", ReleaseName, "--namespace", ReleaseNamespace)
	return err
}

// Replicas returns those that are running, oldest first.
func (r *Release) Replicas() []*Replica {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.replicas)
}

// These entries fail open, so a rejection is an answer too.
var answeredCalls = regexp.MustCompile(`(?m)^apiserver_admission_webhook_request_total\{` +
	`(code="200",` + openCreate + `|code="\d+",` + openCreate + `rejected="true",).*$`)

const openCreate = `name="open\.(mutate|validate)\.lbshim\.io",operation="CREATE",`

// WaitUntilReached makes dry runs until the API server counts an answer from both webhook configurations.
// A ready replica does not prove that: the API server loads a registration in its own time.
func (r *Release) WaitUntilReached(ctx context.Context) error {
	counts := func() ([]string, error) {
		metrics, err := r.server.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
		return answeredCalls.FindAllString(string(metrics), -1), err
	}
	before, err := counts()
	if err != nil {
		return err
	}
	probe := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "probe"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}},
	}
	// In lbshim's own namespace, where every request goes to the open entries.
	services := r.server.ClientAs("system:cloud-controller-manager", "system:masters").CoreV1().Services(ReleaseNamespace)
	return Poll(ctx, func() error {
		_, probeErr := services.Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		after, err := counts()
		if grown := slices.DeleteFunc(after, func(line string) bool { return slices.Contains(before, line) }); len(grown) < 2 {
			return errors.Join(fmt.Errorf("the API server does not reach both webhooks: answers %q", grown), probeErr, err)
		}
		return nil
	})
}

func (r *Release) endpoints() []string {
	var addresses []string
	for _, replica := range r.Replicas() {
		if replica.Webhook != nil {
			addresses = append(addresses, replica.Webhook.Address)
		}
	}
	return addresses
}

func stopAll(replicas []*Replica) {
	var stopping sync.WaitGroup
	for _, replica := range replicas {
		stopping.Go(replica.Stop)
	}
	stopping.Wait()
}
