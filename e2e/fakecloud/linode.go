package fakecloud

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/linode/linodego"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// The IDs of what the Linode account has from the start.
const (
	LinodeFirewall      = 1
	LinodeSpareBalancer = 2
)

type linode struct {
	restAPI
	addresses addressCounter
	lastID    int
	balancers map[int]*nodeBalancer
	firewalls map[int]*linodeFirewall
}

type nodeBalancer struct {
	linodego.NodeBalancer
	configs map[int]*linodeConfig
}

type linodeConfig struct {
	linodego.NodeBalancerConfig
	nodes []linodego.NodeBalancerNode
}

type linodeFirewall struct {
	linodego.Firewall
	// devices has the IDs of its NodeBalancers, which serve as the devices' IDs too.
	devices map[int]bool
}

// linodePage is a list that fits on one page. The SDK does not export its own type for it.
type linodePage[T any] struct {
	Data  []T `json:"data"`
	Page  int `json:"page"`
	Pages int `json:"pages"`
}

func onePage[T any](items []T) (linodePage[T], error) { return linodePage[T]{items, 1, 1}, nil }

// NewLinode is a Linode account with a firewall, and a NodeBalancer that a Service can adopt.
func NewLinode() Cloud {
	l := &linode{
		lastID:    LinodeFirewall,
		balancers: map[int]*nodeBalancer{},
		firewalls: map[int]*linodeFirewall{LinodeFirewall: {linodego.Firewall{ID: LinodeFirewall}, map[int]bool{}}},
	}
	_, _ = l.create(nil, &linodego.NodeBalancerCreateOptions{}) // It asks for nothing that could be refused.
	l.errorBody = func(r *refusal) any { return linodego.APIError{Errors: []linodego.APIErrorReason{{Reason: r.message}}} }
	const balancer, firewall = " /v4/nodebalancers/{id}", " /v4/networking/firewalls/{id}"
	api := &l.restAPI
	route(api, "GET /v4/linode/instances", func(*http.Request, *noBody) (linodePage[linodego.Instance], error) {
		return onePage[linodego.Instance](nil)
	})
	route(api, "GET /v4/nodebalancers", l.list)
	route(api, "POST /v4/nodebalancers", l.create)
	routeTo(api, "GET"+balancer, l.find, l.update)
	routeTo(api, "PUT"+balancer, l.find, l.update)
	routeTo(api, "DELETE"+balancer, l.find, l.remove)
	routeTo(api, "GET"+balancer+"/configs", l.find, l.listConfigs)
	routeTo(api, "POST"+balancer+"/configs", l.find, l.createConfig)
	routeTo(api, "POST"+balancer+"/configs/{config}/rebuild", l.findConfig, l.rebuildConfig)
	routeTo(api, "DELETE"+balancer+"/configs/{config}", l.findConfig, l.deleteConfig)
	routeTo(api, "GET"+balancer+"/configs/{config}/nodes", l.findConfig, l.listNodes)
	routeTo(api, "GET"+balancer+"/firewalls", l.find, l.listFirewalls)
	route(api, "POST /v4/networking/firewalls", l.createFirewall)
	routeTo(api, "DELETE"+firewall, l.findFirewall, l.deleteFirewall)
	routeTo(api, "PUT"+firewall+"/rules", l.findFirewall, l.setRules)
	routeTo(api, "GET"+firewall+"/devices", l.findFirewall, l.listDevices)
	routeTo(api, "POST"+firewall+"/devices", l.findFirewall, l.addDevice)
	route(api, "DELETE"+firewall+"/devices/{device}", l.deleteDevice)
	return l
}

func (l *linode) Node(name, internalIP string) *corev1.Node {
	l.mu.Lock()
	defer l.mu.Unlock()
	return readyNode(name, "linode://"+strconv.Itoa(l.newID()), internalIP)
}

func (*linode) Command(url string) (args, env []string) {
	return providerFlags("linode"), []string{"LINODE_API_TOKEN=token", "LINODE_REGION=us-east", "LINODE_URL=" + url + "/v4"}
}

// Balancer goes by the Service's status, the controller's only record of its NodeBalancer.
func (l *linode) Balancer(svc *corev1.Service) (Balancer, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, nb := range l.balancers {
		if ingress := svc.Status.LoadBalancer.Ingress; len(ingress) == 0 || ingress[0].Hostname != *nb.Hostname {
			continue
		}
		var listeners []Listener
		for _, config := range nb.configs {
			listeners = append(listeners, config.listener())
		}
		return Balancer{IP: netip.MustParseAddr(*nb.IPv4), Listeners: sortedListeners(listeners)}, true
	}
	return Balancer{}, false
}

