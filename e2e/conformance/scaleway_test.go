package conformance

import (
	"net/netip"
	"slices"

	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	scwOldVersion = "v0.32.0"
	scwVersion    = "v0.36.2"

	scwPrefix       = "service.beta.kubernetes.io/scw-loadbalancer-"
	scwProxyV1      = scwPrefix + "proxy-protocol-v1"
	scwProxyV2      = scwPrefix + "proxy-protocol-v2"
	scwSendProxy    = scwPrefix + "send-proxy-v2"
	scwCertificates = scwPrefix + "certificate-ids"
	scwID           = scwPrefix + "id"
	scwPrivate      = scwPrefix + "private"
	scwHostname     = scwPrefix + "use-hostname"
	scwCheckType    = scwPrefix + "health-check-type"
	scwSticky       = scwPrefix + "sticky-sessions"
	scwCookieName   = scwPrefix + "sticky-sessions-cookie-name"
	scwTimeout      = scwPrefix + "timeout-server"
	scwType         = scwPrefix + "type"
)

var (
	scwProxyOn     = set(scwProxyV2, "true")
	scwCertificate = set(scwCertificates, "443:"+fakecloud.ScalewayCertificate)
	scwHTTP        = set(scwPrefix+"protocol-http", "true")
	scwChecksHTTP  = set(scwCheckType, "http")
	// scwBadTimeout stops the controller before it changes a port.
	scwBadTimeout = set(scwTimeout, "30")
)

func scwReservedID(n byte) string { return fakecloud.ScalewayIPID(netip.MustParseAddr(reserved(n))) }

