package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/finding"
)

// proxyEnds is what the input shows of the PROXY protocol at a load balancer, and behind it.
type proxyEnds struct {
	sends    bool
	backends []backend
}

func (r *related) endsOf(lb balancer) proxyEnds {
	ends := proxyEnds{backends: r.behind(lb)}
	if lb.provider != nil && !lb.proxyIsVariable() && len(ends.backends) <= maxBackends {
		ends.sends = lb.provider.Read(lb.Service).AnyProxy()
	}
	return ends
}

// lostBackend warns when the only word on PROXY behind a load balancer is deleted, which leaves nothing to disagree with it.
func (c *comparison) lostBackend(svc *corev1.Service, before, now proxyEnds, file string, line int) []Finding {
	took := slices.IndexFunc(before.backends, func(b backend) bool { return b.Use != manifest.ProxyRefused })
	if took < 0 || !now.sends || len(now.backends) > 0 {
		return nil
	}
	b := before.backends[took]
	return c.warn(svc, file, line, finding.BackendRejectsProxy, b.Setting,
		"%s no longer has this in the input, and the load balancer sends a PROXY header, so connections may fail; "+
			"restore it, or turn PROXY off at the load balancer", b.title())
}

// dropAnsweredNotes takes a Gateway and its EnvoyProxy together: it is enough that one of them turns PROXY on.
func dropAnsweredNotes(all []Embedded) {
	type sender struct {
		kind, backendFile string
		backendLine       int
	}
	sent := map[sender]bool{}
	for _, e := range all {
		if e.ends.sends {
			for _, b := range e.ends.backends {
				sent[sender{e.Kind, b.file, b.Line}] = true
			}
		}
	}
	partners := map[string]string{manifest.KindGateway: manifest.KindEnvoyProxy, manifest.KindEnvoyProxy: manifest.KindGateway}
	for i, e := range all {
		all[i].Findings = slices.DeleteFunc(e.Findings, func(f Finding) bool {
			return f.Code == codeProxyUnused && sent[sender{partners[e.Kind], f.File, f.Line}]
		})
	}
}
