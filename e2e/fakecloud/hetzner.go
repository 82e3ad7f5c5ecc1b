package fakecloud

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

// HetznerCertificate is the name of the one uploaded certificate. Its ID is 1.
const HetznerCertificate = "uploaded"

const hetznerServiceLabel = "hcloud-ccm/service-uid"

var (
	hetznerNetwork   = schema.Network{ID: 1, Name: "cluster", IPRange: "10.0.0.0/16"}
	hetznerLocations = []string{"fsn1", "nbg1", "hel1"}
	hetznerTypes     = []string{"lb11", "lb21", "lb31"}
	hetznerDone      = schema.Action{ID: 1, Status: "success", Progress: 100}
)

type hetzner struct {
	restAPI
	addresses    addressCounter
	lastID       int64
	balancers    map[int64]*schema.LoadBalancer
	certificates []schema.Certificate
}

// NewHetzner is a Hetzner Cloud project with one network, 10.0.0.0/16, and one certificate.
func NewHetzner() Cloud {
	h := &hetzner{
		balancers:    map[int64]*schema.LoadBalancer{},
		certificates: []schema.Certificate{{ID: 1, Name: HetznerCertificate}},
	}
	h.errorBody = hetznerError
	hetznerFixed(h, "GET /v1/locations", schema.LocationListResponse{})
	hetznerFixed(h, "GET /v1/servers", schema.ServerListResponse{})
	hetznerFixed(h, "GET /v1/networks/1", schema.NetworkGetResponse{Network: hetznerNetwork})
	hetznerFixed(h, "GET /v1/actions/1", schema.ActionGetResponse{Action: hetznerDone})
	route(&h.restAPI, "GET /v1/certificates", h.listCertificates)
	route(&h.restAPI, "POST /v1/certificates", h.createCertificate)
	route(&h.restAPI, "GET /v1/load_balancers", h.list)
	route(&h.restAPI, "POST /v1/load_balancers", h.create)
	routeTo(&h.restAPI, "GET /v1/load_balancers/{id}", h.find, h.update)
	routeTo(&h.restAPI, "PUT /v1/load_balancers/{id}", h.find, h.update)
	routeTo(&h.restAPI, "DELETE /v1/load_balancers/{id}", h.find, h.remove)
	hetznerAction(h, "add_service", h.addService)
	hetznerAction(h, "update_service", h.updateService)
	hetznerAction(h, "delete_service", h.deleteService)
	hetznerAction(h, "add_target", h.addTarget)
	hetznerAction(h, "remove_target", h.removeTarget)
	hetznerAction(h, "attach_to_network", h.attach)
	hetznerAction(h, "detach_from_network", h.detach)
	hetznerAction(h, "change_type", h.changeType)
	hetznerAction(h, "change_algorithm", h.changeAlgorithm)
	hetznerAction(h, "change_dns_ptr", h.changeReverseDNS)
	for name, enabled := range map[string]bool{"enable_public_interface": true, "disable_public_interface": false} {
		hetznerAction(h, name, func(lb *schema.LoadBalancer, _ *noBody) error {
			lb.PublicNet.Enabled = enabled
			return nil
		})
	}
	return h
}

func (h *hetzner) Node(name, internalIP string) *corev1.Node {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	return readyNode(name, "hcloud://"+strconv.FormatInt(h.lastID, 10), internalIP)
}

func (*hetzner) Command(url string) (args, env []string) {
	return providerFlags("hcloud"), []string{
		"HCLOUD_TOKEN=" + strings.Repeat("x", 64),
		"HCLOUD_ENDPOINT=" + url + "/v1",
		"HCLOUD_LOAD_BALANCERS_LOCATION=fsn1",
		"HCLOUD_METRICS_ENABLED=false",
		"HCLOUD_NETWORK=1",
		"HCLOUD_NETWORK_ROUTES_ENABLED=false",
		// The check would ask the metadata service.
		"HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK=true",
	}
}

