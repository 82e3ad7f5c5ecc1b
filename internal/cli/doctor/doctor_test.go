package doctor

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
)

func expect(t *testing.T, name string, got Result, status Status, text string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Message, text) {
		t.Errorf("%s: got %+v, want %s with %q", name, got, status, text)
	}
	if (status == Fail || status == Warn) && got.Fix == "" {
		t.Errorf("%s: no fix", name)
	}
}

func TestAPIServerVersionStandsInWhenNoServiceHasAnIP(t *testing.T) {
	for version, status := range map[string]Status{"v1.28.15": Fail, "v1.29.4": Fail, "v1.30.3+k3s1": Pass, "v1.34.0-eks-1": Pass, "dev": Unknown} {
		expect(t, version, ipModeByVersion(version), status, "")
	}
}

func TestProviderDetection(t *testing.T) {
	for _, tc := range []struct {
		config, providerIDs string
		status              Status
		text                string
	}{
		{"", "hcloud://1", Pass, "hetzner, from the nodes"},
		{"", "", Fail, "no node has a providerID"},
		{"", "hcloud://1 other://2", Pass, "hetzner, from the nodes"},
		{"", "hcloud://1 other://2 other://3", Fail, `("hcloud", "other")`},
		{"classes: {a: hetzner}", "", Warn, "without a loadBalancerClass"},
		{"", "exoscale://1", Warn, "leaves alone"},
		{"provider: scaleway", "hcloud://1", Warn, "the nodes belong to hetzner"},
		{"provider: metallb", "hcloud://1", Pass, "from the config"},
	} {
		cfg, err := config.Parse([]byte(tc.config))
		if err != nil {
			t.Fatal(err)
		}
		c := &checker{cfg: cfg}
		for id := range strings.FieldsSeq(tc.providerIDs) {
			c.nodes = append(c.nodes, &corev1.Node{Spec: corev1.NodeSpec{ProviderID: id}})
		}
		c.detected = cluster.Detect(cfg.Providers(), c.nodes)
		expect(t, tc.config+" on "+tc.providerIDs, c.checkProvider(t.Context()), tc.status, tc.text)
	}
}

func TestNodesFailOnlyWhenNoBackendIsLeft(t *testing.T) {
	good := &corev1.Node{Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP}}}}
	bare := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "bare"}}
	excluded := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelNodeExcludeBalancers: ""}}}
	joining := good.DeepCopy()
	joining.Name, joining.Spec.Taints = "joining", []corev1.Taint{{Key: uninitializedTaint}}
	for _, tc := range []struct {
		nodes  []*corev1.Node
		status Status
		text   string
	}{
		{[]*corev1.Node{good, excluded}, Pass, "every node"},
		{[]*corev1.Node{good, joining}, Warn, "still uninitialized: joining"},
		{[]*corev1.Node{bare, joining, excluded}, Fail, "no InternalIP: bare"},
		{[]*corev1.Node{excluded}, Warn, "no backends"},
		{nil, Unknown, "no nodes"},
	} {
		expect(t, tc.text, (&checker{nodes: tc.nodes}).checkNodes(t.Context()), tc.status, tc.text)
	}
}

func selfSigned(t *testing.T, from time.Time, life time.Duration) (tls.Certificate, []webhook) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{DNSNames: []string{"a.svc"}, NotBefore: from, NotAfter: from.Add(life)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return tls.Certificate{Certificate: [][]byte{der}, Leaf: leaf}, []webhook{{"hook", admissionv1.WebhookClientConfig{CABundle: bundle}}}
}

func TestCertificateLife(t *testing.T) {
	const day = 24 * time.Hour
	issued := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	pair, trusting := selfSigned(t, issued, 90*day)
	_, other := selfSigned(t, issued, 90*day)
	expect(t, "due for renewal", judgeCertificate(pair, "a.svc", trusting, issued.Add(61*day)), Pass, "valid until 2030-04-01")
	expect(t, "not renewed", judgeCertificate(pair, "a.svc", trusting, issued.Add(80*day)), Warn, "expires soon")
	expect(t, "expired", judgeCertificate(pair, "a.svc", trusting, issued.Add(91*day)), Fail, "expired")
	expect(t, "another name", judgeCertificate(pair, "b.svc", trusting, issued), Fail, "not b.svc")
	expect(t, "one entry has another CA", judgeCertificate(pair, "a.svc", append(trusting, other...), issued), Fail, "caBundle of webhook hook")
}

func TestHoldPolicyVersions(t *testing.T) {
	for _, tc := range []struct {
		held, served string
		status       Status
		text         string
	}{
		{"v1", "v1 v1beta1", Pass, "as v1"},
		{"none", "", Warn, "no hold policy"},
		{"v1beta1", "v1beta1", Pass, "before you upgrade"},
		{"v1beta1", "v1 v1beta1", Warn, "phasing out"},
		{"v1beta1", "v1", Warn, "no longer serves"},
		{"", "v1 v1beta1", Warn, "may hold"},
		{"", "v1beta1", Unknown, "too old"},
	} {
		expect(t, tc.held+" on "+tc.served, judgeHoldPolicy(tc.held, strings.Fields(tc.served)), tc.status, tc.text)
	}
}
