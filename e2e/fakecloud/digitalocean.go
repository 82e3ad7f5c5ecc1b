package fakecloud

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"

	"github.com/digitalocean/godo"
	corev1 "k8s.io/api/core/v1"
	cloudprovider "k8s.io/cloud-provider"
)

// The one certificate that the DigitalOcean account has.
const (
	DigitalOceanCertificateID   = "c0ffee00-0000-4000-8000-000000000001"
	DigitalOceanCertificateName = "shop"
)

const (
	doRegion = "fra1"
	doIDKey  = "kubernetes.digitalocean.com/load-balancer-id"
)

var doCertificate = godo.Certificate{ID: DigitalOceanCertificateID, Name: DigitalOceanCertificateName, Type: "custom", State: "verified"}

// DigitalOcean fakes /v2. A load balancer is active at once, and keeps its type for life.
type DigitalOcean struct {
	restAPI
	balancers map[string]*godo.LoadBalancer
	addresses addressCounter
}

// NewDigitalOcean returns an account with no load balancers.
func NewDigitalOcean() *DigitalOcean {
	d := &DigitalOcean{balancers: map[string]*godo.LoadBalancer{}}
	d.errorBody = func(r *refusal) any { return map[string]string{"message": r.message} }
	route(&d.restAPI, "GET /v2/regions", listDORegions)
	route(&d.restAPI, "GET /v2/certificates", listDOCertificates)
	route(&d.restAPI, "GET /v2/certificates/{id}", getDOCertificate)
	route(&d.restAPI, "GET /v2/load_balancers", d.list)
	route(&d.restAPI, "POST /v2/load_balancers", d.create)
	routeTo(&d.restAPI, "GET /v2/load_balancers/{id}", d.find, d.get)
	routeTo(&d.restAPI, "PUT /v2/load_balancers/{id}", d.find, d.update)
	routeTo(&d.restAPI, "DELETE /v2/load_balancers/{id}", d.find, d.delete)
	return d
}

// Node implements Cloud. A REGIONAL_NETWORK load balancer takes only nodes that have a public address.
func (d *DigitalOcean) Node(name, internalIP string) *corev1.Node {
	node := readyNode(name, "digitalocean://1", internalIP)
	node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: "192.0.2.200"})
	return node
}

// Command implements Cloud. Without REGION the controller asks the metadata service,
// and without METRICS_ADDR it listens on port 80 of every address.
func (d *DigitalOcean) Command(url string) (args, env []string) {
	return []string{"--cloud-provider=digitalocean", "--allow-untagged-cloud"},
		[]string{"DO_ACCESS_TOKEN=fake", "DO_OVERRIDE_URL=" + url, "REGION=" + doRegion, "METRICS_ADDR=127.0.0.1:0"}
}

// Balancer implements Cloud.
func (d *DigitalOcean) Balancer(svc *corev1.Service) (Balancer, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if lb, ok := d.balancers[svc.Annotations[doIDKey]]; ok {
		return doBalancer(lb), true
	}
	for _, lb := range d.oldestFirst() {
		if lb.Name == cloudprovider.DefaultLoadBalancerName(svc) {
			return doBalancer(lb), true
		}
	}
	return Balancer{}, false
}

// Balancers returns all that the account runs.
func (d *DigitalOcean) Balancers() []Balancer {
	d.mu.Lock()
	defer d.mu.Unlock()
	var all []Balancer
	for _, lb := range d.oldestFirst() {
		all = append(all, doBalancer(lb))
	}
	return all
}

func doBalancer(lb *godo.LoadBalancer) Balancer {
	b := Balancer{IP: netip.MustParseAddr(lb.IP), PassThrough: lb.Type == godo.LoadBalancerTypeRegionalNetwork}
	for _, rule := range lb.ForwardingRules {
		listener := Listener{
			Port: int32(rule.EntryPort), TargetPort: int32(rule.TargetPort),
			UDP: rule.EntryProtocol == "udp" || rule.EntryProtocol == "http3",
			TLS: rule.CertificateID != "", HTTP: rule.TargetProtocol == "http",
		}
		if lb.EnableProxyProtocol && !b.PassThrough {
			listener.Proxy = ProxyV1
		}
		b.Listeners = append(b.Listeners, listener)
	}
	b.Listeners = sortedListeners(b.Listeners)
	return b
}

