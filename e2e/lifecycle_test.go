package e2e

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
)

// cliReport is what these tests read of `lbshim status` and `lbshim check`.
type cliReport struct {
	Installed bool
	Services  []cliRow
}

type cliRow struct {
	Name           string
	IPMode, Wanted corev1.LoadBalancerIPMode
	SetBy          string
}

func parseReport(t *testing.T, out string) (report cliReport) {
	t.Helper()
	must(t, json.Unmarshal([]byte(out), &report))
	return report
}

func (r cliReport) service(t *testing.T, svc *corev1.Service) cliRow {
	t.Helper()
	for _, row := range r.Services {
		if row.Name == svc.Name {
			return row
		}
	}
	t.Fatalf("%s is not among %+v", svc.Name, r.Services)
	return cliRow{}
}

func (c cluster) status(t *testing.T) cliReport {
	t.Helper()
	out, err := c.lbshim(t, "status", "-A", "-o", "json")
	must(t, err)
	return parseReport(t, out.Stdout)
}

func (c cluster) expectSetBy(t *testing.T, svc *corev1.Service, want string) {
	t.Helper()
	if row := c.status(t).service(t, svc); row.IPMode != proxy || row.SetBy != want {
		t.Errorf("status says %+v, want Proxy set by %s", row, want)
	}
}

func TestWholeLife(t *testing.T) {
	c := sharedCluster(t)
	c.uninstall(t)
	// One is handed over as the docs describe. The other still has lbshim's condition at the end.
	handedOver, leftOver := c.provision(t, lab.ProxyService("handed-over")), c.provision(t, lab.TLSService("left-over"))
	c.awaitReset(t, handedOver)

	t.Log("preview")
	preview := c.status(t)
	if row := preview.service(t, handedOver); preview.Installed || row.IPMode != vip || row.Wanted != proxy {
		t.Errorf("the preview must show VIP and want Proxy: %+v", preview)
	}
	c.expectAlways(t, handedOver, hasMode(vip), isUnmarked)

	t.Log("install")
	c.install(t, "")
	handedOver, leftOver = c.await(t, handedOver, isHeld), c.await(t, leftOver, isHeld)
	c.awaitReachable(t, handedOver)
	c.awaitReachable(t, leftOver)
	requests := c.keepCalling(t, handedOver, leftOver)
	c.expectSetBy(t, handedOver, "lbshim")

	t.Log("upgrade")
	c.install(t, "", "--set", "image.tag="+lab.NextVersion)
	c.resync(t, handedOver, 1)

	t.Log("the cloud controller starts to set ipMode")
	c.useCloud(t, cloud.Behaviour{SetsIPMode: true})
	c.resync(t, handedOver, 1)
	c.expectSetBy(t, handedOver, "lbshim") // It agrees with the status, so it has written nothing.
	c.expectHandover(t, handedOver, "done")
	c.expectSetBy(t, handedOver, "vendor")

	t.Log("uninstall and clean up")
	c.leave(t, leftOver)

	for _, svc := range []*corev1.Service{handedOver, leftOver} {
		c.resync(t, svc, 1)
		c.expectAlways(t, svc, hasMode(proxy))
	}
	requests.expectNoFailure(t, "requests from a pod")
	t.Logf("%d requests from a pod", requests.runs)
}

func (c cluster) leave(t *testing.T, held *corev1.Service) {
	t.Helper()
	if _, err := c.lbshim(t, "cleanup"); err == nil {
		t.Error("cleanup ran under an active release")
	}
	before := c.await(t, held, isHeld)

	c.uninstall(t)
	if left := c.kubectl(t, "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "--output=name"); strings.Contains(left, lab.Release) {
		t.Errorf("helm uninstall left %s", left)
	}
	_, err := c.lbshim(t, "cleanup", "--dry-run")
	must(t, err)
	if revisions := c.history(t, before); len(revisions) != 1 {
		t.Errorf("the uninstall or the dry run wrote to the Service: %v", revisions[1])
	}

	_, err = c.lbshim(t, "cleanup")
	must(t, err)
	c.await(t, held, isUnmarked)
}

// When helm returns, an old pod is still answering on the API server's open connections.
func TestANewPoolCanBeUsedAsSoonAsHelmReturns(t *testing.T) {
	c := sharedCluster(t)
	c.install(t, "config: {provider: vcd}")
	svc := lab.PlainService("early")
	create := func(ctx context.Context, _ int) error {
		_, err := c.Client.CoreV1().Services(svc.Namespace).Create(ctx, svc, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	must(t, create(t.Context(), 0))

	must(t, c.Install(t.Context(), "config: {provider: vcd, pools: [{name: new, addresses: [192.0.2.100]}]}"))
	svc.Annotations["lbshim.io/ip-pool"] = "new"
	creates := repeat(t, create)
	must(t, c.Settle(t.Context()))
	creates.expectNoFailure(t, "creates that name the pool")
	t.Logf("%d creates until the old pods had gone", creates.runs)
}
