package conformance

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/provider"
)

// pin is one release of a vendor's controller.
type pin struct {
	provider                    provider.Name
	version, repository, commit string
}

// pins lists each vendor's releases, oldest first.
var pins = []pin{
	{provider.DigitalOcean, "v0.1.68", "digitalocean/digitalocean-cloud-controller-manager", "cee2339f4fcb9068529a15b40d0f98ba568b9c8f"},
	{provider.Hetzner, "v1.20.0", "hetznercloud/hcloud-cloud-controller-manager", "dfef3663fcb76203e8020e3255df8428d46df3aa"},
	{provider.Hetzner, "v1.35.0", "hetznercloud/hcloud-cloud-controller-manager", "cfbbbd9d6f249e835f4499f4a2aa10ee59b2eb07"},
	{provider.Linode, "v0.9.2", "linode/linode-cloud-controller-manager", "60fb36727ed3b6e25fb54a8215614a231d5bc592"},
	{provider.MetalLB, "v0.16.1", "metallb/metallb", "791dfcc63ced7a6b3e869131eae75e645150fff0"},
	{provider.Scaleway, "v0.32.0", "scaleway/scaleway-cloud-controller-manager", "23fe2173e598e03dc0c5dc2848de9c40c9b0f25c"},
	{provider.Scaleway, "v0.36.2", "scaleway/scaleway-cloud-controller-manager", "24694824282e292e9ad9746d13864029683d9ac7"},
}

func (p pin) String() string { return string(p.provider) + "-" + p.version }

// binary returns the controller's path in dir, if Go stamped it with the pinned commit and a clean work tree.
func (p pin) binary(dir string) (string, error) {
	path := filepath.Join(dir, p.String())
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", p, err)
	}
	stamps := map[string]string{}
	for _, setting := range info.Settings {
		stamps[setting.Key] = setting.Value
	}
	switch commit := stamps["vcs.revision"]; {
	case commit == "":
		return "", fmt.Errorf("%s: it does not say which commit it was built from; want %s of %s", p, p.commit, p.repository)
	case commit != p.commit:
		return "", fmt.Errorf("%s: it was built from commit %s; want %s of %s", p, commit, p.commit, p.repository)
	case stamps["vcs.modified"] != "false":
		return "", fmt.Errorf("%s: it was built from a modified checkout", p)
	}
	return path, nil
}

func TestOnlyThePinnedCommitIsRun(t *testing.T) {
	pinned, binary := requireBinary(t, &digitalOcean, doVersion)
	self, err := os.Executable()
	must(t, err)
	other := pinned
	other.commit = strings.Repeat("0", len(pinned.commit))
	for _, test := range []struct {
		pin          pin
		target, want string
	}{
		{other, binary, "built from commit " + pinned.commit},
		{pinned, self, "does not say which commit"},
		{pinned, os.DevNull, "could not read Go build info"},
		{pinned, "missing", "no such file"},
	} {
		dir := t.TempDir()
		must(t, os.Symlink(test.target, filepath.Join(dir, pinned.String())))
		if _, err := test.pin.binary(dir); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want an error that says %q", test.target, err, test.want)
		}
	}
}
