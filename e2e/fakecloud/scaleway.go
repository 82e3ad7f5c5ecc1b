package fakecloud

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/api/ipam/v1"
	"github.com/scaleway/scaleway-sdk-go/api/lb/v1"
	"github.com/scaleway/scaleway-sdk-go/api/vpc/v2"
	"github.com/scaleway/scaleway-sdk-go/scw"
	"github.com/scaleway/scaleway-sdk-go/validation"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// The IDs of what the Scaleway project has from the start.
const (
	// ScalewayCertificate can be used by every load balancer.
	ScalewayCertificate = "ce000000-0000-4000-8000-000000000001"
	// ScalewayNetwork is the cluster's private network, and ScalewayPrivateIP an address that is booked in it.
	ScalewayNetwork   = "ae000000-0000-4000-8000-000000000001"
	ScalewayPrivateIP = "ad000000-0000-4000-8000-000000000001"
)

// ScalewayIPID is the ID of a public address. Those in Reserved exist from the start.
func ScalewayIPID(ip netip.Addr) string {
	return fmt.Sprintf("1b000000-0000-4000-8000-0000%x", ip.As4())
}

var scalewayTypes = []string{"lb-s", "lb-gp-m", "lb-gp-l", "lb-gp-xl"}

type scaleway struct {
	restAPI
	addresses addressCounter
	lastID    int
	reserved  map[string]*lb.IP
	balancers map[string]*scalewayBalancer
	backends  map[string]*lb.Backend
	frontends map[string]*lb.Frontend
}

type scalewayBalancer struct {
	lb.LB
	privateIP netip.Addr
	networks  []*lb.PrivateNetwork
}

// NewScaleway is a Scaleway project in fr-par. It accepts ACLs and health checks, and keeps neither.
func NewScaleway() Cloud {
	s := &scaleway{
		reserved: map[string]*lb.IP{}, balancers: map[string]*scalewayBalancer{},
		backends: map[string]*lb.Backend{}, frontends: map[string]*lb.Frontend{},
	}
	for ip := Reserved.Addr(); Reserved.Contains(ip); ip = ip.Next() {
		s.reserved[ScalewayIPID(ip)] = scalewayIP(ip)
	}
	s.errorBody = func(r *refusal) any { return map[string]string{"message": r.message} }
	const zone = " /lb/v1/zones/{zone}"
	const balancer, backend, frontend = zone + "/lbs/{id}", zone + "/backends/{id}", zone + "/frontends/{id}"
	api := &s.restAPI
	route(api, "GET"+zone+"/ips", s.listIPs)
	route(api, "GET"+zone+"/lbs", s.list)
	route(api, "POST"+zone+"/lbs", s.create)
	routeTo(api, "GET"+balancer, s.find, func(b *scalewayBalancer, _ *noBody) (*lb.LB, error) { return &b.LB, nil })
	routeTo(api, "PUT"+balancer, s.find, s.update)
	routeTo(api, "DELETE"+balancer, s.find, s.remove)
	routeTo(api, "POST"+balancer+"/migrate", s.find, s.migrate)
	routeTo(api, "GET"+balancer+"/backends", s.find, s.listBackends)
	routeTo(api, "POST"+balancer+"/backends", s.find, s.createBackend)
	routeTo(api, "PUT"+backend, s.findBackend, s.updateBackend)
	routeTo(api, "DELETE"+backend, s.findBackend, s.deleteBackend)
	routeTo(api, "PUT"+backend+"/servers", s.findBackend, s.setServers)
	routeTo(api, "PUT"+backend+"/healthcheck", s.findBackend, discard)
	routeTo(api, "GET"+balancer+"/frontends", s.find, s.listFrontends)
	routeTo(api, "POST"+balancer+"/frontends", s.find, s.createFrontend)
	routeTo(api, "PUT"+frontend, s.findFrontend, s.updateFrontend)
	routeTo(api, "DELETE"+frontend, s.findFrontend, s.deleteFrontend)
	routeTo(api, "GET"+frontend+"/acls", s.findFrontend, discard)
	routeTo(api, "PUT"+frontend+"/acls", s.findFrontend, discard)
	routeTo(api, "GET"+balancer+"/private-networks", s.find, s.listNetworks)
	routeTo(api, "POST"+balancer+"/attach-private-network", s.find, s.attach)
	routeTo(api, "POST"+balancer+"/detach-private-network", s.find, s.detach)
	// Older SDKs name the network in the path.
	routeTo(api, "POST"+balancer+"/private-networks/"+ScalewayNetwork+"/attach", s.find,
		func(b *scalewayBalancer, _ *noBody) (*lb.PrivateNetwork, error) {
			return s.attach(b, &lb.ZonedAPIAttachPrivateNetworkRequest{PrivateNetworkID: ScalewayNetwork})
		})
	route(api, "GET /ipam/v1/regions/fr-par/ips", s.listPrivateIPs)
	route(api, "GET /vpc/v2/regions/fr-par/private-networks/"+ScalewayNetwork,
		func(*http.Request, *noBody) (*vpc.PrivateNetwork, error) {
			return &vpc.PrivateNetwork{ID: ScalewayNetwork, Name: "cluster", Region: scw.RegionFrPar}, nil
		})
	return s
}