func (h *hetzner) Balancer(svc *corev1.Service) (Balancer, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, lb := range h.balancers {
		if lb.Labels[hetznerServiceLabel] != string(svc.UID) {
			continue
		}
		var listeners []Listener
		for _, s := range lb.Services {
			listener := Listener{
				Port: int32(s.ListenPort), TargetPort: int32(s.DestinationPort),
				TLS: s.Protocol == "https", HTTP: s.Protocol != "tcp",
			}
			if s.Proxyprotocol {
				listener.Proxy = ProxyOn
			}
			listeners = append(listeners, listener)
		}
		return Balancer{IP: netip.MustParseAddr(lb.PublicNet.IPv4.IP), Listeners: sortedListeners(listeners)}, true
	}
	return Balancer{}, false
}

func hetznerError(r *refusal) any {
	codes := map[int]string{
		http.StatusBadRequest: "invalid_input", http.StatusNotFound: "not_found", http.StatusConflict: "uniqueness_error",
	}
	return map[string]map[string]string{"error": {"code": cmp.Or(codes[r.status], "server_error"), "message": r.message}}
}

func hetznerFixed[Out any](h *hetzner, pattern string, out Out) {
	route(&h.restAPI, pattern, func(*http.Request, *noBody) (Out, error) { return out, nil })
}

// hetznerAction serves an action on a load balancer, which has finished by the time it is answered.
func hetznerAction[In any](h *hetzner, name string, act func(*schema.LoadBalancer, *In) error) {
	routeTo(&h.restAPI, "POST /v1/load_balancers/{id}/actions/"+name, h.find,
		func(lb *schema.LoadBalancer, in *In) (schema.ActionGetResponse, error) {
			return schema.ActionGetResponse{Action: hetznerDone}, act(lb, in)
		})
}

// hetznerListed applies the two filters that the controller uses: a name, or one label.
func hetznerListed(r *http.Request, name string, labels map[string]string) bool {
	if key, value, ok := strings.Cut(r.FormValue("label_selector"), "="); ok {
		return labels[key] == value
	}
	return r.FormValue("name") == name
}

func (h *hetzner) listCertificates(r *http.Request, _ *noBody) (out schema.CertificateListResponse, _ error) {
	for _, certificate := range h.certificates {
		if hetznerListed(r, certificate.Name, certificate.Labels) {
			out.Certificates = append(out.Certificates, certificate)
		}
	}
	return out, nil
}

func (h *hetzner) createCertificate(
	_ *http.Request, in *schema.CertificateCreateRequest,
) (out schema.CertificateCreateResponse, _ error) {
	if len(in.DomainNames) == 0 || slices.Contains(in.DomainNames, "") {
		return out, invalid("domain_names", strings.Join(in.DomainNames, ","))
	}
	if slices.ContainsFunc(h.certificates, func(c schema.Certificate) bool { return c.Name == in.Name }) {
		return out, refuse(http.StatusConflict, "the name %q is taken", in.Name)
	}
	certificate := schema.Certificate{ID: int64(len(h.certificates) + 1), Name: in.Name, Labels: ptr.Deref(in.Labels, nil)}
	h.certificates = append(h.certificates, certificate)
	return schema.CertificateCreateResponse{Certificate: certificate, Action: &hetznerDone}, nil
}

func (h *hetzner) find(r *http.Request) *schema.LoadBalancer {
	return h.balancers[int64(pathID(r, "id"))]
}

func (h *hetzner) list(r *http.Request, _ *noBody) (out schema.LoadBalancerListResponse, _ error) {
	for _, lb := range h.balancers {
		if hetznerListed(r, lb.Name, lb.Labels) {
			out.LoadBalancers = append(out.LoadBalancers, *lb)
		}
	}
	return out, nil
}

