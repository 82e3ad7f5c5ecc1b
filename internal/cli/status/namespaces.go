package status

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/policy"
)

// readNamespaces gets the labels that rules select by.
func (r *reader) readNamespaces(ctx context.Context) error {
	if !slices.ContainsFunc(r.cfg.Policy.Rules, func(rule config.Rule) bool { return rule.NamespaceSelector != nil }) {
		return nil
	}
	r.namespaceLabels, r.hiddenNamespaces = map[string]map[string]string{}, map[string]bool{}
	namespaces := r.client.CoreV1().Namespaces()
	all, err := kube.List[*corev1.Namespace](ctx, namespaces.List, metav1.ListOptions{}, nil)
	for _, namespace := range all {
		r.namespaceLabels[namespace.Name] = namespace.Labels
	}
	if !kube.LacksPermission(err) {
		return err
	}
	needed := sets.New[string]()
	for _, svc := range r.services {
		if r.asked(svc) {
			needed.Insert(svc.Namespace, policy.GatewayNamespace(svc))
		}
	}
	var refusal error
	for _, name := range sets.List(needed.Delete("")) {
		switch namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{}); {
		case err == nil:
			r.namespaceLabels[name] = namespace.Labels
		case kube.LacksPermission(err):
			r.hiddenNamespaces[name], refusal = true, err
		case !apierrors.IsNotFound(err):
			return err
		}
	}
	return r.doWithout(refusal, "rules with a namespaceSelector are not checked")
}
