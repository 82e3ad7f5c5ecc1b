package fakecloud

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"sync"

	"github.com/digitalocean/godo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	routes *http.ServeMux

	mu        sync.Mutex
	balancers map[string]godo.LoadBalancer
	lastIP    netip.Addr
	outage    bool
}

// NewDigitalOcean returns an account with no load balancers.
func NewDigitalOcean() *DigitalOcean {
	d := &DigitalOcean{routes: http.NewServeMux(), balancers: map[string]godo.LoadBalancer{}, lastIP: Range.Addr()}
	for pattern, handle := range map[string]func(*http.Request) doAnswer{
		"GET /v2/regions":                d.listRegions,
		"GET /v2/certificates":           d.listCertificates,
		"GET /v2/certificates/{id}":      d.getCertificate,
		"GET /v2/load_balancers":         d.list,
		"POST /v2/load_balancers":        d.create,
		"GET /v2/load_balancers/{id}":    d.get,
		"PUT /v2/load_balancers/{id}":    d.update,
		"DELETE /v2/load_balancers/{id}": d.delete,
	} {
		d.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { d.answer(r, handle).write(w) })
	}
	return d
}

func (d *DigitalOcean) ServeHTTP(w http.ResponseWriter, r *http.Request) { d.routes.ServeHTTP(w, r) }

// Node implements Cloud. A REGIONAL_NETWORK load balancer takes only nodes that have a public address.
func (d *DigitalOcean) Node(name, internalIP string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.NodeSpec{ProviderID: "digitalocean://1"},
		Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: internalIP},
			{Type: corev1.NodeExternalIP, Address: "192.0.2.200"},
		}},
	}
}

// Command implements Cloud. Without REGION the controller asks the metadata service.
func (d *DigitalOcean) Command(url string) (args, env []string) {
	return []string{"--cloud-provider=digitalocean", "--allow-untagged-cloud"},
		[]string{"DO_ACCESS_TOKEN=fake", "DO_OVERRIDE_URL=" + url, "REGION=" + doRegion}
}

// SetOutage implements Cloud.
func (d *DigitalOcean) SetOutage(on bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.outage = on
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

func doBalancer(lb godo.LoadBalancer) Balancer {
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
	slices.SortStableFunc(b.Listeners, func(a, b Listener) int { return cmp.Compare(a.Port, b.Port) })
	return b
}

// doAnswer is a status, and a JSON object with one field.
type doAnswer struct {
	status int
	field  string
	value  any
}

var doNotFound = doAnswer{http.StatusNotFound, "message", "not found"}

func doRefusal(err error) doAnswer {
	return doAnswer{http.StatusUnprocessableEntity, "message", err.Error()}
}

func (a doAnswer) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	if a.field != "" {
		_ = json.NewEncoder(w).Encode(map[string]any{a.field: a.value})
	}
}

func (d *DigitalOcean) answer(r *http.Request, handle func(*http.Request) doAnswer) doAnswer {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.outage && r.Method != http.MethodGet {
		return doAnswer{http.StatusServiceUnavailable, "message", "the API is down"}
	}
	return handle(r)
}

func (d *DigitalOcean) listRegions(*http.Request) doAnswer {
	return doAnswer{http.StatusOK, "regions", []godo.Region{{Slug: doRegion, Available: true}}}
}

func (d *DigitalOcean) listCertificates(r *http.Request) doAnswer {
	found := []godo.Certificate{}
	if name := r.URL.Query().Get("name"); name == "" || name == doCertificate.Name {
		found = append(found, doCertificate)
	}
	return doAnswer{http.StatusOK, "certificates", found}
}

func (d *DigitalOcean) getCertificate(r *http.Request) doAnswer {
	if r.PathValue("id") != doCertificate.ID {
		return doNotFound
	}
	return doAnswer{http.StatusOK, "certificate", doCertificate}
}

func (d *DigitalOcean) list(*http.Request) doAnswer {
	return doAnswer{http.StatusOK, "load_balancers", d.oldestFirst()}
}

func (d *DigitalOcean) oldestFirst() []godo.LoadBalancer {
	return slices.SortedFunc(maps.Values(d.balancers), func(a, b godo.LoadBalancer) int { return cmp.Compare(a.ID, b.ID) })
}

func (d *DigitalOcean) get(r *http.Request) doAnswer {
	lb, ok := d.balancers[r.PathValue("id")]
	if !ok {
		return doNotFound
	}
	return doAnswer{http.StatusOK, "load_balancer", lb}
}

func (d *DigitalOcean) create(r *http.Request) doAnswer {
	request, err := doRequest(r)
	if err != nil {
		return doRefusal(err)
	}
	d.lastIP = d.lastIP.Next()
	return d.store(http.StatusAccepted, request, godo.LoadBalancer{
		ID: fmt.Sprintf("00000000-0000-4000-8000-0000%x", d.lastIP.As4()), IP: d.lastIP.String(), Status: "active",
		Type: cmp.Or(request.Type, godo.LoadBalancerTypeRegional),
	})
}

func (d *DigitalOcean) update(r *http.Request) doAnswer {
	lb, ok := d.balancers[r.PathValue("id")]
	if !ok {
		return doNotFound
	}
	request, err := doRequest(r)
	if err != nil {
		return doRefusal(err)
	}
	if request.Type != "" && request.Type != lb.Type {
		return doRefusal(fmt.Errorf("a %s load balancer cannot become %s", lb.Type, request.Type))
	}
	return d.store(http.StatusOK, request, lb)
}

// store replaces the settings whole, as a PUT does: one that the request leaves out goes back to its default.
func (d *DigitalOcean) store(status int, request godo.LoadBalancerRequest, lb godo.LoadBalancer) doAnswer {
	lb.Name, lb.ForwardingRules, lb.EnableProxyProtocol = request.Name, request.ForwardingRules, request.EnableProxyProtocol
	d.balancers[lb.ID] = lb
	return doAnswer{status, "load_balancer", lb}
}

func (d *DigitalOcean) delete(r *http.Request) doAnswer {
	if _, ok := d.balancers[r.PathValue("id")]; !ok {
		return doNotFound
	}
	delete(d.balancers, r.PathValue("id"))
	return doAnswer{status: http.StatusNoContent}
}

// doRequest refuses only what the real API plainly would.
func doRequest(r *http.Request) (request godo.LoadBalancerRequest, err error) {
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return request, err
	}
	for _, rule := range request.ForwardingRules {
		switch {
		case rule.CertificateID != "" && rule.CertificateID != doCertificate.ID:
			return request, fmt.Errorf("certificate %q does not exist", rule.CertificateID)
		case rule.EntryProtocol == "http3" && rule.CertificateID == "":
			return request, fmt.Errorf("HTTP/3 on port %d needs a certificate", rule.EntryPort)
		case rule.TargetPort == 0:
			return request, fmt.Errorf("port %d has no target port", rule.EntryPort)
		}
	}
	return request, nil
}