var scaleway = vendor{
	name:      provider.Scaleway,
	newCloud:  fakecloud.NewScaleway,
	generated: map[string]string{scwID: "fr-par-1/generated"},
	samples: slices.Concat(
		[]sample{
			{key: scwProxyV2, good: values("true", "443", "*", "1", "80, 443", "0x50", "false"), bad: values("yes", "0", "80,x")},
			{key: scwProxyV1, good: values("true", "80", "false"), bad: values("yes")},
			{key: scwSendProxy, good: values("true", "443", "1", "false"), bad: values("*")},
			{key: scwPrefix + "protocol-http", good: values("true", "80", "false")},
			{key: scwPrefix + "http-backend-tls", good: values("true", "443"), with: with(scwHTTP, scwCertificate)},
			{key: scwPrefix + "http-backend-tls-skip-verify", good: values("true"), with: with(scwHTTP, scwCertificate)},
			{key: scwPrefix + "health-check-from-service", good: values("true"), with: with(localTraffic)},
			{
				key:  scwCertificates,
				good: values(fakecloud.ScalewayCertificate, "443:fr-par-1/"+fakecloud.ScalewayCertificate, "8443:"+fakecloud.ScalewayCertificate),
				bad:  values("https:"+fakecloud.ScalewayCertificate, badValue),
			},
			{key: scwHostname, good: values("true", "false"), bad: values("yes"), with: with(scwProxyOn)},
			{key: scwPrefix + "ip-mode", good: values("Proxy", "VIP"), bad: values("proxy"), with: with(scwProxyOn)},
			{key: scwID, good: values("fr-par-1/ffffffff-0000-4000-8000-000000000000")},
			{key: scwPrefix + "externally-managed", good: values("false")},
			{key: scwPrefix + "ip-ids", good: values(scwReservedID(1), scwReservedID(2))},
			{key: scwPrefix + "flexible-ip-types", good: values("ipv4,ipv6", "IPv4"), bad: values("ipv6")},
			{key: scwPrivate, good: values("true", "false")},
			{key: scwPrefix + "pn-ids", good: values(fakecloud.ScalewayNetwork)},
			{key: scwPrefix + "private-ip-ids", good: values(fakecloud.ScalewayPrivateIP)},
			{key: scwPrefix + "zone", good: values("fr-par-2", "FR-PAR-1")},
			{key: scwType, good: values("LB-GP-M", "lb-s")},
			{key: scwPrefix + "target-node-labels", good: values("tier=edge")},
			{key: scwPrefix + "forward-port-algorithm", good: values("leastconn"), bad: values("LEASTCONN")},
			{key: scwSticky, good: values("table", "cookie", "none"), with: with(scwHTTP, set(scwCookieName, "id"))},
			{key: scwCookieName, good: values("id"), with: with(scwHTTP, set(scwSticky, "cookie"))},
			{key: scwPrefix + "on-marked-down-action", good: values("shutdown_sessions")},
			{key: scwPrefix + "ssl-compatibility-level", good: values("ssl_compatibility_level_modern"), bad: values("modern")},
			{key: scwCheckType, good: values("http", "80:http;443:tcp"), bad: values("HTTP", "80:http")},
			{key: scwPrefix + "health-check-http-code", good: values("204", "80:200;443:204"), with: with(scwChecksHTTP)},
			{key: scwPrefix + "health-check-http-uri", good: values("/healthz"), bad: values("http://a/b"), with: with(scwChecksHTTP)},
			{key: scwPrefix + "health-check-http-method", good: values("HEAD"), bad: values("x:GET"), with: with(scwChecksHTTP)},
			{key: scwPrefix + "health-check-mysql-user", good: values("probe"), bad: values("a:b"), with: with(set(scwCheckType, "mysql"))},
			{key: scwPrefix + "health-check-pgsql-user", good: values("probe"), bad: values("a:b"), with: with(set(scwCheckType, "pgsql"))},
			{key: scwPrefix + "failover-host", good: values("failover.example.com"), with: with(scwHTTP)},
			{key: scwPrefix + "connection-rate-limit", good: values("100"), bad: values(badValue, "-1")},
		},
		samplesOf(scwPrefix, "true", "force-internal-ip", "enable-access-logs", "enable-http3", "health-check-send-proxy"),
		samplesOf(scwPrefix, "1", "health-check-max-retries", "redispatch-attempt-count", "max-connections", "max-retries"),
		samplesOf(scwPrefix, "5s", "health-check-delay", "health-check-timeout", "health-transient-check-delay",
			"timeout-client", "timeout-server", "timeout-connect", "timeout-tunnel", "timeout-queue"),
	),
	scenarios: []scenario{
		{"PROXY off beside a bad value", []step{
			do("create", scwProxyOn),
			do("off", unset(scwProxyV2), scwBadTimeout),
			do("repair", unset(scwTimeout)),
		}},
		{"both PROXY versions", []step{
			do("create", set(scwProxyV1, "80"), set(scwProxyV2, "443")),
			do("one port in both", scwProxyOn),
		}},
		{"the deprecated PROXY key", []step{do("create", set(scwSendProxy, "true"), set(scwProxyV2, "false"))}},
		{"TLS", []step{
			do("create", scwCertificate),
			do("HTTP too", scwHTTP),
			do("off beside a bad value", unset(scwCertificates), scwBadTimeout),
			do("repair", unset(scwTimeout)),
			do("certificate again", scwCertificate),
			do("l4-mode", set(api.AnnotationL4Mode, "true"), unset(scwCertificates, scwPrefix+"protocol-http")),
		}},
		{"PROXY on TCP beside UDP", []step{do("create", scwProxyOn, ports(tcp(53), udp(53)))}},
		{"private", []step{
			do("create", scwProxyOn, set(scwPrivate, "true")),
			do("hostname", set(scwHostname, "true")),
			do("public", unset(scwPrivate, scwHostname)),
		}},
		{"spec.loadBalancerIP", []step{
			do("create", loadBalancerIP(reserved(3))),
			do("another", loadBalancerIP(reserved(4))),
			do("private too", set(scwPrivate, "true")),
			do("neither", loadBalancerIP(""), unset(scwPrivate)),
		}},
		{"externally managed without an ID", []step{do("create", set(scwPrefix+"externally-managed", "true"))}},
	},
}
