package conformance

import (
	"testing"

	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// vendors are compared at each of their pins.
var vendors = []*vendor{
	&digitalOcean, &hetzner, &linode, &metalLB, &scaleway,
}

// vendor is what the suite needs to run one vendor's controller, and the cases to put to it.
type vendor struct {
	name     provider.Name
	newCloud func() fakecloud.Cloud
	// prepare, when set, runs before the controller first starts.
	prepare func(t *testing.T, r *rig)
	// watch is set for a controller that is no cloud controller manager. It then gets only Cloud.Command's arguments.
	watch func(r *rig) syncWatcher

	// statusOnly is set when there is no cloud, so that a load balancer is no more than a Service's status.
	statusOnly bool

	// base is applied to every Service of the comparison.
	base []fixture.Option
	// samples has a row for every key in lbshim's table.
	samples []sample
	// scenarios are run beside those that all vendors share.
	scenarios []scenario
	// generated maps the keys whose value the controller makes up, such as an ID, to the value to record for it.
	generated map[string]string
}

// sample gives values to try for one key. It is also tried empty, and removed.
type sample struct {
	// key is the annotation. For a family of keys it is one of them, and family is their name in lbshim's table.
	key, family string
	good        []string
	// bad defaults to one value that is no number, boolean, duration, address or name.
	bad []string
	// with is what else the controller needs before it reads the key.
	with []fixture.Option
}

// scenario is the life of one Service. The first step creates it.
type scenario struct {
	name  string
	steps []step
}

// step is one write to a Service.
type step struct {
	name    string
	changes []fixture.Option
}

func do(name string, changes ...fixture.Option) step { return step{name, changes} }