func (h *hetzner) create(
	_ *http.Request, in *schema.LoadBalancerCreateRequest,
) (out schema.LoadBalancerCreateResponse, _ error) {
	location := ptr.Deref(in.Location, "")
	if location == "" && ptr.Deref(in.NetworkZone, "") == "eu-central" {
		location = hetznerLocations[0]
	}
	if !slices.Contains(hetznerLocations, location) {
		return out, invalid("location", location)
	}
	h.lastID++
	ip := h.addresses.next()
	lb := &schema.LoadBalancer{
		ID: h.lastID, Labels: ptr.Deref(in.Labels, nil),
		Location:  schema.Location{Name: location, NetworkZone: "eu-central"},
		Algorithm: schema.LoadBalancerAlgorithm{Type: "round_robin"},
		PublicNet: schema.LoadBalancerPublicNet{
			Enabled: ptr.Deref(in.PublicInterface, true),
			IPv4:    schema.LoadBalancerPublicNetIPv4{IP: ip.String()},
			IPv6:    schema.LoadBalancerPublicNetIPv6{IP: ipv6Twin(ip)},
		},
	}
	if in.Algorithm != nil {
		lb.Algorithm.Type = in.Algorithm.Type
	}
	size := &schema.LoadBalancerActionChangeTypeRequest{LoadBalancerType: in.LoadBalancerType}
	if err := cmp.Or(h.rename(lb, in.Name), h.changeType(lb, size)); err != nil {
		return out, err
	}
	h.balancers[lb.ID] = lb
	return schema.LoadBalancerCreateResponse{LoadBalancer: *lb, Action: hetznerDone}, nil
}

// update changes only what the request has, so it also answers a GET.
func (h *hetzner) update(
	lb *schema.LoadBalancer, in *schema.LoadBalancerUpdateRequest,
) (out schema.LoadBalancerGetResponse, _ error) {
	if err := h.rename(lb, ptr.Deref(in.Name, lb.Name)); err != nil {
		return out, err
	}
	lb.Labels = ptr.Deref(in.Labels, lb.Labels)
	return schema.LoadBalancerGetResponse{LoadBalancer: *lb}, nil
}

func (h *hetzner) rename(lb *schema.LoadBalancer, name string) error {
	if name == "" {
		return invalid("name", name)
	}
	for _, other := range h.balancers {
		if other != lb && other.Name == name {
			return refuse(http.StatusConflict, "the name %q is taken", name)
		}
	}
	lb.Name = name
	return nil
}

func (h *hetzner) remove(lb *schema.LoadBalancer, _ *noBody) (noBody, error) {
	delete(h.balancers, lb.ID)
	return noBody{}, nil
}

// hetznerServiceChange reads both add_service and update_service, which have the same fields.
type hetznerServiceChange = schema.LoadBalancerActionUpdateServiceRequest

func hetznerServiceAt(lb *schema.LoadBalancer, port int) int {
	return slices.IndexFunc(lb.Services, func(s schema.LoadBalancerService) bool { return s.ListenPort == port })
}

func (h *hetzner) addService(lb *schema.LoadBalancer, in *hetznerServiceChange) error {
	if hetznerServiceAt(lb, in.ListenPort) >= 0 {
		return invalid("listen_port", strconv.Itoa(in.ListenPort))
	}
	service := schema.LoadBalancerService{ListenPort: in.ListenPort}
	if err := h.changeService(&service, in); err != nil {
		return err
	}
	lb.Services = append(lb.Services, service)
	return nil
}

func (h *hetzner) updateService(lb *schema.LoadBalancer, in *hetznerServiceChange) error {
	i := hetznerServiceAt(lb, in.ListenPort)
	if i < 0 {
		return notFound("service")
	}
	return h.changeService(&lb.Services[i], in)
}