func discard[T any](*T, *noBody) (noBody, error) { return noBody{}, nil }

func (s *scaleway) Node(name, internalIP string) *corev1.Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return readyNode(name, "scaleway://instance/fr-par-1/"+s.newID(), internalIP)
}

func (*scaleway) Command(url string) (args, env []string) {
	const anyID = "00000000-0000-4000-8000-000000000000"
	return providerFlags("scaleway"), []string{
		"SCW_API_URL=" + url,
		"SCW_ACCESS_KEY=SCW" + strings.Repeat("X", 17), "SCW_SECRET_KEY=" + anyID, "SCW_DEFAULT_PROJECT_ID=" + anyID,
		"SCW_DEFAULT_REGION=fr-par", "SCW_DEFAULT_ZONE=fr-par-1",
		"PN_ID=" + ScalewayNetwork,
		"DISABLE_TAGS_SYNC=true",
	}
}

// Balancer takes the newest of that name: the controller builds another when it is given an ID that names nothing.
func (s *scaleway) Balancer(svc *corev1.Service) (Balancer, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range slices.Backward(oldestFirst(s.balancers)) {
		if b.Name != string(svc.UID) {
			continue
		}
		ip := b.privateIP
		if len(b.IP) > 0 {
			ip = netip.MustParseAddr(b.IP[0].IPAddress)
		}
		versions := map[lb.ProxyProtocol]Proxy{lb.ProxyProtocolProxyProtocolV1: ProxyV1, lb.ProxyProtocolProxyProtocolV2: ProxyV2}
		var listeners []Listener
		for _, f := range s.frontendsOf(b) {
			listeners = append(listeners, Listener{
				Port: f.InboundPort, TargetPort: f.Backend.ForwardPort, Proxy: versions[f.Backend.ProxyProtocol],
				TLS: len(f.CertificateIDs) > 0, HTTP: f.Backend.ForwardProtocol == lb.ProtocolHTTP,
			})
		}
		return Balancer{IP: ip, Listeners: sortedListeners(listeners)}, true
	}
	return Balancer{}, false
}

func (s *scaleway) newID() string {
	s.lastID++
	return fmt.Sprintf("00000000-0000-4000-8000-%012d", s.lastID)
}

func scalewayIP(ip netip.Addr) *lb.IP {
	reverse := strings.ReplaceAll(ip.String(), ".", "-") + ".lb.example"
	return &lb.IP{ID: ScalewayIPID(ip), IPAddress: ip.String(), Reverse: reverse, Zone: scw.ZoneFrPar1}
}

// scalewayID refuses an ID that is malformed or names nothing, as the API tells the two apart.
func scalewayID(field, id string, exists bool) error {
	switch {
	case !validation.IsUUID(id):
		return invalid(field, id)
	case !exists:
		return notFound(field + " " + id)
	}
	return nil
}

func (s *scaleway) listIPs(r *http.Request, _ *noBody) (*lb.ListIPsResponse, error) {
	if ip, _ := netip.ParseAddr(r.FormValue("ip_address")); Reserved.Contains(ip) {
		return &lb.ListIPsResponse{IPs: []*lb.IP{s.reserved[ScalewayIPID(ip)]}, TotalCount: 1}, nil
	}
	return &lb.ListIPsResponse{}, nil
}

func (s *scaleway) find(r *http.Request) *scalewayBalancer { return s.balancers[r.PathValue("id")] }

