package conformance

import (
	"slices"

	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	doVersion = "v0.1.68"

	doPrefix          = "service.beta.kubernetes.io/do-loadbalancer-"
	doType            = doPrefix + "type"
	doProxy           = doPrefix + "enable-proxy-protocol"
	doProtocol        = doPrefix + "protocol"
	doCertificateID   = doPrefix + "certificate-id"
	doCertificateName = doPrefix + "certificate-name"
	doPassThrough     = doPrefix + "tls-passthrough"
	doSizeUnit        = doPrefix + "size-unit"
	doSticky          = doPrefix + "sticky-sessions-type"
	doCookieName      = doPrefix + "sticky-sessions-cookie-name"
	doCookieTTL       = doPrefix + "sticky-sessions-cookie-ttl"
	doID              = "kubernetes.digitalocean.com/load-balancer-id"
	doDisown          = "service.kubernetes.io/do-loadbalancer-disown"
)

var (
	doRegional       = set(doType, "REGIONAL")
	doNetworkKind    = set(doType, "REGIONAL_NETWORK")
	doProxyOn        = set(doProxy, "true")
	doCertificate    = set(doCertificateID, fakecloud.DigitalOceanCertificateID)
	doOverridesCheck = set(doPrefix+"override-health-check", "")
	// doBadSize stops the controller, and has nothing to do with PROXY, TLS or the type.
	doBadSize = set(doSizeUnit, "large")
)

