package doctor

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/lbshim/lbshim/internal/cli/kube"
)

// dataplane is a program that routes pods' traffic to Services, and so decides whether ipMode has any effect.
type dataplane struct {
	name string
	// containers and images are patterns for a container's name and for the last part of its image's name.
	containers, images []string
	// since is the first version that honours ipMode, or empty when none is known to. except is a later one that does not.
	since, except string
	// handles and leaves match the settings that make it route Services, and that make it leave them to kube-proxy.
	handles, leaves *regexp.Regexp
}

var (
	kubeProxy = &dataplane{name: "kube-proxy", containers: []string{"kube-proxy"},
		images: []string{"kube-proxy", "kube-proxy-*64"}, since: "1.30"}
	cilium = &dataplane{name: "Cilium", containers: []string{"cilium-agent"}, images: []string{"cilium"},
		since: "1.17", except: "1.18.0",
		handles: setting("kube-proxy-replacement|enable-node-port", "true|strict"),
		leaves:  setting("kube-proxy-replacement", "false|disabled")}
	// Calico routes Services with kube-proxy's own code, and 3.29.2 is the first with that of 1.30.
	calico = &dataplane{name: "Calico's eBPF mode", containers: []string{"calico-node"}, since: "3.29.2",
		handles: setting("(FELIX_)?BPFEnabled", "true"), leaves: setting("bpfEnabled", "false")}

	dataplanes = []*dataplane{
		kubeProxy, cilium, calico,
		{name: "Antrea", containers: []string{"antrea-agent"}, images: []string{"antrea-agent-*", "antrea-ub*"}, since: "2.0"},
		{name: "kube-router", containers: []string{"kube-router"}, images: []string{"kube-router"}, since: "2.9"},
		{name: "OVN-Kubernetes", containers: []string{"ovnkube-*"}, images: []string{"ovn-kube*"}},
	}

	gateOn, gateOff = setting("LoadBalancerIPMode", "true"), setting("LoadBalancerIPMode", "false")
)

// setting matches a flag, a variable, or a line of YAML or JSON that is no comment.
func setting(names, values string) *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[^#\n]*\b(` + names + `)"?[:=] *"?(` + values + `)\b`)
}

func (c *checker) checkDataplane(ctx context.Context) Result {
	agents, err := c.findAgents(ctx)
	if err != nil {
		return result(Unknown, "%s", kube.Explain(err))
	}
	return judgeDataplanes(agents)
}

func judgeDataplanes(agents []agent) Result {
	besideKubeProxy := slices.ContainsFunc(agents, func(a agent) bool { return a.dataplane == kubeProxy })
	found := map[string]Result{}
	for _, a := range slices.DeleteFunc(agents, agent.leavesServices) {
		verdict := a.judge(besideKubeProxy)
		found[verdict.Message] = verdict
	}
	if len(found) == 0 {
		return result(Unknown, "found no kube-proxy, and no Cilium, Calico, Antrea, kube-router or OVN-Kubernetes in its place").
			fix("lbshim verify shows which way a pod's call goes")
	}
	messages := slices.Sorted(maps.Keys(found))
	rank := []Status{Pass, Unknown, Warn, Fail}
	worst := found[slices.MaxFunc(messages, func(a, b string) int {
		return slices.Index(rank, found[a].Status) - slices.Index(rank, found[b].Status)
	})]
	worst.Message = strings.Join(messages, "; ")
	return worst
}

func (d *dataplane) runsIn(container corev1.Container) bool {
	name, _ := splitImage(container.Image)
	return matchesAny(d.containers, container.Name) || matchesAny(d.images, name)
}

func (a agent) handlesServices() bool { return a.handles != nil && a.handles.MatchString(a.settings) }

func (a agent) leavesServices() bool {
	// Calico's eBPF mode is off unless something turns it on.
	return !a.handlesServices() && (a.leaves != nil && a.leaves.MatchString(a.settings) || a.dataplane == calico && !a.unread)
}

func (a agent) judge(besideKubeProxy bool) Result {
	if a.since == "" {
		return result(Warn, "%s apparently ignores ipMode", a.name).
			fix("keep your workaround until lbshim verify shows that a pod's call passes through the load balancer")
	}
	_, tag := splitImage(a.image)
	running, err := version.ParseGeneric(tag)
	if err != nil {
		return result(Unknown, "%s honours ipMode from %s, but its image shows no version", a.name, a.since)
	}
	const managed = "; where the cloud manages it, upgrade the cluster"
	honours := result(Pass, "%s %s honours ipMode", a.name, running)
	ignores := result(Fail, "%s %s ignores ipMode", a.name, running).fix("upgrade %s to %s or later"+managed, a.name, a.since)
	switch hasGate := a.dataplane == kubeProxy && running.AtLeast(version.MajorMinor(1, 29)); {
	case a.except != "" && running.EqualTo(version.MustParseGeneric(a.except)):
		ignores = ignores.fix("upgrade %s past %s"+managed, a.name, a.except)
	case hasGate && gateOff.MatchString(a.settings):
		return ignores.fix("turn its LoadBalancerIPMode feature gate on")
	case running.AtLeast(version.MustParseGeneric(a.since)), hasGate && gateOn.MatchString(a.settings):
		return honours
	case hasGate && a.unread:
		ignores.Status = Unknown
		ignores.Message += " unless its config file, which could not be read, turns the LoadBalancerIPMode gate on"
	}
	if a.dataplane != kubeProxy && !a.handlesServices() && (besideKubeProxy || a.dataplane == calico) {
		ignores.Status = Warn
		ignores.Message += ", which matters if it handles Services in kube-proxy's place"
	}
	return ignores
}

// splitImage turns host:5000/path/name:tag@digest into name and tag.
func splitImage(image string) (name, tag string) {
	image, _, _ = strings.Cut(image, "@")
	name, tag, _ = strings.Cut(path.Base(image), ":")
	return name, tag
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
