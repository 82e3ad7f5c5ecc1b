package cluster

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

func TestUnrecognisedNodesHideAProviderOnlyByOutnumberingIt(t *testing.T) {
	for providerIDs, want := range map[string]provider.Name{
		"hcloud://1 virtual-kubelet://a":                 "hetzner",
		"hcloud://1 virtual-kubelet://a edge://b bare":   "hetzner",
		"hcloud://1 hrobot://2 edge://a edge://b":        "hetzner",
		"hcloud://1 unknown-cloud://a unknown-cloud://b": "",
		"hcloud://1 schemeless-a schemeless-b":           "",
		"hcloud://1 hcloud://2 scaleway://3":             "",
		"edge://a":                                       "",
	} {
		var nodes []*corev1.Node
		for id := range strings.FieldsSeq(providerIDs) {
			nodes = append(nodes, &corev1.Node{Spec: corev1.NodeSpec{ProviderID: id}})
		}
		if got := Detect(config.Default().Providers(), nodes); got != want {
			t.Errorf("%s: detected %q, want %q", providerIDs, got, want)
		}
	}
}