func listDORegions(*http.Request, *noBody) (map[string][]godo.Region, error) {
	return map[string][]godo.Region{"regions": {{Slug: doRegion, Available: true}}}, nil
}

func listDOCertificates(r *http.Request, _ *noBody) (map[string][]godo.Certificate, error) {
	if name := r.URL.Query().Get("name"); name != "" && name != doCertificate.Name {
		return map[string][]godo.Certificate{"certificates": {}}, nil
	}
	return map[string][]godo.Certificate{"certificates": {doCertificate}}, nil
}

func getDOCertificate(r *http.Request, _ *noBody) (map[string]godo.Certificate, error) {
	if r.PathValue("id") != doCertificate.ID {
		return nil, notFound(r.URL.Path)
	}
	return map[string]godo.Certificate{"certificate": doCertificate}, nil
}

type doOneBalancer struct {
	LoadBalancer *godo.LoadBalancer `json:"load_balancer"`
}

func (d *DigitalOcean) find(r *http.Request) *godo.LoadBalancer {
	return d.balancers[r.PathValue("id")]
}

func (d *DigitalOcean) oldestFirst() []*godo.LoadBalancer {
	return slices.SortedFunc(maps.Values(d.balancers), func(a, b *godo.LoadBalancer) int { return cmp.Compare(a.ID, b.ID) })
}

func (d *DigitalOcean) list(*http.Request, *noBody) (map[string][]*godo.LoadBalancer, error) {
	return map[string][]*godo.LoadBalancer{"load_balancers": d.oldestFirst()}, nil
}

func (d *DigitalOcean) get(lb *godo.LoadBalancer, _ *noBody) (doOneBalancer, error) {
	return doOneBalancer{lb}, nil
}

func (d *DigitalOcean) create(_ *http.Request, request *godo.LoadBalancerRequest) (doOneBalancer, error) {
	lb := &godo.LoadBalancer{Status: "active", Type: cmp.Or(request.Type, godo.LoadBalancerTypeRegional)}
	answer, err := d.update(lb, request)
	if err != nil {
		return answer, err
	}
	ip := d.addresses.next()
	lb.ID, lb.IP = fmt.Sprintf("00000000-0000-4000-8000-0000%x", ip.As4()), ip.String()
	d.balancers[lb.ID] = lb
	return answer, nil
}

// update replaces the settings whole, as a PUT does: one that the request leaves out goes back to its default.
func (d *DigitalOcean) update(lb *godo.LoadBalancer, request *godo.LoadBalancerRequest) (doOneBalancer, error) {
	if request.Type != "" && request.Type != lb.Type {
		return doOneBalancer{}, refuse(http.StatusUnprocessableEntity, "a %s load balancer cannot become %s", lb.Type, request.Type)
	}
	for _, rule := range request.ForwardingRules {
		if err := checkDORule(rule); err != nil {
			return doOneBalancer{}, err
		}
	}
	lb.Name, lb.ForwardingRules, lb.EnableProxyProtocol = request.Name, request.ForwardingRules, request.EnableProxyProtocol
	return doOneBalancer{lb}, nil
}

func (d *DigitalOcean) delete(lb *godo.LoadBalancer, _ *noBody) (noBody, error) {
	delete(d.balancers, lb.ID)
	return noBody{}, nil
}

// checkDORule refuses only what the real API plainly would.
func checkDORule(rule godo.ForwardingRule) error {
	switch {
	case rule.CertificateID != "" && rule.CertificateID != doCertificate.ID:
		return refuse(http.StatusUnprocessableEntity, "certificate %q does not exist", rule.CertificateID)
	case rule.EntryProtocol == "http3" && rule.CertificateID == "":
		return refuse(http.StatusUnprocessableEntity, "HTTP/3 on port %d needs a certificate", rule.EntryPort)
	case rule.TargetPort == 0:
		return refuse(http.StatusUnprocessableEntity, "port %d has no target port", rule.EntryPort)
	}
	return nil
}
