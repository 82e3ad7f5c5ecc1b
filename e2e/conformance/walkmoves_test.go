package conformance

import corev1 "k8s.io/api/core/v1"

// walkGround is one controller, the Services that a walk starts with, and the edits that it picks from.
// An edit that is listed twice comes twice as often.
type walkGround struct {
	vendor        *vendor
	version       string
	births, moves []step
}

var walkGrounds = []walkGround{
	{&digitalOcean, doVersion, doBirths, doMoves},
	{&hetzner, hzOldVersion, hzBirths, hzMoves},
	{&hetzner, hzVersion, hzBirths, hzMoves},
	{&linode, linodeVersion, linodeBirths, linodeMoves},
	{&scaleway, scwOldVersion, scwBirths, scwMoves},
	{&scaleway, scwVersion, scwBirths, scwMoves},
}

// walkMoves use no vendor's key.
var walkMoves = []step{
	do("touch", touch),
	do("third port", ports(tcp(80), tcp(443), tcp(8080))),
	do("two ports", ports(tcp(80), tcp(443))),
	do("NodePort", ofType(corev1.ServiceTypeNodePort)),
	do("LoadBalancer", ofType(corev1.ServiceTypeLoadBalancer)),
	do("LoadBalancer", ofType(corev1.ServiceTypeLoadBalancer)),
	do("LoadBalancer", ofType(corev1.ServiceTypeLoadBalancer)),
}

var (
	doBirths = []step{
		do("with PROXY", doRegional, doProxyOn), do("network", doNetworkKind),
		do("with TLS", doRegional, doCertificate), do("with no type"),
	}
	doMoves = []step{
		do("PROXY on", doProxyOn), do("PROXY off", set(doProxy, "false")), do("no PROXY key", unset(doProxy)),
		do("TLS on", doCertificate), do("TLS off", unset(doCertificateID)),
		do("regional", doRegional), do("regional with PROXY", doRegional, doProxyOn),
		do("network", doNetworkKind), do("no type", unset(doType)),
		do("hostname", set(doPrefix+"hostname", "lb.example.com")), do("no hostname", unset(doPrefix+"hostname")),
		do("no hostname", unset(doPrefix+"hostname")),
		do("bad size", doBadSize), do("regional with a missing certificate", doRegional, set(doCertificateName, "missing")),
		do("repair", unset(doSizeUnit, doCertificateName)), do("repair", unset(doSizeUnit, doCertificateName)),
		do("repair", unset(doSizeUnit, doCertificateName)),
	}

	hzBirths = []step{do("with PROXY", hzProxyOn), do("with TLS", hzHTTPS, hzCertificate), do("plain")}
	hzMoves  = []step{
		do("PROXY on", hzProxyOn), do("PROXY on", hzProxyOn), do("PROXY off", hzProxyOff), do("PROXY off", hzProxyOff),
		do("no PROXY key", unset(hzProxy)), do("no PROXY key", unset(hzProxy)), do("bad PROXY", set(hzProxy, "yes")),
		do("TLS on", hzHTTPS, hzCertificate), do("TLS off", unset(hzProtocol, hzCertificates)), do("HTTP", hzHTTP),
		do("bad algorithm", hzBadAlgorithm),
		// This one fails the sync only after the ports have changed.
		do("bad target", set(hzPrivateTargets, "yes")),
		do("repair", unset(hzAlgorithm, hzPrivateTargets)), do("repair", unset(hzAlgorithm, hzPrivateTargets)),
		do("repair", unset(hzAlgorithm, hzPrivateTargets)),
	}

	linodeBirths = []step{do("with PROXY", linodeProxyOn), do("with TLS", linodeTLS), do("plain")}
	linodeMoves  = []step{
		do("PROXY on", linodeProxyOn), do("PROXY off", set(linodeProxy, "none")), do("no PROXY key", unset(linodeProxy)),
		do("TLS on", linodeTLS), do("PROXY on one port", set(linodePort443, `{"proxy-protocol": "v1"}`)),
		do("no port key", unset(linodePort443)), do("no port key", unset(linodePort443)),
		// This one fails the sync after port 80 has changed.
		do("bad port key", set(linodePort443, badValue)),
		do("bad interval", linodeBadInterval), do("repair", unset(linodeInterval)), do("repair", unset(linodeInterval)),
	}

	scwBirths = []step{do("with PROXY", scwProxyOn), do("with TLS", scwCertificate), do("plain")}
	scwMoves  = []step{
		do("PROXY on", scwProxyOn), do("PROXY on one port", set(scwProxyV2, "443")),
		do("PROXY off", set(scwProxyV2, "false")), do("no PROXY key", unset(scwProxyV2)),
		do("TLS on", scwCertificate), do("TLS off", unset(scwCertificates)), do("TLS off", unset(scwCertificates)),
		do("bad timeout", scwBadTimeout),
		// This one fails the sync only after the ports have changed.
		do("bad type", set(scwType, "huge")),
		do("repair", unset(scwTimeout, scwType)), do("repair", unset(scwTimeout, scwType)), do("repair", unset(scwTimeout, scwType)),
	}
)
