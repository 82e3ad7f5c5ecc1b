package conformance

import (
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	linodeVersion = "v0.9.2"

	linodePrefix    = "service.beta.kubernetes.io/linode-loadbalancer-"
	linodeProxy     = linodePrefix + "default-proxy-protocol"
	linodeOldProxy  = linodePrefix + "proxy-protocol"
	linodeProtocol  = linodePrefix + "default-protocol"
	linodePort443   = linodePrefix + "port-443"
	linodeCheckType = linodePrefix + "check-type"
	linodeInterval  = linodePrefix + "check-interval"
	linodeSecret    = "certificate"
)

var (
	linodeProxyOn = set(linodeProxy, "v2")
	linodeTLS     = set(linodePort443, `{"protocol": "https", "tls-secret-name": "`+linodeSecret+`"}`)
	// linodeBadInterval stops the controller before it changes a port.
	linodeBadInterval = set(linodeInterval, "5s")
)

var linode = vendor{
	name:     provider.Linode,
	newCloud: fakecloud.NewLinode,
	prepare:  createLinodeSecret,
	samples: slices.Concat(
		[]sample{
			{key: linodeProxy, good: values("v1", "V2", "none"), bad: values("true")},
			{key: linodeOldProxy, good: values("v1", "v2", "none"), bad: values("true")},
			{key: linodeProtocol, good: values("http", "TCP", "udp"), bad: values("https", "sctp")},
			{
				key: linodePort443, family: linodePrefix + "port-<port>",
				good: values(`{"proxy-protocol": "v1"}`, `{"Protocol": "HTTP"}`, `{"proxy": "v2"}`, `{}`),
				bad:  values(`{"proxy-protocol": true}`, `{"proxy-protocol": "on"}`, `{"protocol": "https"}`, `protocol: http`),
			},
			{key: linodePrefix + "default-algorithm", good: values("leastconn", "SOURCE"), bad: values("ring_hash", badValue)},
			{key: linodePrefix + "default-stickiness", good: values("table"), bad: values("session", badValue), with: with(set(linodeProtocol, "http"))},
			{key: linodePrefix + "udp-check-port", good: values("8080"), bad: values("0", badValue), with: with(ports(udp(53)))},
			{key: linodePrefix + "hostname-only-ingress", good: values("true", "false"), bad: values("yes"), with: with(linodeProxyOn)},
			{key: linodePrefix + "reserved-ipv4", good: values(reserved(1), reserved(2))},
			{key: linodePrefix + "nodebalancer-id", good: values(strconv.Itoa(fakecloud.LinodeSpareBalancer)), bad: values("0", badValue)},
			{key: linodePrefix + "nodebalancer-type", good: values("premium", "common")},
			{key: linodePrefix + "throttle", good: values("5", "99")},
			{key: linodePrefix + "tags", good: values("shop,edge")},
			{key: linodePrefix + "firewall-id", good: values(strconv.Itoa(fakecloud.LinodeFirewall))},
			{
				key:  linodePrefix + "firewall-acl",
				good: values(`{"allowList": {"ipv4": ["192.0.2.0/24"]}}`, `{"denyList": {"ipv4": ["192.0.2.1/32"]}}`),
			},
			{key: linodeCheckType, good: values("http", "none"), bad: values("HTTP", "http_body")},
			{key: linodePrefix + "check-path", good: values("/healthz"), with: with(set(linodeCheckType, "http"))},
			{key: linodePrefix + "check-body", good: values("ok"), with: with(set(linodeCheckType, "http_body"))},
			{key: linodePrefix + "frontend-ipv6-range", good: values("2001:db8:1::/64")},
		},
		samplesOf(linodePrefix, "true", "preserve", "retain-reserved-ipv4", "enable-ipv6-ingress", "enable-ipv6-backends", "check-passive"),
		samplesOf(linodePrefix, "4", "check-interval", "check-timeout", "check-attempts", "frontend-subnet-id", "backend-subnet-id"),
		samplesOf(linodePrefix, "cluster", "frontend-vpc-name", "frontend-subnet-name", "backend-vpc-name", "backend-subnet-name"),
		samplesOf(linodePrefix, "10.0.0.0/30", "frontend-ipv4-range", "backend-ipv4-range"),
	),
	scenarios: []scenario{
		{"PROXY off beside a bad value", []step{
			do("create", linodeProxyOn),
			do("off", unset(linodeProxy), linodeBadInterval),
			do("repair", unset(linodeInterval)),
		}},
		{"which PROXY key wins", []step{
			do("create", set(linodeOldProxy, "v1")),
			do("the default", linodeProxyOn),
			do("the port's own", set(linodePort443, `{"proxy-protocol": "none"}`)),
			do("a bad one that no port reads", set(linodeOldProxy, badValue)),
		}},
		{"TLS", []step{
			do("create", linodeTLS),
			do("off beside a bad value", unset(linodePort443), linodeBadInterval),
			do("repair", unset(linodeInterval)),
			do("certificate again", linodeTLS),
			do("l4-mode", set(api.AnnotationL4Mode, "true"), unset(linodePort443)),
		}},
		{"PROXY with UDP", []step{
			do("create", linodeProxyOn, ports(tcp(80), udp(53))),
			do("the intent instead", unset(linodeProxy), set(api.AnnotationProxyProtocol, "true")),
		}},
		{"TCP for a UDP port", []step{do("create", ports(udp(53)), set(linodeProtocol, "tcp"))}},
		{"a key for no port", []step{do("create", set(linodePrefix+"port-8443", badValue))}},
		// On a live Service that has a firewall, this value makes the controller panic.
		{"an ACL with no list", []step{do("create", set(linodePrefix+"firewall-acl", "{}"))}},
		{"preserved", []step{do("create", set(linodePrefix+"preserve", "true"))}},
		{"spec.loadBalancerIP", []step{do("create", loadBalancerIP(reserved(3)))}},
	},
}

// createLinodeSecret holds no real key: the controller passes the text on, and the fake only wants it to be there.
func createLinodeSecret(t *testing.T, r *rig) {
	_, err := r.Client.CoreV1().Secrets(fixture.New().Namespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: linodeSecret},
		StringData: map[string]string{corev1.TLSCertKey: "certificate", corev1.TLSPrivateKeyKey: "key"},
	}, metav1.CreateOptions{})
	must(t, err)
}
