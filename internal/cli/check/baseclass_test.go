package check

import (
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/cli/manifest"
)

func TestSpellingOutTheClassThatTheClusterAddsIsNoChange(t *testing.T) {
	const class = "service.k8s.aws/nlb"
	bare := service("shop", "web", "")
	for _, tc := range []struct {
		name, added, base string
		denied            bool
	}{
		{"the cluster adds it", class, bare, false},
		{"it adds another", "eks.amazonaws.com/nlb", bare, true},
		{"it adds none", "none", bare, true},
		{"an export shows that it has none", class, strings.Replace(bare, "metadata:", "metadata:\n  uid: a", 1), true},
	} {
		base := &Base{files: []*manifest.File{manifest.Parse("base", []byte(tc.base))}}
		config := "{apiVersion: lbshim.io/v1, kind: Config, provider: aws, providerDefaults: {default-load-balancer-class: " + tc.added + "}}"
		got := run(t, config, Options{Base: base}, bare+"  loadBalancerClass: "+class+"\n").Services[0]
		if got.Denied != tc.denied || !tc.denied && len(got.Findings) > 0 {
			t.Errorf("%s: denied is %t, with %v", tc.name, got.Denied, got.Findings)
		}
	}
}