func (s *scaleway) list(r *http.Request, _ *noBody) (*lb.ListLBsResponse, error) {
	zone := scw.Zone(r.PathValue("zone"))
	if !slices.Contains(scw.AllZones, zone) {
		return nil, notFound("zone " + zone.String())
	}
	var found []*lb.LB
	for _, b := range s.balancers {
		if b.Zone == zone && strings.Contains(b.Name, r.FormValue("name")) {
			found = append(found, &b.LB)
		}
	}
	return &lb.ListLBsResponse{LBs: found, TotalCount: uint32(len(found))}, nil
}

func (s *scaleway) create(r *http.Request, in *lb.ZonedAPICreateLBRequest) (*lb.LB, error) {
	b := &scalewayBalancer{privateIP: s.addresses.next(), LB: lb.LB{
		ID: s.newID(), Name: in.Name, Zone: scw.Zone(r.PathValue("zone")), Status: lb.LBStatusReady,
		SslCompatibilityLevel: in.SslCompatibilityLevel,
	}}
	if _, err := s.migrate(b, &lb.ZonedAPIMigrateLBRequest{Type: in.Type}); err != nil {
		return nil, err
	}
	for _, id := range in.IPIDs {
		ip := s.reserved[id]
		if err := scalewayID("ip_ids", id, ip != nil); err != nil {
			return nil, err
		}
		if ip.LBID != nil {
			return nil, refuse(http.StatusConflict, "%s is in use", ip.IPAddress)
		}
		b.IP = append(b.IP, ip)
	}
	flexible := s.addresses.next()
	if ptr.Deref(in.AssignFlexibleIP, false) {
		b.IP = append(b.IP, scalewayIP(flexible))
	}
	if ptr.Deref(in.AssignFlexibleIPv6, false) {
		ip := scalewayIP(flexible)
		ip.ID, ip.IPAddress = s.newID(), ipv6Twin(flexible)
		b.IP = append(b.IP, ip)
	}
	for _, ip := range b.IP {
		ip.LBID = &b.ID
	}
	s.balancers[b.ID] = b
	return &b.LB, nil
}

func (*scaleway) update(b *scalewayBalancer, in *lb.ZonedAPIUpdateLBRequest) (*lb.LB, error) {
	b.Name, b.SslCompatibilityLevel = in.Name, in.SslCompatibilityLevel
	return &b.LB, nil
}

func (*scaleway) migrate(b *scalewayBalancer, in *lb.ZonedAPIMigrateLBRequest) (*lb.LB, error) {
	if !slices.Contains(scalewayTypes, in.Type) {
		return nil, invalid("type", in.Type)
	}
	b.Type = in.Type
	return &b.LB, nil
}

func (s *scaleway) remove(b *scalewayBalancer, _ *noBody) (noBody, error) {
	for _, ip := range b.IP {
		ip.LBID = nil
	}
	delete(s.balancers, b.ID)
	return noBody{}, nil
}

func (s *scaleway) findBackend(r *http.Request) *lb.Backend { return s.backends[r.PathValue("id")] }

func (s *scaleway) listBackends(b *scalewayBalancer, _ *noBody) (*lb.ListBackendsResponse, error) {
	var found []*lb.Backend
	for _, backend := range oldestFirst(s.backends) {
		if backend.LB == &b.LB {
			found = append(found, backend)
		}
	}
	return &lb.ListBackendsResponse{Backends: found, TotalCount: uint32(len(found))}, nil
}

// createBackend and updateBackend decode into a Backend, which has their requests' fields under the same names.
func (s *scaleway) createBackend(b *scalewayBalancer, in *lb.Backend) (*lb.Backend, error) {
	if in.ForwardPort == 0 {
		return nil, invalid("forward_port", "0")
	}
	in.ID, in.LB = s.newID(), &b.LB
	s.backends[in.ID] = in
	return in, nil
}

func (*scaleway) updateBackend(backend, in *lb.Backend) (*lb.Backend, error) {
	in.ID, in.LB, in.Pool, in.HealthCheck = backend.ID, backend.LB, backend.Pool, backend.HealthCheck
	*backend = *in
	return backend, nil
}

func (*scaleway) setServers(backend *lb.Backend, in *lb.ZonedAPISetBackendServersRequest) (*lb.Backend, error) {
	backend.Pool = in.ServerIP
	return backend, nil
}

