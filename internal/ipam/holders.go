package ipam

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	netutils "k8s.io/utils/net"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

// Services is a cache of the cluster's Services.
type Services interface {
	Synced() bool
	LoadBalancers() []*corev1.Service
	Select(*corev1.Service) provider.Selection
}

type selectFunc = func(*corev1.Service) provider.Selection

// requestedBy returns the fixed addresses that a Service asks for.
func requestedBy(svc *corev1.Service, selected provider.Selection) []netip.Addr {
	// The field counts even where lbshim knows no provider, or the provider is not known to read it.
	addresses := appendAddress(nil, svc.Spec.LoadBalancerIP)
	for _, address := range providerAddresses(svc, selected) {
		addresses = appendNew(addresses, address)
	}
	return addresses
}

// providerAddresses falls back on every vendor's keys, so that not knowing the provider frees no address.
// A Service of another type has lost the class that chose its provider.
func providerAddresses(svc *corev1.Service, selected provider.Selection) []netip.Addr {
	if selected.Readable() && svc.Spec.Type == corev1.ServiceTypeLoadBalancer {
		return selected.Provider.Read(svc).Addresses
	}
	return provider.AnnotatedAddresses(svc)
}

// usedBy returns the addresses that a Service asks for or has.
func usedBy(svc *corev1.Service, selected provider.Selection) []netip.Addr {
	addresses := requestedBy(svc, selected)
	for _, ingress := range svc.Status.LoadBalancer.Ingress {
		addresses = appendAddress(addresses, ingress.IP)
	}
	return addresses
}

// appendAddress is as lenient as the most lenient controller: 192.0.2.001 must not pass for another address.
func appendAddress(addresses []netip.Addr, text string) []netip.Addr {
	if text == "" {
		return addresses
	}
	if address, ok := netip.AddrFromSlice(netutils.ParseIPSloppy(strings.TrimSpace(text))); ok {
		return appendNew(addresses, address)
	}
	return addresses
}

func appendNew(addresses []netip.Addr, address netip.Addr) []netip.Addr {
	if address = address.Unmap().WithZone(""); !slices.Contains(addresses, address) {
		return append(addresses, address)
	}
	return addresses
}

// holders maps an address to the Services that use it. Those older than a pool may share one.
type holders map[netip.Addr][]*corev1.Service

func holdersOf(services []*corev1.Service, selectProvider selectFunc) holders {
	found := make(holders, len(services))
	for _, svc := range services {
		for _, address := range usedBy(svc, selectProvider(svc)) {
			found[address] = append(found[address], svc)
		}
	}
	return found
}

// other returns a Service of another name that uses the address, or nil.
func (h holders) other(address netip.Addr, namespace, name string) *corev1.Service {
	for _, svc := range h[address] {
		if svc.Namespace != namespace || svc.Name != name {
			return svc
		}
	}
	return nil
}

// Needed reports whether the config has a pool whose addresses lbshim hands out.
func Needed(cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Pools, func(pool config.Pool) bool { return pool.Allocates() })
}