// changeService leaves each field that the request omits. That is why PROXY outlives its annotation.
func (h *hetzner) changeService(s *schema.LoadBalancerService, in *hetznerServiceChange) error {
	protocol := ptr.Deref(in.Protocol, s.Protocol)
	var options schema.LoadBalancerServiceHTTP
	if protocol == "https" && s.HTTP != nil {
		options = *s.HTTP
	}
	if in.HTTP != nil {
		options.Certificates = ptr.Deref(in.HTTP.Certificates, options.Certificates)
		options.RedirectHTTP = ptr.Deref(in.HTTP.RedirectHTTP, options.RedirectHTTP)
	}
	switch {
	case ptr.Deref(in.DestinationPort, s.DestinationPort) == 0:
		return invalid("destination_port", "0")
	case slices.ContainsFunc(options.Certificates, func(id int64) bool { return id < 1 || int(id) > len(h.certificates) }):
		return notFound("certificate")
	case protocol == "https" && len(options.Certificates) == 0:
		return refuse(http.StatusBadRequest, "https needs a certificate")
	case protocol != "https" && options.RedirectHTTP:
		return refuse(http.StatusBadRequest, "redirect_http needs https")
	}
	s.Protocol, s.HTTP = protocol, &options
	s.DestinationPort = ptr.Deref(in.DestinationPort, s.DestinationPort)
	s.Proxyprotocol = ptr.Deref(in.Proxyprotocol, s.Proxyprotocol)
	s.HealthCheck = &schema.LoadBalancerServiceHealthCheck{Protocol: "tcp", Port: s.DestinationPort}
	return nil
}

func (*hetzner) deleteService(lb *schema.LoadBalancer, in *schema.LoadBalancerDeleteServiceRequest) error {
	i := hetznerServiceAt(lb, in.ListenPort)
	if i < 0 {
		return notFound("service")
	}
	lb.Services = slices.Delete(lb.Services, i, i+1)
	return nil
}

func (*hetzner) addTarget(lb *schema.LoadBalancer, in *schema.LoadBalancerActionAddTargetRequest) error {
	lb.Targets = append(lb.Targets, schema.LoadBalancerTarget{
		Type: in.Type, Server: &schema.LoadBalancerTargetServer{ID: in.Server.ID}, UsePrivateIP: ptr.Deref(in.UsePrivateIP, false),
	})
	return nil
}

func (*hetzner) removeTarget(lb *schema.LoadBalancer, in *schema.LoadBalancerActionRemoveTargetRequest) error {
	lb.Targets = slices.DeleteFunc(lb.Targets, func(t schema.LoadBalancerTarget) bool { return t.Server.ID == in.Server.ID })
	return nil
}

func (*hetzner) attach(lb *schema.LoadBalancer, in *schema.LoadBalancerActionAttachToNetworkRequest) error {
	// Those that the cloud picks are in 10.0.128.0/17, out of the way of those that a Service asks for.
	picked := netip.AddrFrom4([4]byte{10, 0, 128 | byte(lb.ID>>8), byte(lb.ID)})
	ip := ptr.Deref(in.IP, picked.String())
	if address, _ := netip.ParseAddr(ip); !netip.MustParsePrefix(hetznerNetwork.IPRange).Contains(address) {
		return invalid("ip", ip)
	}
	lb.PrivateNet = []schema.LoadBalancerPrivateNet{{Network: in.Network, IP: ip}}
	return nil
}

func (*hetzner) detach(lb *schema.LoadBalancer, _ *noBody) error {
	lb.PrivateNet = nil
	return nil
}

func (*hetzner) changeType(lb *schema.LoadBalancer, in *schema.LoadBalancerActionChangeTypeRequest) error {
	if !slices.Contains(hetznerTypes, in.LoadBalancerType.Name) {
		return invalid("load_balancer_type", in.LoadBalancerType.Name)
	}
	lb.LoadBalancerType = schema.LoadBalancerType{Name: in.LoadBalancerType.Name, MaxTargets: 25}
	return nil
}

func (*hetzner) changeAlgorithm(lb *schema.LoadBalancer, in *schema.LoadBalancerActionChangeAlgorithmRequest) error {
	lb.Algorithm.Type = in.Type
	return nil
}

func (*hetzner) changeReverseDNS(lb *schema.LoadBalancer, in *schema.LoadBalancerActionChangeDNSPtrRequest) error {
	name := ptr.Deref(in.DNSPtr, "")
	switch {
	case name != "" && len(validation.IsDNS1123Subdomain(strings.ToLower(name))) > 0:
		return invalid("dns_ptr", name)
	case in.IP == lb.PublicNet.IPv4.IP:
		lb.PublicNet.IPv4.DNSPtr = name
	default:
		lb.PublicNet.IPv6.DNSPtr = name
	}
	return nil
}