func (c *linodeConfig) listener() Listener {
	tls := c.Protocol == linodego.ProtocolHTTPS
	listener := Listener{
		Port: int32(c.Port), UDP: c.Protocol == linodego.ProtocolUDP, TLS: tls, HTTP: tls || c.Protocol == linodego.ProtocolHTTP,
	}
	if c.ProxyProtocol != linodego.ProxyProtocolNone {
		listener.Proxy = Proxy(c.ProxyProtocol)
	}
	if len(c.nodes) > 0 {
		target, _ := netip.ParseAddrPort(c.nodes[0].Address)
		listener.TargetPort = int32(target.Port())
	}
	return listener
}

func (l *linode) newID() int {
	l.lastID++
	return l.lastID
}

func (l *linode) find(r *http.Request) *nodeBalancer { return l.balancers[pathID(r, "id")] }

func (l *linode) list(r *http.Request, _ *noBody) (out linodePage[linodego.NodeBalancer], _ error) {
	var filter struct{ IPv4, IPv6 string }
	header := r.Header.Get("X-Filter")
	if header != "" && json.Unmarshal([]byte(header), &filter) != nil {
		return out, invalid("X-Filter", header)
	}
	for _, nb := range l.balancers {
		if header == "" || filter.IPv4 == *nb.IPv4 || filter.IPv6 == *nb.IPv6 {
			out.Data = append(out.Data, nb.NodeBalancer)
		}
	}
	return onePage(out.Data)
}

func (l *linode) create(_ *http.Request, in *linodego.NodeBalancerCreateOptions) (out linodego.NodeBalancer, _ error) {
	ip, err := l.address(in.IPv4)
	if err != nil {
		return out, err
	}
	hostname := "ip-" + strings.ReplaceAll(ip.String(), ".", "-") + ".nodebalancer.example"
	nb := &nodeBalancer{configs: map[int]*linodeConfig{}, NodeBalancer: linodego.NodeBalancer{
		ID: l.newID(), Label: in.Label, Region: in.Region, Type: in.Type, Tags: in.Tags,
		Hostname: &hostname, IPv4: new(ip.String()), IPv6: new(ipv6Twin(ip)),
		ClientConnThrottle: ptr.Deref(in.ClientConnThrottle, 0),
	}}
	for _, config := range in.Configs {
		if _, err := l.createConfig(nb, config); err != nil {
			return out, err
		}
	}
	if firewall := l.firewalls[in.FirewallID]; firewall != nil {
		firewall.devices[nb.ID] = true
	} else if in.FirewallID != 0 {
		return out, invalid("firewall_id", strconv.Itoa(in.FirewallID))
	}
	l.balancers[nb.ID] = nb
	return nb.NodeBalancer, nil
}

func (l *linode) address(requested *string) (netip.Addr, error) {
	if requested == nil {
		return l.addresses.next(), nil
	}
	ip, _ := netip.ParseAddr(*requested)
	taken := slices.ContainsFunc(slices.Collect(maps.Values(l.balancers)), func(nb *nodeBalancer) bool {
		return *nb.IPv4 == *requested
	})
	if taken || !Reserved.Contains(ip) {
		return ip, invalid("ipv4", *requested)
	}
	return ip, nil
}

// update changes only what the request has, so it also answers a GET.
func (*linode) update(nb *nodeBalancer, in *linodego.NodeBalancerUpdateOptions) (linodego.NodeBalancer, error) {
	nb.ClientConnThrottle = ptr.Deref(in.ClientConnThrottle, nb.ClientConnThrottle)
	nb.Tags = ptr.Deref(in.Tags, nb.Tags)
	return nb.NodeBalancer, nil
}

func (l *linode) remove(nb *nodeBalancer, _ *noBody) (noBody, error) {
	delete(l.balancers, nb.ID)
	for _, firewall := range l.firewalls {
		delete(firewall.devices, nb.ID)
	}
	return noBody{}, nil
}

func (l *linode) findConfig(r *http.Request) *linodeConfig {
	if nb := l.find(r); nb != nil {
		return nb.configs[pathID(r, "config")]
	}
	return nil
}

