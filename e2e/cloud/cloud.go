// Package cloud is a small cloud behind the upstream service controller, the code that real
// cloud controller managers share. Like the clouds that need lbshim, it sets no ipMode.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	cloudprovider "k8s.io/cloud-provider"
)

// Range is where the cloud finds an address when spec.loadBalancerIP names none.
var Range = netip.MustParsePrefix("203.0.113.0/24")

// Behaviour switches the cloud between the habits of real controllers.
type Behaviour struct {
	// KeepsStatus leaves the status alone while the IP stays, as Cloud Director's controller does.
	KeepsStatus bool
	// SetsIPMode reports Proxy on balancers that change the bytes, as an upgraded controller does.
	SetsIPMode bool
}

// Network carries the balancers' traffic.
type Network interface {
	Open(ctx context.Context, b Balancer) error
	Close(ctx context.Context, b Balancer) error
}

// Cloud remembers its balancers across restarts of the controller.
type Cloud struct {
	network Network

	mu        sync.Mutex
	behaviour Behaviour
	balancers map[types.UID]Balancer
	syncs     map[types.UID]int
	last      netip.Addr
}

var _ cloudprovider.LoadBalancer = (*Cloud)(nil)

// New returns an empty cloud. With a nil network it only hands out addresses.
func New(network Network) *Cloud {
	return &Cloud{network: network, balancers: map[types.UID]Balancer{}, syncs: map[types.UID]int{}, last: Range.Addr()}
}

// SetBehaviour takes effect at each Service's next sync.
func (c *Cloud) SetBehaviour(b Behaviour) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.behaviour = b
}

// Syncs counts how often the controller has ensured svc's balancer.
func (c *Cloud) Syncs(svc *corev1.Service) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.syncs[svc.UID]
}

// Balancer returns what the cloud runs for svc.
func (c *Cloud) Balancer(svc *corev1.Service) (Balancer, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b, ok := c.balancers[svc.UID]
	return b, ok
}

// GetLoadBalancerName implements cloudprovider.LoadBalancer.
func (c *Cloud) GetLoadBalancerName(_ context.Context, _ string, svc *corev1.Service) string {
	return string(svc.UID)
}

// GetLoadBalancer implements cloudprovider.LoadBalancer.
func (c *Cloud) GetLoadBalancer(_ context.Context, _ string, svc *corev1.Service) (*corev1.LoadBalancerStatus, bool, error) {
	_, ok := c.Balancer(svc)
	return &svc.Status.LoadBalancer, ok, nil
}

// UpdateLoadBalancer implements cloudprovider.LoadBalancer. The lab's one node never moves.
func (c *Cloud) UpdateLoadBalancer(context.Context, string, *corev1.Service, []*corev1.Node) error {
	return nil
}

// EnsureLoadBalancer implements cloudprovider.LoadBalancer.
func (c *Cloud) EnsureLoadBalancer(ctx context.Context, _ string, svc *corev1.Service, _ []*corev1.Node) (*corev1.LoadBalancerStatus, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ip, err := c.address(svc)
	if err != nil {
		return nil, err
	}
	wanted := read(svc, ip)
	if !wanted.Equal(c.balancers[svc.UID]) {
		if err := c.remove(ctx, svc); err != nil {
			return nil, err
		}
		if c.network != nil {
			if err := c.network.Open(ctx, wanted); err != nil {
				return nil, err
			}
		}
		c.balancers[svc.UID] = wanted
	}
	c.syncs[svc.UID]++
	return c.status(svc, wanted), nil
}

// EnsureLoadBalancerDeleted implements cloudprovider.LoadBalancer.
func (c *Cloud) EnsureLoadBalancerDeleted(ctx context.Context, _ string, svc *corev1.Service) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.remove(ctx, svc)
}

func (c *Cloud) remove(ctx context.Context, svc *corev1.Service) error {
	b, ok := c.balancers[svc.UID]
	delete(c.balancers, svc.UID)
	if !ok || c.network == nil {
		return nil
	}
	return c.network.Close(ctx, b)
}

// address never reuses one of its own, so a test cannot meet another's leftover rules.
func (c *Cloud) address(svc *corev1.Service) (netip.Addr, error) {
	if svc.Spec.LoadBalancerIP != "" {
		return c.requestedAddress(svc)
	}
	if b, ok := c.balancers[svc.UID]; ok {
		return b.IP, nil
	}
	if !Range.Contains(c.last.Next()) {
		return netip.Addr{}, errors.New("the cloud has run out of addresses")
	}
	c.last = c.last.Next()
	return c.last, nil
}

func (c *Cloud) requestedAddress(svc *corev1.Service) (netip.Addr, error) {
	ip, err := netip.ParseAddr(svc.Spec.LoadBalancerIP)
	if err != nil {
		return ip, err
	}
	for uid, b := range c.balancers {
		if b.IP == ip && uid != svc.UID {
			return ip, fmt.Errorf("%s belongs to another load balancer", ip)
		}
	}
	return ip, nil
}

func (c *Cloud) status(svc *corev1.Service, b Balancer) *corev1.LoadBalancerStatus {
	entry := corev1.LoadBalancerIngress{IP: b.IP.String()}
	stored := svc.Status.LoadBalancer
	if c.behaviour.KeepsStatus && len(stored.Ingress) == 1 && stored.Ingress[0].IP == entry.IP {
		return stored.DeepCopy()
	}
	if c.behaviour.SetsIPMode && b.changesBytes() {
		entry.IPMode = new(corev1.LoadBalancerIPModeProxy)
	}
	if mode, ok := svc.Annotations[ScalewayIPMode]; ok {
		entry.IPMode = new(corev1.LoadBalancerIPMode(mode))
	}
	return &corev1.LoadBalancerStatus{Ingress: []corev1.LoadBalancerIngress{entry}}
}
