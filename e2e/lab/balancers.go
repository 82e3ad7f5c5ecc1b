package lab

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"k8s.io/client-go/util/cert"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const haproxyDefaults = `global
  maxconn 100
  nbthread 1
defaults
  mode tcp
  timeout connect 5s
  timeout client 30s
  timeout server 30s
`

var sendProxy = map[int]string{1: "send-proxy", 2: "send-proxy-v2"}

// balancers is the cloud's network: an HAProxy for each balancer that proxies, and a route to
// the node for each that passes through.
type balancers struct {
	dir         string
	certificate string

	mu      sync.Mutex
	proxies map[netip.Addr]*apiserver.Process
}

func newBalancers(dir string) (*balancers, error) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("balancer.invalid", nil, nil)
	if err != nil {
		return nil, err
	}
	n := &balancers{dir: dir, certificate: filepath.Join(dir, "balancer.pem"), proxies: map[netip.Addr]*apiserver.Process{}}
	return n, os.WriteFile(n.certificate, append(certPEM, keyPEM...), 0o600)
}

func (n *balancers) Open(ctx context.Context, b cloud.Balancer) error {
	ip := b.IP.String()
	if b.PassThrough {
		return run(ctx, "ip", "route", "replace", ip, "via", NodeIP)
	}
	if err := run(ctx, "ip", "address", "replace", ip, "dev", "node"); err != nil {
		return err
	}
	config := filepath.Join(n.dir, "haproxy-"+ip+".cfg")
	if err := os.WriteFile(config, []byte(n.haproxyConfig(b)), 0o600); err != nil {
		return err
	}
	proxy, err := start(ctx, filepath.Join(n.dir, "haproxy.log"), "haproxy", "-db", "-f", config)
	if err != nil {
		return err
	}
	n.mu.Lock()
	n.proxies[b.IP] = proxy
	n.mu.Unlock()
	return proxy.WaitUntil(ctx, func() error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(ip, strconv.Itoa(int(b.Listeners[0].Port))))
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (n *balancers) Close(ctx context.Context, b cloud.Balancer) error {
	if b.PassThrough {
		return run(ctx, "ip", "route", "delete", b.IP.String())
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.proxies[b.IP].Kill()
	return run(ctx, "ip", "address", "delete", b.IP.String()+"/32", "dev", "node")
}

// stop leaves the addresses and routes, which go with the link to the node.
func (n *balancers) stop() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, proxy := range n.proxies {
		proxy.Kill()
	}
}

func (n *balancers) haproxyConfig(b cloud.Balancer) string {
	var config strings.Builder
	config.WriteString(haproxyDefaults)
	for _, l := range b.Listeners {
		var front string
		if l.EndsTLS {
			front = "ssl crt " + n.certificate
		}
		fmt.Fprintf(&config, "listen port%d\n  bind %s:%d %s\n  server node %s:%d %s\n", l.Port, b.IP, l.Port, front, NodeIP, l.NodePort, sendProxy[l.ProxyVersion])
		if len(b.SourceRanges) > 0 {
			fmt.Fprintf(&config, "  tcp-request connection reject unless { src %s }\n", strings.Join(b.SourceRanges, " "))
		}
	}
	return config.String()
}
