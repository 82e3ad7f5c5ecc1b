package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cli/kube"
)

// image is what the probe's pod runs.
type image struct {
	name    string
	policy  corev1.PullPolicy
	secrets []corev1.LocalObjectReference
}

// chooseImage takes the user's image, or else that of the release, which is namespace/name.
func chooseImage(ctx context.Context, client kubernetes.Interface, options Options, release string) (chosen image, err error) {
	switch {
	case options.Image != "":
		chosen.name = options.Image
	case release == "":
		return chosen, errors.New("no release of lbshim was found to take the image from; name the image with --image")
	default:
		if chosen, err = releaseImage(ctx, client, release, options.ReleaseNamespace != ""); err != nil {
			return chosen, fmt.Errorf("cannot take the image from %s: %s; name it with --image", release, kube.Explain(err))
		}
	}
	if options.PullSecret != "" {
		chosen.secrets = []corev1.LocalObjectReference{{Name: options.PullSecret}}
	}
	return chosen, nil
}

func releaseImage(ctx context.Context, client kubernetes.Interface, release string, named bool) (image, error) {
	namespace, name, _ := strings.Cut(release, "/")
	// Any tenant can make a ConfigMap and a Deployment look like a release, and its image would run in every namespace.
	if !named {
		binding, err := client.RbacV1().ClusterRoleBindings().Get(ctx, name, metav1.GetOptions{})
		if err == nil && !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Namespace == namespace }) {
			err = errors.New("the ClusterRoleBinding of that name is for another namespace")
		}
		if err != nil {
			return image{}, fmt.Errorf("%w; if you may read its Deployment, vouch for it with --release-namespace", err)
		}
	}
	deployment, err := client.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return image{}, err
	}
	spec := deployment.Spec.Template.Spec
	return image{name: spec.Containers[0].Image, policy: spec.Containers[0].ImagePullPolicy, secrets: spec.ImagePullSecrets}, nil
}