func (s *scaleway) deleteBackend(backend *lb.Backend, _ *noBody) (noBody, error) {
	for _, frontend := range s.frontends {
		if frontend.Backend == backend {
			return noBody{}, refuse(http.StatusBadRequest, "frontend %s uses this backend", frontend.ID)
		}
	}
	delete(s.backends, backend.ID)
	return noBody{}, nil
}

func (s *scaleway) findFrontend(r *http.Request) *lb.Frontend { return s.frontends[r.PathValue("id")] }

func (s *scaleway) frontendsOf(b *scalewayBalancer) (found []*lb.Frontend) {
	for _, frontend := range oldestFirst(s.frontends) {
		if frontend.LB == &b.LB {
			found = append(found, frontend)
		}
	}
	return found
}

func (s *scaleway) listFrontends(b *scalewayBalancer, _ *noBody) (*lb.ListFrontendsResponse, error) {
	found := s.frontendsOf(b)
	return &lb.ListFrontendsResponse{Frontends: found, TotalCount: uint32(len(found))}, nil
}

// createFrontend takes the request of an update, which has the same fields.
func (s *scaleway) createFrontend(b *scalewayBalancer, in *lb.ZonedAPIUpdateFrontendRequest) (*lb.Frontend, error) {
	frontend, err := s.updateFrontend(&lb.Frontend{ID: s.newID(), LB: &b.LB}, in)
	if err == nil {
		s.frontends[frontend.ID] = frontend
	}
	return frontend, err
}

// updateFrontend leaves the certificates if the request has no list of them. An empty list removes them.
func (s *scaleway) updateFrontend(f *lb.Frontend, in *lb.ZonedAPIUpdateFrontendRequest) (*lb.Frontend, error) {
	backend, certificates := s.backends[in.BackendID], ptr.Deref(in.CertificateIDs, f.CertificateIDs)
	if backend == nil {
		return nil, notFound("backend " + in.BackendID)
	}
	for _, id := range certificates {
		if err := scalewayID("certificate_ids", id, id == ScalewayCertificate); err != nil {
			return nil, err
		}
	}
	f.Name, f.InboundPort, f.Backend, f.CertificateIDs = in.Name, in.InboundPort, backend, certificates
	f.TimeoutClient = in.TimeoutClient
	return f, nil
}

func (s *scaleway) deleteFrontend(f *lb.Frontend, _ *noBody) (noBody, error) {
	delete(s.frontends, f.ID)
	return noBody{}, nil
}

func (*scaleway) listNetworks(b *scalewayBalancer, _ *noBody) (*lb.ListLBPrivateNetworksResponse, error) {
	return &lb.ListLBPrivateNetworksResponse{PrivateNetwork: b.networks, TotalCount: uint32(len(b.networks))}, nil
}

func (*scaleway) attach(b *scalewayBalancer, in *lb.ZonedAPIAttachPrivateNetworkRequest) (*lb.PrivateNetwork, error) {
	if err := scalewayID("private_network_id", in.PrivateNetworkID, in.PrivateNetworkID == ScalewayNetwork); err != nil {
		return nil, err
	}
	b.networks = []*lb.PrivateNetwork{{PrivateNetworkID: ScalewayNetwork, IpamIDs: in.IpamIDs}}
	return b.networks[0], nil
}

func (*scaleway) detach(b *scalewayBalancer, _ *noBody) (noBody, error) {
	b.networks = nil
	return noBody{}, nil
}

// listPrivateIPs finds the address of a load balancer, or the booked one.
func (s *scaleway) listPrivateIPs(r *http.Request, _ *noBody) (*ipam.ListIPsResponse, error) {
	ip := &ipam.IP{ID: ScalewayPrivateIP, Region: scw.RegionFrPar}
	address := Range.Addr()
	if b := s.balancers[r.FormValue("resource_id")]; b != nil && len(b.networks) > 0 {
		ip.ID, address = b.ID, b.privateIP
	} else if !slices.Contains(r.URL.Query()["ip_ids"], ScalewayPrivateIP) {
		return &ipam.ListIPsResponse{}, nil
	}
	ip.Address.IPNet = net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(Range.Bits(), 32)}
	return &ipam.ListIPsResponse{IPs: []*ipam.IP{ip}, TotalCount: 1}, nil
}
