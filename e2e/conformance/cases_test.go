package conformance

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const badValue = "no such thing!"

// sharedScenarios use no vendor's key.
var sharedScenarios = []scenario{
	{"plain", []step{do("create"), do("add a port", ports(tcp(80), tcp(443), tcp(8080))), do("drop ports", ports(tcp(80)))}},
	{"local traffic", []step{do("create", localTraffic)}},
	{"UDP", []step{do("create", ports(udp(53)))}},
	{"TCP and UDP", []step{do("create", ports(tcp(53), udp(53)))}},
	{"SCTP", []step{do("create", ports(port(corev1.ProtocolSCTP, 9000)))}},
	{"no node ports", []step{do("create", withoutNodePorts)}},
	{"Service type", []step{
		do("create", set(api.AnnotationProxyProtocol, "true")),
		do("NodePort", ofType(corev1.ServiceTypeNodePort)),
		do("LoadBalancer again", ofType(corev1.ServiceTypeLoadBalancer)),
		do("ClusterIP", ofType(corev1.ServiceTypeClusterIP)),
	}},
	intentAtBirth(api.AnnotationProxyProtocol, "true", "none", "v1", "v2"),
	intentAtBirth(api.AnnotationProxyProtocol, "v1"),
	intentAtBirth(api.AnnotationProxyProtocol, "v2", "v1"),
	intentLater(api.AnnotationProxyProtocol, "true"),
	intentAtBirth(api.AnnotationL4Mode, "true", "false"),
	intentAtBirth(api.AnnotationL4Mode, "false", "true"),
	intentLater(api.AnnotationL4Mode, "false"),
	intentAtBirth(api.AnnotationPreserveClientIP, "true", "false", "true"),
	intentLater(api.AnnotationPreserveClientIP, "true"),
}

// intentAtBirth creates a Service with the first value, changes it to each of the others, and removes it.
func intentAtBirth(key string, values ...string) scenario {
	s := scenario{name: key + "=" + values[0], steps: []step{do("create", set(key, values[0]))}}
	for _, value := range values[1:] {
		s.steps = append(s.steps, do("set "+value, set(key, value)))
	}
	s.steps = append(s.steps, do("remove", unset(key)))
	return s
}

func intentLater(key, value string) scenario {
	return scenario{key + " later", []step{do("create"), do("set "+value, set(key, value)), do("remove", unset(key))}}
}

func describe(t *testing.T, v *vendor) provider.Description {
	providers, err := provider.NewSet(provider.Settings{})
	must(t, err)
	all := providers.Describe()
	return all[slices.IndexFunc(all, func(d provider.Description) bool { return d.Name == v.name })]
}

// keyScenarios tries every key on a live load balancer, and its bad and empty values on new ones too.
func keyScenarios(t *testing.T, v *vendor, description provider.Description) []scenario {
	for _, key := range description.Keys {
		if !slices.ContainsFunc(v.samples, func(s sample) bool { return cmp.Or(s.family, s.key) == key.Name }) {
			t.Errorf("%s has no sample", key.Name)
		}
	}
	var scenarios []scenario
	for _, s := range v.samples {
		name := strings.TrimPrefix(s.key, description.KeyPrefixes[0])
		create := func(value string) step {
			return do("create", append(slices.Clone(s.with), set(s.key, value))...)
		}
		suspect := append(slices.Clone(s.bad), "")
		if s.bad == nil {
			suspect = []string{badValue, ""}
		}
		live := scenario{name, []step{create(s.good[0])}}
		for _, value := range slices.Concat(s.good[1:], suspect) {
			live.steps = append(live.steps, do("set "+cmp.Or(value, "empty"), set(s.key, value)))
		}
		live.steps = append(live.steps, do("remove", unset(s.key)))
		scenarios = append(scenarios, live)
		for _, value := range suspect {
			scenarios = append(scenarios, scenario{name + "=" + value, []step{create(value)}})
		}
	}
	return scenarios
}

// samplesOf gives several keys the same good value.
func samplesOf(prefix, good string, names ...string) []sample {
	samples := make([]sample, len(names))
	for i, name := range names {
		samples[i] = sample{key: prefix + name, good: []string{good}}
	}
	return samples
}

func values(list ...string) []string { return list }

func with(changes ...fixture.Option) []fixture.Option { return changes }
