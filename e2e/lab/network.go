package lab

import (
	"context"
	"os"
	"os/exec"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// The lab has two networks, joined by one veth pair. This process, the control plane and the load
// balancers are outside. The kubelet, kube-proxy and the pods are on the node.
const (
	// OutsideIP is where FromOutside's requests come from.
	OutsideIP = "198.51.100.7"
	// NodeIP is the node's InternalIP.
	NodeIP = "10.10.0.2"

	gatewayIP    = "10.10.0.1"
	podRange     = "10.244.0.0/24"
	serviceRange = "10.96.0.0/16"
	enterNode    = "--net=/run/netns/node"
)

// Enter is the first call of the process that Isolate started. It gives the process loopback,
// a /proc that shows only the lab, and an empty /run.
func Enter(ctx context.Context) error {
	if !Isolated() {
		return errNotIsolated
	}
	return runScript(ctx, `
		mount --make-rprivate /
		mount -t proc proc /proc
		mount -t tmpfs tmpfs /run
		ip link set lo up
		ip address add `+OutsideIP+`/32 dev lo`)
}

func createNetwork(ctx context.Context) error {
	// A new namespace inherits this from the machine. Off, a misrouted packet ends here.
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("0"), 0); err != nil {
		return err
	}
	return runScript(ctx, `
		ip netns add node
		ip link add node type veth peer name eth0 netns node
		ip address add `+gatewayIP+`/24 dev node
		ip link set node up
		ip route add `+podRange+` via `+NodeIP+`
		ip route add `+serviceRange+` via `+NodeIP+`
		ip -n node link set lo up
		ip -n node address add `+NodeIP+`/24 dev eth0
		ip -n node link set eth0 up
		ip -n node route add default via `+gatewayIP+`
		nsenter `+enterNode+` bash -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
		# A Service without endpoints then refuses every call at once, as it does on the API server's own node.
		nsenter `+enterNode+` bash -c 'echo 0 >/proc/sys/net/ipv4/icmp_ratemask'`)
}

func removeNetwork(ctx context.Context) error {
	return runScript(ctx, "ip link delete node; ip netns delete node")
}

func runScript(ctx context.Context, script string) error {
	return run(ctx, "bash", "-euc", script)
}

// OnNode runs a program in the node's network and returns what it prints.
func (c *Cluster) OnNode(ctx context.Context, command ...string) (string, error) {
	out, err := apiserver.Run(exec.CommandContext(ctx, "nsenter", append([]string{enterNode}, command...)...), "")
	return out.Stdout, err
}
