package conformance

import (
	"slices"

	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	hzOldVersion = "v1.20.0"
	hzVersion    = "v1.35.0"

	hzPrefix         = "load-balancer.hetzner.cloud/"
	hzProxy          = hzPrefix + "uses-proxyprotocol"
	hzProtocol       = hzPrefix + "protocol"
	hzCertificates   = hzPrefix + "http-certificates"
	hzDomains        = hzPrefix + "http-managed-certificate-domains"
	hzAlgorithm      = hzPrefix + "algorithm-type"
	hzHostname       = hzPrefix + "hostname"
	hzPrivateTargets = hzPrefix + "use-private-ip"
)

var (
	hzProxyOn     = set(hzProxy, "true")
	hzProxyOff    = set(hzProxy, "false")
	hzHTTP        = set(hzProtocol, "http")
	hzHTTPS       = set(hzProtocol, "https")
	hzCertificate = set(hzCertificates, fakecloud.HetznerCertificate)
	hzManaged     = set(hzPrefix+"certificate-type", "managed")
	hzDomain      = set(hzDomains, "shop.example.com")
	// hzBadAlgorithm stops the controller before it gets to the ports.
	hzBadAlgorithm = set(hzAlgorithm, "random")
)

var hetzner = vendor{
	name:     provider.Hetzner,
	newCloud: fakecloud.NewHetzner,
	samples: slices.Concat(
		[]sample{
			{key: hzProxy, good: values("true", "false", "1"), bad: values("yes")},
			{key: hzProtocol, good: values("http", "HTTPS", "tcp"), bad: values("udp"), with: with(hzCertificate)},
			{key: hzCertificates, good: values(fakecloud.HetznerCertificate, "1"), bad: values("missing"), with: with(hzHTTPS)},
			{key: hzPrefix + "certificate-type", good: values("uploaded", "managed"), bad: values("Managed"), with: with(hzHTTPS, hzCertificate, hzDomain)},
			{key: hzDomains, good: values("shop.example.com,www.example.com"), bad: noBadValue, with: with(hzHTTPS, hzManaged)},
			{key: hzPrefix + "http-managed-certificate-name", good: values("shop"), bad: noBadValue, with: with(hzHTTPS, hzManaged, hzDomain)},
			{key: hzPrefix + "http-managed-certificate-acme-staging", good: values("true"), with: with(hzHTTPS, hzManaged, hzDomain)},
			{key: hzPrefix + "http-redirect-http", good: values("true", "false"), with: with(hzHTTPS, hzCertificate)},
			{key: hzPrefix + "http-sticky-sessions", good: values("true"), with: with(hzHTTP)},
			{key: hzPrefix + "http-cookie-name", good: values("id"), with: with(hzHTTP)},
			{key: hzPrefix + "http-cookie-lifetime", good: values("5m"), bad: values("300"), with: with(hzHTTP)},
			{key: hzPrefix + "http-timeout-idle", good: values("60s"), bad: values("60"), with: with(hzHTTP)},
			{key: hzPrefix + "http-status-codes", good: values("2??,3??"), with: with(hzHTTP)},
			{key: hzPrefix + "health-check-http-domain", good: values("shop.example.com"), with: with(hzHTTP)},
			{key: hzPrefix + "health-check-http-path", good: values("/healthz"), with: with(hzHTTP)},
			{key: hzPrefix + "health-check-http-validate-certificate", good: values("true"), with: with(hzHTTP)},
			{key: hzPrefix + "health-check-protocol", good: values("http", "TCP")},
			{key: hzHostname, good: values("lb.example.com"), bad: values("LB.example.com", "lb.example.com.", "192.0.2.1")},
			{key: hzPrefix + "name", good: values("shop", "renamed"), bad: noBadValue},
			{key: hzPrefix + "location", good: values("nbg1", "hel1")},
			{key: hzPrefix + "network-zone", good: values("eu-central"), with: with(set(hzPrefix+"location", ""))},
			{key: hzPrefix + "type", good: values("lb21", "lb31")},
			{key: hzAlgorithm, good: values("least_connections", "ROUND_ROBIN")},
			{key: hzPrefix + "node-selector", good: values("kubernetes.io/hostname", "tier in (edge)")},
			{key: hzPrefix + "private-ipv4", good: values("10.0.1.7", "10.0.1.8")},
			{key: hzPrefix + "private-subnet-ip-range", good: values("10.0.128.0/17")},
		},
		samplesOf(hzPrefix, "true", "disable-public-network", "ipv6-disabled", "disable-private-ingress", "use-private-ip"),
		samplesOf(hzPrefix, "3", "health-check-port", "health-check-retries", "id"),
		samplesOf(hzPrefix, "15s", "health-check-interval", "health-check-timeout"),
		samplesOf(hzPrefix, "lb.example.com", "ipv4-rdns", "ipv6-rdns"),
		samplesOf(hzPrefix, "192.0.2.1", "ipv4"),
		samplesOf(hzPrefix, "2001:db8::ffff", "ipv6"),
	),
	scenarios: []scenario{
		{"PROXY key deleted", []step{
			do("create", hzProxyOn),
			do("delete the key", unset(hzProxy)),
			do("add a port", ports(tcp(80), tcp(443), tcp(8080))),
			do("off", hzProxyOff),
		}},
		{"PROXY off beside a bad value", []step{
			do("create", hzProxyOn),
			do("off", hzProxyOff, hzBadAlgorithm),
			do("repair", unset(hzAlgorithm)),
		}},
		{"TLS", []step{
			do("create", hzHTTPS, hzCertificate),
			do("PROXY too", hzProxyOn),
			do("off beside a bad value", unset(hzProtocol, hzCertificates), hzProxyOff, hzBadAlgorithm),
			do("repair", unset(hzAlgorithm)),
			do("managed certificate", hzHTTPS, hzManaged, hzDomain),
			do("l4-mode", set(api.AnnotationL4Mode, "true"), unset(hzProtocol)),
		}},
		{"TLS without a certificate", []step{do("create", hzHTTPS)}},
		{"redirect without TLS", []step{do("create", hzHTTP, set(hzPrefix+"http-redirect-http", "true"))}},
		{"certificate check on a TCP check", []step{do("create", set(hzPrefix+"health-check-http-validate-certificate", badValue))}},
		{"PROXY with UDP", []step{do("create", hzProxyOn, ports(tcp(80), udp(53)))}},
		{"PROXY behind a hostname", []step{
			do("create", hzProxyOn, set(hzHostname, "lb.example.com")),
			do("addresses again", unset(hzHostname)),
		}},
		{"spec.loadBalancerIP", []step{do("create", loadBalancerIP(reserved(1)))}},
	},
}
