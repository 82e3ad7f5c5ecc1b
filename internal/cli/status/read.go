package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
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
	// OnlyViolators leaves out the Services that are known to break no rule.
	OnlyViolators bool
}

// reader fills a snapshot, doing without what the user may not read and the answer does not hang on.
type reader struct {
	Options
	snapshot
	client  kubernetes.Interface
	release *kube.Release
	report  Report
	// otherTypes are the Services that are not LoadBalancers.
	otherTypes map[types.UID]bool
	// namedType is that of the one Service that was asked about, if it exists.
	namedType corev1.ServiceType
}

// Run reads the cluster and writes nothing.
func Run(ctx context.Context, client kubernetes.Interface, options Options) (*Report, error) {
	r := &reader{Options: options, client: client, report: Report{Pools: []ipam.Use{}, Notes: []string{}}}
	r.now = time.Now()
	for _, step := range []func(context.Context) error{
		r.readServices, r.readRelease, r.chooseConfig, r.detectProvider, r.readNamespaces, r.readEvents, r.readPools,
		r.readNodeAddresses,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	r.report.Services = r.describeAll(r.asked)
	if r.namedType != "" && len(r.report.Services) == 0 {
		return nil, fmt.Errorf("the Service %q in namespace %q is of type %s, so it has no load balancer",
			r.Name, r.Namespace, r.namedType)
	}
	if r.Name != "" && len(r.report.Services) == 0 {
		return nil, fmt.Errorf("there is no LoadBalancer Service %q in namespace %q", r.Name, r.Namespace)
	}
	r.report.Exceptions = r.exceptions(r.asked, r.Namespace == "")
	if r.OnlyViolators {
		r.report.Services = slices.DeleteFunc(r.report.Services, func(svc Service) bool {
			return len(svc.Violations) == 0 && !svc.MayBreakMore()
		})
	}
	for _, svc := range r.report.Services {
		if r.Name == "" && !r.OnlyViolators {
			r.noteTraffic(svc)
		}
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
			if r.Name != "" && r.asked(svc) {
				r.namedType = svc.Spec.Type
			}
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
