package doctor

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/lbshim/lbshim/internal/ipmode"
)

const enableIPMode = "upgrade to Kubernetes 1.30 or later, and leave the LoadBalancerIPMode feature gate on; " +
	"on 1.29, turn the gate on"

// checkAPIServer prefers behaviour to the version: a server that keeps ipMode fills it in beside every IP.
func (c *checker) checkAPIServer(context.Context) Result {
	if at := slices.IndexFunc(c.services, ipmode.Dropped); at >= 0 {
		return result(Fail, "the API server drops ipMode: %s has an IP and no ipMode", nameOf(c.services[at])).fix(enableIPMode)
	}
	if at := slices.IndexFunc(c.services, ipmode.HasIP); at >= 0 {
		return result(Pass, "the API server keeps ipMode, as %s shows", nameOf(c.services[at]))
	}
	info, err := c.client.Discovery().ServerVersion()
	if err != nil {
		return couldNotCheck(err)
	}
	return ipModeByVersion(info.GitVersion)
}

func ipModeByVersion(gitVersion string) Result {
	server, err := version.ParseGeneric(gitVersion)
	switch {
	case err != nil:
		return result(Unknown, "no Service has an IP yet, and the version %q says nothing", gitVersion)
	case server.AtLeast(version.MajorMinor(1, 32)):
		return result(Pass, "Kubernetes %s always keeps ipMode", server)
	case server.AtLeast(version.MajorMinor(1, 30)):
		return result(Pass, "Kubernetes %s keeps ipMode by default; no Service has an IP yet to prove it", server)
	case server.AtLeast(version.MajorMinor(1, 29)):
		return result(Fail, "Kubernetes %s drops ipMode by default, and no Service has an IP yet to show otherwise",
			server).fix(enableIPMode)
	}
	return result(Fail, "Kubernetes %s drops ipMode", server).fix(enableIPMode)
}
