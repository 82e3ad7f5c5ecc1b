package check

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

const codeProxyUnused finding.Code = "backend-proxy-unused"

// maxBackends keeps the time linear. More than that behind one load balancer are copies for many clusters.
const maxBackends = 64

const labelApp, labelInstance = "app.kubernetes.io/name", "app.kubernetes.io/instance"

var gatewayLabels = []string{"gateway.envoyproxy.io/owning-gateway-name", "gateway.networking.k8s.io/gateway-name"}

type backend struct {
	manifest.Backend
	file string
}

// tie is something that a load balancer and its backend both show.
type tie struct {
	by, namespace, name string
	fragment            *manifest.Fragment
}

const (
	byName     = "name"
	byRelease  = "release"
	byPodLabel = "pod label"
)

func releaseTie(namespace string, labels map[string]string) tie {
	return tie{by: byRelease, namespace: namespace, name: labels[labelApp] + "/" + labels[labelInstance]}
}

// envoyProxies ties each Gateway to the EnvoyProxy that describes its Service.
func envoyProxies(files []*manifest.File, orDefault func(namespace string) string) map[tie]tie {
	ofClass, proxies := map[string]manifest.Owner{}, map[tie]tie{}
	for _, file := range files {
		maps.Copy(ofClass, file.Related.ClassProxies)
	}
	for _, file := range files {
		for _, gateway := range file.Related.Gateways {
			proxy := manifest.Owner{Name: gateway.EnvoyProxy, Namespace: gateway.Namespace}
			if proxy.Name == "" {
				proxy = ofClass[gateway.Class]
			}
			if proxy.Name != "" {
				proxies[tie{by: manifest.KindGateway, namespace: orDefault(gateway.Namespace), name: gateway.Name}] =
					tie{by: manifest.KindEnvoyProxy, namespace: orDefault(proxy.Namespace), name: proxy.Name}
			}
		}
	}
	return proxies
}

func (r *related) addBackend(b backend, proxies map[tie]tie) {
	var ties []tie
	for _, fragment := range b.Fragments {
		ties = append(ties, tie{fragment: fragment})
	}
	for _, name := range b.Gateways {
		gateway := tie{by: manifest.KindGateway, namespace: b.Namespace, name: name}
		if ties = append(ties, gateway); proxies[gateway] != (tie{}) {
			ties = append(ties, proxies[gateway])
		}
	}
	if b.Ports != nil {
		for key, value := range b.Labels {
			ties = append(ties, tie{by: byPodLabel, namespace: b.Namespace, name: key + "=" + value})
		}
	} else if b.Kind == "ConfigMap" && b.Fragments == nil {
		if ties = append(ties, tie{by: byName, namespace: b.Namespace, name: b.Name}); b.Labels[labelApp] != "" {
			ties = append(ties, releaseTie(b.Namespace, b.Labels))
		}
	}
	for _, t := range ties {
		r.backends[t] = append(r.backends[t], b)
	}
}

// behind returns the backends that the surest tie leads to.
func (r *related) behind(lb balancer) []backend {
	var ties []tie
	if f := lb.fragment; f != nil {
		ties = []tie{{fragment: f}, {by: f.Kind, namespace: lb.Namespace, name: f.Name}}
	} else {
		for _, label := range gatewayLabels {
			ties = append(ties, tie{
				by: manifest.KindGateway, namespace: cmp.Or(policy.GatewayNamespace(lb.Service), lb.Namespace), name: lb.Labels[label],
			})
		}
		ties = append(ties, tie{by: byName, namespace: lb.Namespace, name: lb.Name},
			releaseTie(lb.Namespace, lb.Spec.Selector), releaseTie(lb.Namespace, lb.Labels))
	}
	for _, t := range ties {
		if found := r.backends[t]; len(found) > 0 {
			return found
		}
	}
	return r.selectedBy(lb.Service)
}

