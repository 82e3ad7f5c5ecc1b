// Package apiserver runs a real etcd and kube-apiserver on loopback, without root and with RBAC on,
// and installs the real chart and binary there. There is no controller manager and no kubelet.
package apiserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Options choose the API server.
type Options struct {
	// Version is a pinned Kubernetes version. Empty means the newest.
	Version string
	// Flags follow the harness's own kube-apiserver flags, so they win.
	Flags []string
	// PodNetwork lets the API server dial ClusterIPs itself, for a cluster that has a kube-proxy.
	// Without it, Services are reached only through Route.
	PodNetwork bool
	// ExtraIPs go into the serving certificate. Restart ignores this field.
	ExtraIPs []net.IP
}

// MutatingPolicyFlags make Kubernetes 1.34 serve MutatingAdmissionPolicy.
func MutatingPolicyFlags() []string {
	return []string{"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"}
}

// Server is a running control plane.
type Server struct {
	// Config, Client and the file Kubeconfig act as a cluster admin, without a client-side rate limit.
	Config     *rest.Config
	Client     kubernetes.Interface
	Kubeconfig string
	// Dir holds the data, keys and logs. Stop removes it.
	Dir string

	address   string
	etcdURL   string
	etcd      *Process
	apiserver *Process
	router    *router
	releases  []*Release
	building  sync.Mutex
}

// Start returns a server that is ready. The caller stops it.
func Start(ctx context.Context, opts Options) (*Server, error) {
	dir, err := os.MkdirTemp("", "lbshim-api-")
	if err != nil {
		return nil, err
	}
	s := &Server{Dir: dir}
	if err := s.start(ctx, opts); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, opts Options) (err error) {
	if s.address, err = FreeAddress(); err != nil {
		return err
	}
	if err := s.makeCredentials(opts.ExtraIPs); err != nil {
		return err
	}
	if s.router, err = startRouter(ctx, s.Dir, s.Client); err != nil {
		return err
	}
	if err := s.startEtcd(ctx); err != nil {
		return err
	}
	return s.Restart(ctx, opts)
}

// Stop ends every process and removes the data.
func (s *Server) Stop() {
	for _, release := range s.releases {
		for _, replica := range release.Replicas() {
			replica.Kill()
		}
	}
	s.StopAPIServer()
	if s.etcd != nil {
		s.etcd.Kill()
	}
	if s.router != nil {
		s.router.close()
	}
	_ = os.RemoveAll(s.Dir)
}

// StopAPIServer kills kube-apiserver alone. Restart brings it back.
func (s *Server) StopAPIServer() {
	if s.apiserver != nil {
		s.apiserver.Kill()
	}
}

// Restart replaces kube-apiserver, keeping its address, credentials and data.
func (s *Server) Restart(ctx context.Context, opts Options) error {
	program, err := KubernetesProgram("kube-apiserver", opts.Version)
	if err != nil {
		return err
	}
	s.StopAPIServer()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program, s.apiserverFlags(opts)...)
	if s.apiserver, err = StartProcess(cmd, s.path("kube-apiserver.log")); err != nil {
		return err
	}
	return s.apiserver.WaitUntil(ctx, func() error {
		if err := s.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
			return err
		}
		_, err := s.Client.CoreV1().Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
		return err
	})
}

// Log returns kube-apiserver's log.
func (s *Server) Log() string { return s.apiserver.Log() }

// EtcdURL is where the API server stores its objects.
func (s *Server) EtcdURL() string { return s.etcdURL }

func (s *Server) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *Server) apiserverFlags(opts Options) []string {
	host, port, _ := net.SplitHostPort(s.address)
	flags := []string{
		"--etcd-servers=" + s.etcdURL,
		"--bind-address=" + host,
		"--secure-port=" + port,
		"--advertise-address=" + host,
		"--endpoint-reconciler-type=none", // it refuses a loopback address
		"--tls-cert-file=" + s.path("apiserver.crt"),
		"--tls-private-key-file=" + s.path("apiserver.key"),
		"--token-auth-file=" + s.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + s.path("accounts.key"),
		"--service-account-signing-key-file=" + s.path("accounts.key"),
		"--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112",
	}
	if !opts.PodNetwork {
		flags = append(flags, "--egress-selector-config-file="+s.router.egressConfig)
	}
	return slices.Concat(flags, opts.Flags)
}

func (s *Server) startEtcd(ctx context.Context) error {
	program, err := EtcdProgram()
	if err != nil {
		return err
	}
	address, err := FreeAddress()
	if err != nil {
		return err
	}
	s.etcdURL = "http://" + address
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program,
		"--data-dir="+s.path("etcd"),
		"--listen-client-urls="+s.etcdURL,
		"--advertise-client-urls="+s.etcdURL,
		"--listen-peer-urls=http://127.0.0.1:0",
	)
	if s.etcd, err = StartProcess(cmd, s.path("etcd.log")); err != nil {
		return err
	}
	return s.etcd.WaitUntil(ctx, func() error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (s *Server) makeCredentials(extraIPs []net.IP) error {
	ips := append([]net.IP{net.IPv4(10, 96, 0, 1)}, extraIPs...)
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", ips, []string{"kubernetes.default.svc"})
	if err != nil {
		return err
	}
	accountsKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		"apiserver.crt": certPEM,
		"apiserver.key": keyPEM,
		"accounts.key":  accountsKey,
		"tokens.csv":    fmt.Appendf(nil, "%s,admin,admin,system:masters\n", token),
	} {
		if err := os.WriteFile(s.path(name), content, 0o600); err != nil {
			return err
		}
	}
	s.Config = &rest.Config{
		Host:            "https://" + s.address,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: certPEM},
		QPS:             -1,
	}
	if s.Client, err = kubernetes.NewForConfig(s.Config); err != nil {
		return err
	}
	s.Kubeconfig, err = s.WriteKubeconfig(s.Config)
	return err
}
