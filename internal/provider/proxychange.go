package provider

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

const codeProxyChange finding.Code = "proxy-protocol-change"

// CheckProxyChange warns of an edit that turns the PROXY protocol on or off on a port that a load balancer serves.
// lbshim cannot see the backend, and a change at one end alone cuts off all of that port's traffic.
func (p *Provider) CheckProxyChange(old, svc *corev1.Service) []finding.Finding {
	if !p.view(old).live() {
		return nil
	}
	sent := map[int32]bool{}
	for _, read := range p.Read(old).Ports {
		if port := &old.Spec.Ports[read.Index]; isTCP(port) {
			sent[port.Port] = read.hasProxy()
		}
	}
	turned := map[bool][]string{}
	for _, read := range p.Read(svc).Ports {
		port := &svc.Spec.Ports[read.Index]
		if was, served := sent[port.Port]; served && isTCP(port) && was != read.hasProxy() {
			turned[!was] = append(turned[!was], strconv.Itoa(int(port.Port)))
		}
	}
	var out report
	for on, ports := range turned {
		state, unless := "on", "takes the header"
		if !on {
			state, unless = "off", "does without the header"
		}
		where := "for port " + finding.Some(ports) + " of"
		fix := "see what it takes with: lbshim verify -n " + finding.Plain(svc.Namespace) + " " + finding.Plain(svc.Name)
		// A Service without a name stands in for one that is yet to be rendered, and its ports are made up.
		if svc.Name == "" {
			where, fix = "on", "change the backend with it"
		}
		out.warnf(codeProxyChange, p.changedProxyKey(old, svc),
			"this turns the PROXY protocol %s %s a live load balancer, and all traffic there fails unless the backend %s; %s",
			state, where, unless, fix)
	}
	return out.sorted()
}

func (p *Provider) changedProxyKey(old, svc *corev1.Service) string {
	for _, k := range p.vendor.keys {
		if k.topic&topicProxy != 0 && changed(p.view(old), p.view(svc), k.name) {
			return k.name
		}
	}
	return "metadata.annotations"
}
