package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// The lab's cloud ignores Services of this class, so many of them cost no load balancer.
const idleClass = "example.com/idle"

const upgradeValues = `
config:
  provider: scaleway
  classes: {` + idleClass + `: scaleway}
  pools:
    - {name: private, addresses: [192.0.2.100-192.0.2.110]}
    - {name: idle, addresses: [198.51.100.0/24]}
  policy:
    mode: enforce
    rules:
      - namespaces: [` + lab.Namespace + `]
        defaults: {proxyProtocol: v2, ipPool: private}
        allow: {ipPool: [private, idle]}
`

func TestUpgradeFromTheReleaseAndRollBack(t *testing.T) {
	c := sharedCluster(t)
	released, err := c.BuildReleased(t.Context())
	must(t, err)
	c.uninstall(t)
	t.Cleanup(func() {
		must(t, c.Uninstall(context.Background()))
		c.kubectl(t, "delete", "leases", "--all", "--namespace", lab.ReleaseNamespace)
	})

	t.Log("install the release")
	must(t, c.InstallChart(t.Context(), released.Chart, upgradeValues, "--set", "image.tag="+lab.ReleasedVersion))
	c.expectRunning(t, lab.ReleasedVersion)
	u := &upgrade{cluster: c, oldCLI: released.CLI, certificate: c.certificateData(t)}
	u.load = c.startLoad(t, defaultedService("born-before"), neutralService("with-intent"))
	u.creates = repeat(t, u.createIdle)
	u.expectNothingLost(t)

	t.Log("upgrade")
	must(t, c.Install(t.Context(), upgradeValues))
	c.expectRunning(t, lab.Version)
	u.add(t, defaultedService("born-between"))
	u.expectNothingLost(t)

	t.Log("roll back")
	_, err = c.Helm(t.Context(), "", "rollback", lab.Release, "--namespace", lab.ReleaseNamespace, "--wait", "--timeout=2m")
	must(t, err)
	c.expectRunning(t, lab.ReleasedVersion)
	u.add(t, defaultedService("born-after"))
	u.expectNothingLost(t)

	u.creates.expectNoFailure(t, "creates")
	u.load.expectUnharmed(t)
	for _, svc := range slices.Concat(u.load.services, u.added) {
		c.expectAlways(t, svc, isHeld, keepsSettingsOf(svc))
	}
	u.expectEveryAddressClaimedOnce(t)
	c.kubectl(t, "delete", "services", "--namespace", lab.Namespace, "--selector=idle", "--wait=false")
}

// defaultedService reaches a backend that needs PROXY, and has only the policy's defaults to turn it on.
func defaultedService(name string) *corev1.Service {
	svc := lab.ProxyService(name)
	delete(svc.Annotations, cloud.ScalewayProxyV2)
	return svc
}

func keepsSettingsOf(first *corev1.Service) state {
	return func(svc *corev1.Service) error {
		switch want := first.Spec.LoadBalancerIP; {
		case want == "" || svc.Spec.LoadBalancerIP != want:
			return fmt.Errorf("it asks for the address %q, and first for %q", svc.Spec.LoadBalancerIP, want)
		case svc.Annotations[cloud.ScalewayProxyV2] == "" || svc.Annotations[api.AnnotationApplied] == "":
			return fmt.Errorf("it lacks PROXY or lbshim's record: %v", svc.Annotations)
		default:
			return hasIP(want)(svc)
		}
	}
}

func (c cluster) expectRunning(t *testing.T, version string) {
	t.Helper()
	must(t, c.Settle(t.Context()))
	c.awaitLeader(t, term{})
	for _, pod := range c.pods(t) {
		for _, container := range pod.Status.ContainerStatuses {
			if container.Image != lab.Repository+":"+version || container.RestartCount > 0 {
				t.Fatalf("%s runs %s after %d restarts, want version %s", pod.Name, container.Image, container.RestartCount, version)
			}
		}
	}
}

func (c cluster) certificateData(t *testing.T) map[string][]byte {
	t.Helper()
	secret, err := c.Client.CoreV1().Secrets(lab.ReleaseNamespace).Get(t.Context(), lab.Release+"-tls", metav1.GetOptions{})
	must(t, err)
	return secret.Data
}

