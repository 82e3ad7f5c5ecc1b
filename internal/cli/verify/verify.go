// Package verify judges LoadBalancer Services by real traffic. It chooses what to call (facts.go), has a pod make the
// calls (pod.go, and package probe inside it), and judges what that saw (verdict.go, with no client or clock).
package verify

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cli/status"
	"github.com/lbshim/lbshim/internal/cli/verify/probe"
	"github.com/lbshim/lbshim/internal/finding"
)

const namespacesAtOnce = 10

// Options say which Services to verify, and with what.
type Options struct {
	status.Options
	// Image replaces the release's, and PullSecret its pull secrets.
	Image, PullSecret string
	// Timeout is for one pod, from its creation to its results.
	Timeout time.Duration
	// Progress is told of each pod's steps.
	Progress *log.Logger
}

type runner struct {
	Options
	client    kubernetes.Interface
	image     image
	installed bool
}

// Run verifies the Services. Its only writes are the pods that it makes and removes.
func Run(ctx context.Context, client kubernetes.Interface, options Options) (*Report, error) {
	state, err := status.Run(ctx, client, options.Options)
	if err != nil {
		return nil, err
	}
	report := &Report{Services: []Service{}, Problems: []Problem{}}
	if len(state.Services) == 0 {
		return report, kube.RefuseMissingNamespace(ctx, client, options.Namespace)
	}
	r := &runner{Options: options, client: client, installed: state.Installed}
	if r.image, err = chooseImage(ctx, client, options, state.Release); err != nil {
		return nil, err
	}

	namespaces := byNamespace(state.Services)
	verified, failures := make([][]Service, len(namespaces)), make([]error, len(namespaces))
	var group errgroup.Group
	group.SetLimit(namespacesAtOnce)
	for i, services := range namespaces {
		group.Go(func() error {
			verified[i], failures[i] = r.verifyNamespace(ctx, services)
			return nil
		})
	}
	_ = group.Wait()
	if ctx.Err() != nil {
		failures = slices.DeleteFunc(failures, func(err error) bool { return !errors.Is(err, errLeftBehind) })
		if len(failures) == 0 {
			return nil, ctx.Err()
		}
		return nil, errors.Join(failures...)
	}
	for i, err := range failures {
		report.Services = append(report.Services, verified[i]...)
		if err != nil {
			report.Problems = append(report.Problems, Problem{Namespace: namespaces[i][0].Namespace, Message: kube.Explain(err)})
		}
	}
	return report, nil
}

// byNamespace takes Services in the order of their namespaces.
func byNamespace(services []status.Service) (groups [][]status.Service) {
	for i, svc := range services {
		if i == 0 || svc.Namespace != services[i-1].Namespace {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], svc)
	}
	return groups
}

// verifyNamespace returns every Service even with an error, as unknown.
func (r *runner) verifyNamespace(ctx context.Context, services []status.Service) ([]Service, error) {
	ports, err := r.gather(ctx, services)
	verified := make([]Service, len(services))
	for i, svc := range services {
		verified[i] = Service{Namespace: svc.Namespace, Name: svc.Name, Ports: []Port{}, Findings: []finding.Finding{}}
		unknown := func(why string) {
			verified[i].Findings = append(verified[i].Findings, finding.New(finding.Warning, codeUnknown, "spec.ports", "%s", why))
		}
		switch {
		case err != nil:
			unknown("nothing was seen, as the probe gave no results in this namespace")
		case len(ports[i]) == 0:
			unknown("the Service has no TCP port, and other protocols are not tested")
		default:
			for _, facts := range ports[i] {
				port, findings := judge(facts)
				verified[i].Ports, verified[i].Findings = append(verified[i].Ports, port), append(verified[i].Findings, findings...)
			}
			verified[i].Findings = append(verified[i].Findings, untestedPorts(svc.Object)...)
		}
		finding.Sort(verified[i].Findings)
		verified[i].Result = resultOf(verified[i].Findings)
	}
	return verified, err
}

func untestedPorts(svc *corev1.Service) (notes []finding.Finding) {
	for i, port := range svc.Spec.Ports {
		if port.Protocol != corev1.ProtocolTCP {
			notes = append(notes, finding.New(finding.Note, codeUnknown, fmt.Sprintf("spec.ports[%d]", i),
				"%s port %d was not tested; lbshim status judges its settings", port.Protocol, port.Port))
		}
	}
	return notes
}

// gather returns the facts of each Service's ports.
func (r *runner) gather(ctx context.Context, services []status.Service) ([][]*portFacts, error) {
	namespace := services[0].Namespace
	pods, err := kube.List[*corev1.Pod](ctx, r.client.CoreV1().Pods(namespace).List,
		metav1.ListOptions{FieldSelector: "status.phase=" + string(corev1.PodRunning)}, nil)
	if err != nil {
		return nil, err
	}
	list, err := kube.List[*networkingv1.NetworkPolicy](ctx, r.client.NetworkingV1().NetworkPolicies(namespace).List,
		metav1.ListOptions{}, nil)
	var limits policies
	if err == nil {
		limits = readPolicies(list, podLabels(""))
	} else if !kube.LacksPermission(err) {
		return nil, err
	}

	ports := make([][]*portFacts, len(services))
	var targets []probe.Target
	// Services often share their pods, and each is called once.
	askers := map[probe.Target][]*probe.Result{}
	for i, svc := range services {
		ports[i] = planPorts(svc, pods)
		for _, facts := range ports[i] {
			facts.policies, facts.installed = limits, r.installed
			facts.each(func(target probe.Target, place *probe.Result) {
				if askers[target] = append(askers[target], place); len(askers[target]) == 1 {
					targets = append(targets, target)
				}
			})
		}
	}
	for batch := range slices.Chunk(targets, probe.MaxTargets) {
		results, err := r.runPod(ctx, namespace, batch)
		if err != nil {
			return nil, err
		}
		for i, target := range batch {
			for _, place := range askers[target] {
				*place = results[i]
			}
		}
	}
	return ports, nil
}
