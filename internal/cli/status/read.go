package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/provider"
)

// Options say which Services to report on, and under which config.
type Options struct {
	// Namespace is empty for all, and Name for all in Namespace.
	Namespace, Name string
	// ReleaseNamespace is searched for when empty.
	ReleaseNamespace string
	// Config and Provider, when set, replace the installed ones.
	Config   *config.Config
	Provider provider.Name
}

// reader fills a snapshot, doing without what the user may not read and the answer does not hang on.
type reader struct {
	Options
	snapshot
	client  kubernetes.Interface
	release *kube.Release
	report  Report
	// partial is set when only one namespace's Services could be read.
	partial bool
	// otherTypes are the Services that are not LoadBalancers.
	otherTypes map[types.UID]bool
}

// Run reads the cluster and writes nothing.
func Run(ctx context.Context, client kubernetes.Interface, options Options) (*Report, error) {
	r := &reader{Options: options, client: client, report: Report{Pools: []ipam.Use{}, Notes: []string{}}}
	for _, step := range []func(context.Context) error{
		r.readServices, r.readRelease, r.chooseConfig, r.readNodes, r.readNamespaces, r.readEvents, r.readPools,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	r.report.Services = r.describeAll(r.asked)
	if r.Name != "" && len(r.report.Services) == 0 {
		return nil, fmt.Errorf("there is no LoadBalancer Service %q in namespace %q", r.Name, r.Namespace)
	}
	for _, svc := range r.report.Services {
		if r.Name == "" && svc.overruled {
			r.note("%s/%s stays Proxy: %s", svc.Namespace, svc.Name, svc.Message)
		} else if r.Name == "" && svc.Reason.WaitsForEvidence() {
			r.note("%s/%s stays %s: %s", svc.Namespace, svc.Name, cmp.Or(string(svc.Wanted), "as it is"), svc.Message)
		}
	}
	return &r.report, nil
}

func (r *reader) asked(svc *corev1.Service) bool {
	return (r.Namespace == "" || svc.Namespace == r.Namespace) && (r.Name == "" || svc.Name == r.Name)
}

func (r *reader) note(format string, args ...any) {
	r.report.Notes = append(r.report.Notes, fmt.Sprintf(format, args...))
}

// doWithout turns a missing permission into a note on its effect.
func (r *reader) doWithout(err error, effect string) error {
	if kube.LacksPermission(err) {
		r.note("%s (%s)", effect, kube.Explain(err))
		return nil
	}
	return err
}

// readServices tries every namespace first, since conflicts and pools span them.
func (r *reader) readServices(ctx context.Context) error {
	r.otherTypes = map[types.UID]bool{}
	list := func(namespace string) ([]*corev1.Service, error) {
		return kube.List(ctx, r.client.CoreV1().Services(namespace).List, metav1.ListOptions{}, func(svc *corev1.Service) bool {
			r.otherTypes[svc.UID] = svc.Spec.Type != corev1.ServiceTypeLoadBalancer
			return !r.otherTypes[svc.UID]
		})
	}
	var err error
	if r.services, err = list(""); kube.LacksPermission(err) && r.Namespace != "" {
		r.partial = true
		r.note("conflicts with other namespaces and pool use are not shown, as you may not list their Services")
		r.services, err = list(r.Namespace)
	}
	if slices.ContainsFunc(r.services, ipmode.Dropped) {
		r.note("this API server drops ipMode, so lbshim cannot set it; see lbshim doctor")
	}
	return err
}

func (r *reader) readRelease(ctx context.Context) error {
	var err error
	r.release, err = kube.FindRelease(ctx, r.client, r.ReleaseNamespace)
	switch {
	case errors.Is(err, kube.ErrNotInstalled):
		r.note("%s: this is a preview of what it would do", err)
		return nil
	case err != nil && (r.Config != nil || r.Provider != ""):
		return r.doWithout(err, "this is a preview, as the installed config is not known")
	case kube.LacksPermission(err):
		return fmt.Errorf("%w, or preview with --config or --provider", err)
	case err != nil:
		return err
	}
	r.report.Installed, r.report.Release = true, r.release.String()
	if r.running, err = r.release.Config(); r.Config == nil {
		return err
	}
	return nil
}

func (r *reader) chooseConfig(context.Context) error {
	switch {
	case r.Config != nil:
		r.cfg = r.Config
	case r.running != nil:
		r.cfg = r.running
	default:
		r.cfg = config.Default()
	}
	if r.Provider != "" {
		var err error
		if r.cfg, err = r.cfg.WithProvider(r.Provider); err != nil {
			return err
		}
	}
	for _, warning := range r.cfg.Warnings() {
		r.note("probable mistake in the config: %s", warning)
	}
	r.report.Preview = r.cfg != r.running || r.cfg.IPMode.Action != config.ActionPatch
	if r.report.Installed && r.cfg != r.running {
		r.note("this is a preview with your flags in place of the config of %s", r.release)
	} else if action := r.cfg.IPMode.Action; action != config.ActionPatch {
		r.note("ipMode.action is %s: this is a preview of what patch would do", action)
	}
	return nil
}

func (r *reader) readNodes(ctx context.Context) error {
	if r.cfg.Provider != provider.Auto {
		return nil
	}
	nodes, err := kube.Nodes(ctx, r.client)
	if kube.LacksPermission(err) {
		return fmt.Errorf("%w; name the provider with --provider", err)
	}
	r.detected = cluster.Detect(r.cfg.Providers(), nodes)
	return err
}

func (r *reader) readNamespaces(ctx context.Context) error {
	if !slices.ContainsFunc(r.cfg.Policy.Rules, func(rule config.Rule) bool { return rule.NamespaceSelector != nil }) {
		return nil
	}
	r.namespaceLabels = map[string]map[string]string{}
	var namespaces []*corev1.Namespace
	var err error
	if r.Namespace == "" {
		namespaces, err = kube.List[*corev1.Namespace](ctx, r.client.CoreV1().Namespaces().List, metav1.ListOptions{}, nil)
	} else {
		namespaces = make([]*corev1.Namespace, 1)
		namespaces[0], err = r.client.CoreV1().Namespaces().Get(ctx, r.Namespace, metav1.GetOptions{})
	}
	for _, namespace := range namespaces {
		r.namespaceLabels[namespace.Name] = namespace.Labels
	}
	return r.doWithout(err, "namespaces are taken to have no labels")
}

// readEvents tells who set a Proxy that lbshim does not hold, and whether a Service's last sync failed.
func (r *reader) readEvents(ctx context.Context) error {
	if !slices.ContainsFunc(r.services, func(svc *corev1.Service) bool {
		return r.asked(svc) && ipmode.HasIP(svc) && !ipmode.Held(svc) &&
			(ipmode.Current(svc) == corev1.LoadBalancerIPModeProxy || len(ipmode.Triggers(svc, r.selection(svc))) > 0)
	}) {
		return nil
	}
	events, err := kube.List[*corev1.Event](ctx, r.client.CoreV1().Events(r.Namespace).List,
		metav1.ListOptions{FieldSelector: cluster.ServiceEvents}, nil)
	r.history = history{}
	for _, event := range events {
		r.history.add(event)
	}
	return r.doWithout(err, "failed syncs and a handover to the vendor cannot be seen")
}

func (r *reader) readPools(ctx context.Context) error {
	if r.partial || !slices.ContainsFunc(r.cfg.Pools, func(pool config.Pool) bool { return pool.Allocates() }) {
		return nil
	}
	var claims []ipam.Claim
	var err error
	if r.release != nil {
		claims, err = ipam.NewStore(r.client, r.release.Namespace).List(ctx)
	}
	r.report.Pools = ipam.Uses(r.cfg, claims, r.services, r.selection)
	for _, held := range claims {
		if r.Name == "" && r.otherTypes[held.UID] {
			r.note("%s stays claimed by %s/%s, which is no longer a LoadBalancer; to free it, "+
				"delete that Service or remove the address from it",
				held.Address, finding.Plain(held.Namespace), finding.Plain(held.Name))
		}
	}
	return r.doWithout(err, "pool use leaves out addresses that are claimed and not yet in use")
}