var digitalOcean = vendor{
	name:      provider.DigitalOcean,
	newCloud:  func() fakecloud.Cloud { return fakecloud.NewDigitalOcean() },
	generated: map[string]string{doID: "generated"},
	samples: slices.Concat(
		[]sample{
			{key: doType, good: values("REGIONAL", "REGIONAL_NETWORK"), bad: values("regional")},
			{key: doProxy, good: values("true", "false", "1"), bad: values("yes"), with: with(doRegional)},
			{key: doProtocol, good: values("http", "https", "http2", "http3", "tcp"), bad: values("HTTP"), with: with(doRegional, doCertificate)},
			{key: doPrefix + "http-ports", good: values("80", "80,443"), bad: values("80, 443"), with: with(doRegional)},
			{key: doPrefix + "tls-ports", good: values("80", "80,443", "8443"), bad: values("*"), with: with(doRegional, doCertificate)},
			{key: doPrefix + "http2-ports", good: values("443", "80"), with: with(doRegional, doCertificate)},
			{key: doPrefix + "http3-port", good: values("443", "80", "8443"), with: with(doRegional, doCertificate)},
			{key: doCertificateID, good: values(fakecloud.DigitalOceanCertificateID), with: with(doRegional)},
			{key: doCertificateName, good: values(fakecloud.DigitalOceanCertificateName), bad: values("missing"), with: with(doRegional)},
			{key: doPassThrough, good: values("true", "false"), bad: values("yes"), with: with(doRegional)},
			{key: doPrefix + "hostname", good: values("lb.example.com", "LB.example.com"), bad: values("lb.example.com.", "192.0.2.1"), with: with(doRegional)},
			{key: doPrefix + "name", good: values("shop", "renamed")},
			{key: doID, good: values("00000000-0000-4000-8000-000000000000")},
			{key: doPrefix + "network", good: values("EXTERNAL", "INTERNAL")},
			{key: doPrefix + "network-stack", good: values("IPV4", "DUALSTACK"), with: with(doRegional)},
			{key: doPrefix + "ip", good: values("192.0.2.7")},
			{key: doPrefix + "subnet-uuid", good: values("00000000-0000-4000-8000-000000000002")},
			{key: doSizeUnit, good: values("2", "0"), bad: values("large", "-1")},
			{key: doPrefix + "size-slug", good: values("lb-small")},
			{key: doPrefix + "algorithm", good: values("least_connections")},
			{key: doSticky, good: values("cookies", "none"), with: with(doRegional, set(doCookieName, "id"), set(doCookieTTL, "60"))},
			{key: doCookieName, good: values("id"), with: with(doRegional, set(doSticky, "cookies"), set(doCookieTTL, "60"))},
			{key: doCookieTTL, good: values("60"), with: with(doRegional, set(doSticky, "cookies"), set(doCookieName, "id"))},
			{key: doPrefix + "healthcheck-port", good: values("443"), bad: values("8080", "80,443"), with: with(doOverridesCheck)},
			{key: doPrefix + "healthcheck-protocol", good: values("http"), with: with(doOverridesCheck)},
			{key: doPrefix + "healthcheck-path", good: values("/healthz"), with: with(doOverridesCheck)},
			{key: doPrefix + "http-idle-timeout-seconds", good: values("60"), bad: values("-1")},
			{key: doDisown, good: values("false", "true"), with: with(doRegional)},
			{key: "kubernetes.digitalocean.com/firewall-managed", good: values("false")},
		},
		samplesOf(doPrefix, "true", "redirect-http-to-https", "enable-backend-keepalive", "disable-lets-encrypt-dns-records", "override-health-check"),
		samplesOf(doPrefix, "cidr:192.0.2.0/24, ip:192.0.2.1", "allow-rules", "deny-rules"),
		samplesOf(doPrefix+"healthcheck-", "5", "check-interval-seconds", "response-timeout-seconds", "unhealthy-threshold", "healthy-threshold"),
	),
	scenarios: []scenario{
		{"network to regional", []step{
			do("create", doNetworkKind),
			do("regional", doRegional),
			do("regional with a missing certificate", doRegional, set(doCertificateName, "missing")),
			do("repair", unset(doCertificateName)),
		}},
		{"regional to network", []step{
			do("create", doRegional, doProxyOn),
			do("drop type", unset(doType)),
			do("network with a bad size", doNetworkKind, doBadSize),
			do("repair", unset(doSizeUnit)),
		}},
		{"PROXY off beside a bad value", []step{
			do("create", doRegional, doProxyOn),
			do("off", unset(doProxy), doBadSize),
			do("repair", unset(doSizeUnit)),
		}},
		{"TLS", []step{
			do("create", doRegional, doCertificate),
			do("PROXY too", doProxyOn),
			do("passthrough too", set(doPassThrough, "true")),
			do("passthrough alone", unset(doCertificateID, doProxy)),
			do("certificate again", doCertificate, unset(doPassThrough)),
			do("l4-mode", set(api.AnnotationL4Mode, "true"), unset(doCertificateID)),
		}},
		{"TLS without a certificate", []step{do("create", doRegional, set(doProtocol, "https"))}},
		{"HTTP/3 without a certificate", []step{do("create", doRegional, set(doProtocol, "http3"))}},
		{"TLS without port 443", []step{do("create", doRegional, doCertificate, ports(tcp(8443)))}},
		{"a port in two lists", []step{do("create", doRegional, doCertificate, set(doPrefix+"http-ports", "443"), set(doPrefix+"tls-ports", "443"))}},
		{"PROXY and TLS on a network load balancer", []step{do("create", doNetworkKind, doProxyOn, doCertificate)}},
		{"PROXY with no type", []step{do("create", doProxyOn)}},
		{"regional with UDP", []step{do("create", doRegional, ports(tcp(53), udp(53))), do("PROXY", doProxyOn)}},
		{"regional without node ports", []step{do("create", doRegional, withoutNodePorts)}},
		{"both sizes", []step{do("create", set(doSizeUnit, "2"), set(doPrefix+"size-slug", "lb-small"))}},
		{"internal and dual-stack", []step{do("create", doRegional, set(doPrefix+"network", "INTERNAL"), set(doPrefix+"network-stack", "DUALSTACK"))}},
		{"disowned", []step{do("create", doRegional, doProxyOn), do("disown and drop PROXY", set(doDisown, "true"), unset(doProxy))}},
		{"intents on a regional load balancer", []step{
			do("create", doRegional),
			do("client IP", set(api.AnnotationPreserveClientIP, "true")),
			do("PROXY", set(api.AnnotationProxyProtocol, "true")),
			do("HTTP", set(api.AnnotationL4Mode, "false")),
			do("remove", unset(api.AnnotationPreserveClientIP, api.AnnotationProxyProtocol, api.AnnotationL4Mode)),
		}},
	},
}