type upgrade struct {
	cluster
	oldCLI      string
	certificate map[string][]byte
	load        *load
	creates     *loop
	// added are the Services that came after the load had started, as they were when first held.
	added []*corev1.Service
}

func (u *upgrade) add(t *testing.T, svc *corev1.Service) {
	t.Helper()
	u.added = append(u.added, u.await(t, u.create(t, svc), isHeld))
}

// createIdle has old and new pods hand out addresses side by side. Past what the pool holds, it makes dry runs.
func (u *upgrade) createIdle(ctx context.Context, run int) error {
	const every, most = 5, 200
	svc := defaultedService(fmt.Sprint("idle-", run))
	svc.Labels, svc.Spec.LoadBalancerClass = map[string]string{"idle": ""}, new(idleClass)
	svc.Annotations[api.AnnotationIPPool] = "idle"
	var options metav1.CreateOptions
	if run%every != 0 || run >= every*most {
		options.DryRun = []string{metav1.DryRunAll}
	}
	_, err := u.Client.CoreV1().Services(svc.Namespace).Create(ctx, svc, options)
	return err
}

func (u *upgrade) expectNothingLost(t *testing.T) {
	t.Helper()
	if now := u.certificateData(t); len(now) == 0 || !maps.EqualFunc(now, u.certificate, slices.Equal) {
		t.Error("the certificate or its CA was replaced")
	}
	for _, svc := range slices.Concat(u.load.services, u.added) {
		u.expectRecordRead(t, svc)
		u.awaitReachable(t, svc)
	}
	u.expectEitherCLIWorks(t)
}

// expectRecordRead replaces a Service with its manifest. Only a version that reads the record can put the rest back.
func (u *upgrade) expectRecordRead(t *testing.T, first *corev1.Service) {
	t.Helper()
	svc := u.await(t, first)
	svc.ResourceVersion, svc.Spec.LoadBalancerIP = "", ""
	delete(svc.Annotations, cloud.ScalewayProxyV2)
	delete(svc.Annotations, api.AnnotationApplied)
	replaced, err := u.Client.CoreV1().Services(svc.Namespace).Update(t.Context(), svc, metav1.UpdateOptions{})
	must(t, err)
	if err := keepsSettingsOf(first)(replaced); err != nil {
		t.Errorf("%s after a replace: %v", svc.Name, err)
	}
}

func (u *upgrade) expectEitherCLIWorks(t *testing.T) {
	t.Helper()
	newCLI, err := u.Binary(t.Context())
	must(t, err)
	for _, cli := range []string{u.oldCLI, newCLI} {
		out, err := apiserver.Run(u.Command(t.Context(), cli, "status", "-A", "-o", "json"), "")
		must(t, err)
		report := parseReport(t, out.Stdout)
		if row := report.service(t, u.load.services[0]); !report.Installed || row.SetBy != api.Name || row.Wanted != proxy {
			t.Errorf("%s status: installed is %t, with %+v", cli, report.Installed, row)
		}
		if out, err := apiserver.Run(u.Command(t.Context(), cli, "doctor"), ""); err != nil {
			t.Errorf("%s: %v\n%s", cli, err, out.Stdout)
		}
	}
}

func (u *upgrade) expectEveryAddressClaimedOnce(t *testing.T) {
	t.Helper()
	services, err := u.Client.CoreV1().Services(lab.Namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "spec.type=LoadBalancer"})
	must(t, err)
	claims, err := ipam.NewStore(u.Client, lab.ReleaseNamespace).List(t.Context())
	must(t, err)
	for _, svc := range services.Items {
		if !slices.ContainsFunc(claims, func(claim ipam.Claim) bool {
			return claim.State == ipam.Bound && claim.UID == svc.UID && claim.Address.String() == svc.Spec.LoadBalancerIP
		}) {
			t.Errorf("%s has no claim on its address %q", svc.Name, svc.Spec.LoadBalancerIP)
		}
	}
	t.Logf("%d creates, dry runs included; %d Services, each with a claim of its own", u.creates.runs, len(services.Items))
}