func (*linode) listConfigs(nb *nodeBalancer, _ *noBody) (linodePage[linodego.NodeBalancerConfig], error) {
	var configs []linodego.NodeBalancerConfig
	for _, config := range oldestFirst(nb.configs) {
		configs = append(configs, config.NodeBalancerConfig)
	}
	return onePage(configs)
}

func (l *linode) createConfig(
	nb *nodeBalancer, in *linodego.NodeBalancerConfigCreateOptions,
) (out linodego.NodeBalancerConfig, err error) {
	for _, other := range nb.configs {
		if other.Port == in.Port {
			return out, refuse(http.StatusBadRequest, "port %d has a config already", in.Port)
		}
	}
	config := &linodeConfig{NodeBalancerConfig: linodego.NodeBalancerConfig{ID: l.newID(), NodeBalancerID: nb.ID}}
	if out, err = l.rebuildConfig(config, in); err == nil {
		nb.configs[config.ID] = config
	}
	return out, err
}

// rebuildConfig takes the options of a create, as those of a rebuild only add the nodes' IDs.
func (*linode) rebuildConfig(
	c *linodeConfig, in *linodego.NodeBalancerConfigCreateOptions,
) (out linodego.NodeBalancerConfig, _ error) {
	if in.Protocol == linodego.ProtocolHTTPS && (in.SSLCert == "" || in.SSLKey == "") {
		return out, refuse(http.StatusBadRequest, "https needs ssl_cert and ssl_key")
	}
	var nodes []linodego.NodeBalancerNode
	for i, node := range in.Nodes {
		if strings.HasSuffix(node.Address, ":0") {
			return out, invalid("address", node.Address)
		}
		nodes = append(nodes, linodego.NodeBalancerNode{ID: i + 1, Address: node.Address})
	}
	c.Port, c.Protocol, c.ProxyProtocol, c.nodes = in.Port, in.Protocol, in.ProxyProtocol, nodes
	return c.NodeBalancerConfig, nil
}

func (l *linode) deleteConfig(c *linodeConfig, _ *noBody) (noBody, error) {
	delete(l.balancers[c.NodeBalancerID].configs, c.ID)
	return noBody{}, nil
}

func (*linode) listNodes(c *linodeConfig, _ *noBody) (linodePage[linodego.NodeBalancerNode], error) {
	return onePage(c.nodes)
}

func (l *linode) findFirewall(r *http.Request) *linodeFirewall { return l.firewalls[pathID(r, "id")] }

func (l *linode) listFirewalls(nb *nodeBalancer, _ *noBody) (linodePage[linodego.Firewall], error) {
	var attached []linodego.Firewall
	for _, firewall := range l.firewalls {
		if firewall.devices[nb.ID] {
			attached = append(attached, firewall.Firewall)
		}
	}
	return onePage(attached)
}

func (l *linode) createFirewall(_ *http.Request, in *linodego.FirewallCreateOptions) (linodego.Firewall, error) {
	firewall := linodego.Firewall{ID: l.newID(), Label: in.Label, Rules: in.Rules}
	l.firewalls[firewall.ID] = &linodeFirewall{firewall, map[int]bool{}}
	return firewall, nil
}

func (l *linode) deleteFirewall(f *linodeFirewall, _ *noBody) (noBody, error) {
	delete(l.firewalls, f.ID)
	return noBody{}, nil
}

func (*linode) setRules(f *linodeFirewall, in *linodego.FirewallRuleSet) (linodego.FirewallRuleSet, error) {
	f.Rules = *in
	return f.Rules, nil
}

func linodeDevice(id int) linodego.FirewallDevice {
	return linodego.FirewallDevice{
		ID: id, Entity: linodego.FirewallDeviceEntity{ID: id, Type: linodego.FirewallDeviceNodeBalancer},
	}
}

func (*linode) listDevices(f *linodeFirewall, _ *noBody) (linodePage[linodego.FirewallDevice], error) {
	var devices []linodego.FirewallDevice
	for id := range f.devices {
		devices = append(devices, linodeDevice(id))
	}
	return onePage(devices)
}

func (*linode) addDevice(f *linodeFirewall, in *linodego.FirewallDeviceCreateOptions) (linodego.FirewallDevice, error) {
	f.devices[in.ID] = true
	return linodeDevice(in.ID), nil
}

func (l *linode) deleteDevice(r *http.Request, _ *noBody) (noBody, error) {
	firewall, id := l.findFirewall(r), pathID(r, "device")
	if firewall == nil || !firewall.devices[id] {
		return noBody{}, notFound("device")
	}
	delete(firewall.devices, id)
	return noBody{}, nil
}
