// Package lab runs a real one-node cluster without Docker: etcd, kube-apiserver, the controller
// manager, the scheduler, a kubelet, containerd and kube-proxy, beside a small cloud whose load
// balancers are HAProxy. It needs Linux and root, and runs only inside Isolate's namespaces.
package lab

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// Options choose the cluster. The zero value is the newest Kubernetes with its default features.
type Options struct {
	Version        string
	APIServerFlags []string
	KubeProxyFlags []string
	// ProviderID is the node's, in place of the constant of that name.
	ProviderID string
	// NoCloud leaves out the lab's cloud and its controller, for a test that brings its own to Cluster.Network.
	NoCloud bool
}

// Cluster is a running lab. One can run at a time.
type Cluster struct {
	*apiserver.Server
	Cloud *cloud.Cloud
	// Network runs the load balancers.
	Network cloud.Network
	// ClientIP is the address of the pod that FromPod's requests come from.
	ClientIP string

	options        Options
	dir            string
	node           *apiserver.Process
	kubeProxy      *apiserver.Process
	stopController func()
	stops          []func()
}

// Start returns a cluster with a backend and a client pod in Namespace, and without lbshim.
// It tells progress what it is about to do. The caller stops the cluster.
func Start(ctx context.Context, options Options, progress func(string)) (*Cluster, error) {
	if !Isolated() {
		return nil, errNotIsolated
	}
	dir, err := os.MkdirTemp("", "cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, dir: dir}
	for _, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Making a private network", c.startNetwork},
		{"Starting etcd, kube-apiserver, the controller manager and the scheduler", c.startControlPlane},
		{"Starting a node: containerd and the kubelet", c.startNode},
		{"Starting kube-proxy", c.startKubeProxy},
		{"Starting a cloud controller that sets no ipMode", c.startCloud},
		{"Starting a backend pod and a client pod", c.startWorkloads},
	} {
		progress(step.title)
		if err := step.run(ctx); err != nil {
			c.Stop()
			return nil, err
		}
	}
	return c, nil
}

// Stop ends the cluster and every pod.
func (c *Cluster) Stop() {
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
	c.stops = nil
}

func (c *Cluster) onStop(stop func()) { c.stops = append(c.stops, stop) }

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) startNetwork(ctx context.Context) error {
	c.onStop(func() { _ = removeNetwork(context.WithoutCancel(ctx)) })
	return createNetwork(ctx)
}

func (c *Cluster) startControlPlane(ctx context.Context) (err error) {
	if c.Server, err = apiserver.Start(ctx, c.serverOptions(c.options.APIServerFlags)); err != nil {
		return err
	}
	c.onStop(func() {
		_ = os.WriteFile(c.path("kube-apiserver.log"), []byte(c.Log()), 0o600)
		c.Server.Stop()
	})
	if err := os.WriteFile(c.path("ca.crt"), c.Config.CAData, 0o600); err != nil {
		return err
	}
	if err := c.startComponent(ctx, "kube-controller-manager", "--root-ca-file="+c.path("ca.crt"),
		"--flex-volume-plugin-dir="+c.path("volume-plugins"), "--kube-api-qps=200"); err != nil {
		return err
	}
	return c.startComponent(ctx, "kube-scheduler")
}

func (c *Cluster) startComponent(ctx context.Context, name string, flags ...string) error {
	program, err := apiserver.KubernetesProgram(name, c.options.Version)
	if err != nil {
		return err
	}
	flags = append(flags, "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0")
	process, err := start(ctx, c.path(name+".log"), program, flags...)
	if err != nil {
		return err
	}
	c.onStop(process.Kill)
	return nil
}

func (c *Cluster) serverOptions(flags []string) apiserver.Options {
	return apiserver.Options{
		Version:    c.options.Version,
		PodNetwork: true,
		ExtraIPs:   []net.IP{net.ParseIP(gatewayIP)},
		Flags: append([]string{
			"--bind-address=0.0.0.0",
			"--advertise-address=" + gatewayIP,
			"--endpoint-reconciler-type=master-count",
			"--kubelet-preferred-address-types=InternalIP",
			KeepHistoryFlag,
		}, flags...),
	}
}

// RestartAPIServer kills kube-apiserver and starts it with these flags in place of Options.APIServerFlags.
func (c *Cluster) RestartAPIServer(ctx context.Context, flags ...string) error {
	return c.Restart(ctx, c.serverOptions(flags))
}

func (c *Cluster) startKubeProxy(ctx context.Context) error {
	c.onStop(func() {
		if c.kubeProxy != nil {
			c.kubeProxy.Kill()
		}
	})
	return c.SetProxyMode(ctx, IPTables)
}

func (c *Cluster) startCloud(ctx context.Context) error {
	network, err := newBalancers(c.dir)
	if err != nil {
		return err
	}
	c.Network = network
	c.onStop(network.stop)
	if c.options.NoCloud {
		return nil
	}
	c.Cloud = cloud.New(network)
	c.stopController = func() {}
	c.onStop(func() { c.stopController() })
	return c.RestartCloud(ctx, cloud.Behaviour{})
}

// RestartCloud replaces the cloud controller, as a vendor's upgrade does. It syncs every Service.
func (c *Cluster) RestartCloud(ctx context.Context, behaviour cloud.Behaviour) error {
	c.stopController()
	c.Cloud.SetBehaviour(behaviour)
	stop, err := c.Cloud.StartController(context.WithoutCancel(ctx), c.ClientAs(cloud.User, "system:masters"))
	if err != nil {
		return err
	}
	c.stopController = stop
	return nil
}
