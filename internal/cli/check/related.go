package check

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/provider"
)

// balancer is a load balancer to compare with the other objects of the input.
type balancer struct {
	// Service is as mutated. A fragment's has stand-in ports.
	*corev1.Service
	provider *provider.Provider
	source   *manifest.Service
	// fragment is nil for a whole Service.
	fragment *manifest.Fragment
}

// related indexes the pools and the backends of all the files.
type related struct {
	pools    map[poolName]*addressPool
	backends map[tie][]backend
}

func newRelated(files []*manifest.File, namespace string) *related {
	r := &related{pools: map[poolName]*addressPool{}, backends: map[tie][]backend{}}
	orDefault := func(name string) string { return cmp.Or(name, namespace) }
	proxies := envoyProxies(files, orDefault)
	for _, file := range files {
		for _, pool := range file.Related.Pools {
			r.addPool(pool)
		}
		for _, found := range file.Related.Backends {
			found.Namespace = orDefault(found.Namespace)
			r.addBackend(backend{found, file.Name}, proxies)
		}
	}
	return r
}
