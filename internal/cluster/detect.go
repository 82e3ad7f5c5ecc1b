package cluster

import (
	"cmp"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/provider"
)

// Detect is the provider that the nodes show, or empty.
func Detect(providers *provider.Set, nodes []*corev1.Node) provider.Name {
	d := newDetector(providers)
	for _, node := range nodes {
		d.observe(nil, node)
	}
	return d.current()
}

// detector names a provider when it is the only known one that the nodes show. Nodes with an unrecognised providerID,
// such as a virtual kubelet's, hide it only if those of one scheme outnumber its own: the cluster is then more likely
// that cloud's, whose load balancers Proxy could cut off. A node without a providerID says nothing.
type detector struct {
	providers *provider.Set

	mu       sync.RWMutex
	nodes    map[nodeOrigin]int
	detected provider.Name
}

// nodeOrigin is a known provider, or else the scheme of a providerID.
type nodeOrigin struct {
	provider provider.Name
	scheme   string
}

func newDetector(providers *provider.Set) *detector {
	return &detector{providers: providers, nodes: map[nodeOrigin]int{}}
}

func (d *detector) current() provider.Name {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.detected
}

func (d *detector) observe(old, node *corev1.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count(old, -1)
	d.count(node, +1)
	d.detected = d.choose()
}

func (d *detector) choose() provider.Name {
	var known provider.Name
	most := 0
	for origin, count := range d.nodes {
		most = max(most, count)
		if origin.provider != "" && known != "" {
			return ""
		}
		known = cmp.Or(known, origin.provider)
	}
	if d.nodes[nodeOrigin{provider: known}] < most {
		return ""
	}
	return known
}

func (d *detector) count(node *corev1.Node, by int) {
	if node == nil || node.Spec.ProviderID == "" {
		return
	}
	var origin nodeOrigin
	if name, known := d.providers.Detect(node.Spec.ProviderID); known {
		origin.provider = name
	} else if scheme, _, found := strings.Cut(node.Spec.ProviderID, "://"); found {
		origin.scheme = scheme
	}
	if d.nodes[origin] += by; d.nodes[origin] == 0 {
		delete(d.nodes, origin)
	}
}