func (r *related) selectedBy(svc *corev1.Service) []backend {
	var fewest []backend
	for key, value := range svc.Spec.Selector {
		found := r.backends[tie{by: byPodLabel, namespace: svc.Namespace, name: key + "=" + value}]
		if len(found) == 0 {
			return nil
		} else if fewest == nil || len(found) < len(fewest) {
			fewest = found
		}
	}
	if len(fewest) > maxBackends {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(b backend) bool {
		return !labels.SelectorFromValidatedSet(svc.Spec.Selector).Matches(labels.Set(b.Labels))
	})
}

func (b backend) serves(port corev1.ServicePort) bool {
	if b.Ports == nil {
		// ingress-nginx's key does not cover the TCP services that it forwards.
		return b.Setting != manifest.KeyNginxProxy || slices.Contains([]int32{80, 443}, port.Port) ||
			slices.Contains([]string{"http", "https"}, port.TargetPort.StrVal)
	}
	return slices.Contains(b.Ports, cmp.Or(port.TargetPort.StrVal, strconv.Itoa(int(port.TargetPort.IntVal))))
}

// backendFindings reports a port only if no backend agrees with it: of two, one may be a patch or another cluster's.
func (r *related) backendFindings(lb balancer) []Finding {
	backends := r.behind(lb)
	if len(backends) == 0 || len(backends) > maxBackends || lb.provider == nil || lb.proxyIsVariable() {
		return nil
	}
	var findings []Finding
	for _, read := range lb.provider.Read(lb.Service).Ports {
		port, sends := lb.Spec.Ports[read.Index], read.Proxy != provider.ProxyNone
		serving := slices.DeleteFunc(slices.Clone(backends), func(b backend) bool { return !b.serves(port) })
		agrees := func(b backend) bool {
			return b.Use == manifest.ProxyUnknown || sends != (b.Use == manifest.ProxyRefused)
		}
		if port.Protocol != corev1.ProtocolTCP || len(serving) == 0 || slices.ContainsFunc(serving, agrees) {
			continue
		}
		b := slices.MinFunc(serving, func(a, b backend) int { return cmp.Compare(a.Use, b.Use) })
		if f := (Finding{Finding: lb.disagreement(b), File: b.file, Line: b.Line}); !slices.Contains(findings, f) {
			findings = append(findings, f)
		}
	}
	return findings
}

func (lb balancer) proxyKeys() []string {
	return append(lb.provider.KeysFor(lb.Service, provider.IntentProxyProtocol), api.AnnotationProxyProtocol)
}

func (lb balancer) proxyIsVariable() bool {
	return slices.ContainsFunc(lb.proxyKeys(), func(key string) bool { return manifest.HasVariable(lb.Annotations[key]) })
}

// mayYetSendProxy is true of a fragment that says nothing of PROXY, where the provider has it.
func (lb balancer) mayYetSendProxy() bool {
	_, err := lb.provider.WriteProxyProtocol(lb.Service, provider.ProxyOn)
	return lb.fragment != nil && err == nil &&
		!slices.ContainsFunc(lb.proxyKeys(), func(key string) bool { return lb.source.Object.Annotations[key] != "" })
}

func (b backend) title() string {
	if b.Name == "" {
		return b.Kind
	}
	return b.Kind + " " + finding.Quote(b.Name)
}

func (lb balancer) disagreement(b backend) finding.Finding {
	who := b.title()
	switch {
	case b.Use == manifest.ProxyRefused:
		return finding.New(finding.Warning, finding.BackendRejectsProxy, b.Setting,
			"the load balancer sends a PROXY header that %s does not expect, so connections fail; "+
				"turn this on, or turn PROXY off at the load balancer", who)
	case b.Use == manifest.ProxyOptional:
		return finding.New(finding.Note, codeProxyUnused, b.Setting,
			"%s accepts a PROXY header, and these settings send none; turn it on at the load balancer if the backend needs it", who)
	case lb.mayYetSendProxy():
		return finding.New(finding.Note, codeProxyUnused, b.Setting,
			"%s requires a PROXY header, and these settings do not turn it on; make sure that others do", who)
	}
	return finding.New(finding.Warning, finding.BackendExpectsProxy, b.Setting,
		"%s requires a PROXY header that the load balancer does not send, so connections fail unless a proxy in front adds it; "+
			"turn this off, or turn PROXY on at the load balancer if it has it", who)
}
