package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
)

// ErrNotInstalled means that the cluster, or the namespace that was named, has no release.
var ErrNotInstalled = errors.New("lbshim is not installed")

// Release is one installation.
type Release struct {
	Namespace string
	// Name is also that of the Deployment, the Lease and both webhook configurations.
	Name string
	// TLSSecret holds the serving certificate.
	TLSSecret  string
	HasPatcher bool
	// HoldPolicy is the API version of the hold policy (v1 or v1beta1), none, or empty when the chart is too old to say.
	HoldPolicy string

	configText string
}

// String is namespace/name.
func (r *Release) String() string { return r.Namespace + "/" + r.Name }

// HasWebhook is false for a release that runs the patcher alone.
func (r *Release) HasWebhook() bool { return r.TLSSecret != "" }

// Config parses the release's newest config. Until a rollout ends, the old pods run on the one before.
func (r *Release) Config() (*config.Config, error) {
	cfg, err := config.Parse([]byte(r.configText))
	if err != nil {
		return nil, fmt.Errorf("the config in ConfigMap %s: %w", r, err)
	}
	return cfg, nil
}

// Releases returns the releases in a namespace, or in all when it is empty.
func Releases(ctx context.Context, client kubernetes.Interface, namespace string) ([]*Release, error) {
	return listReleases(ctx, client, namespace, fields.Everything())
}

func listReleases(ctx context.Context, client kubernetes.Interface, namespace string, which fields.Selector) ([]*Release, error) {
	configMaps, err := List(ctx, client.CoreV1().ConfigMaps(namespace).List,
		metav1.ListOptions{LabelSelector: api.ReleaseSelector, FieldSelector: which.String()},
		func(configMap *corev1.ConfigMap) bool {
			_, isConfig := configMap.Data[api.ConfigKey]
			return isConfig
		})
	releases := make([]*Release, len(configMaps))
	for i, configMap := range configMaps {
		releases[i] = &Release{
			Namespace: configMap.Namespace, Name: configMap.Name,
			TLSSecret:  configMap.Annotations[api.AnnotationTLSSecret],
			HasPatcher: configMap.Annotations[api.AnnotationPatcher] != "disabled",
			HoldPolicy: configMap.Annotations[api.AnnotationHoldPolicy], configText: configMap.Data[api.ConfigKey],
		}
	}
	return releases, err
}

// FindRelease returns the one release. It does not choose among several, since anyone can label a ConfigMap.
func FindRelease(ctx context.Context, client kubernetes.Interface, namespace string) (*Release, error) {
	releases, err := Releases(ctx, client, namespace)
	if LacksPermission(err) {
		if granted := grantedReleases(ctx, client, namespace); len(granted) > 0 {
			releases, err = granted, nil
		}
	}
	switch {
	case LacksPermission(err) && namespace == "":
		return nil, fmt.Errorf("%w; name lbshim's namespace with --release-namespace", err)
	case err != nil:
		return nil, err
	case len(releases) == 0 && namespace != "":
		return nil, fmt.Errorf("%w in namespace %q", ErrNotInstalled, namespace)
	case len(releases) == 0:
		return nil, ErrNotInstalled
	case len(releases) == 1:
		return releases[0], nil
	}
	return nil, fmt.Errorf("found several releases (%s): a cluster should have one; choose with --release-namespace",
		finding.Join(releases, ", "))
}

// grantedReleases serves a user with the chart's reader role, who may list ConfigMaps only by the release's name.
// It learns that name from the user's own rights. A failure finds nothing, which leaves the caller its first error.
func grantedReleases(ctx context.Context, client kubernetes.Interface, namespace string) (releases []*Release) {
	review, err := client.AuthorizationV1().SelfSubjectRulesReviews().Create(ctx, &authorizationv1.SelfSubjectRulesReview{
		Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: cmp.Or(namespace, metav1.NamespaceDefault)},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil
	}
	names := sets.New[string]()
	for _, rule := range review.Status.ResourceRules {
		if slices.Contains(rule.Resources, "configmaps") && slices.Contains(rule.Verbs, "list") {
			names.Insert(rule.ResourceNames...)
		}
	}
	for _, name := range sets.List(names) {
		named, _ := listReleases(ctx, client, namespace, fields.OneTermEqualSelector(metav1.ObjectNameField, name))
		releases = append(releases, named...)
	}
	return releases
}
