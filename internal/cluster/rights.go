package cluster

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HasControllerRights asks the API server whether a user may write every Service's status, and may not create
// Services in the namespace. A deployment tool may do both, and a tenant neither or only the second.
func (v *View) HasControllerRights(ctx context.Context, user authenticationv1.UserInfo, namespace string) (bool, error) {
	if creates, err := v.may(ctx, user, "create", namespace, ""); creates || err != nil {
		return false, err
	}
	if patches, err := v.may(ctx, user, "patch", metav1.NamespaceAll, "status"); patches || err != nil {
		return patches, err
	}
	return v.may(ctx, user, "update", metav1.NamespaceAll, "status")
}

func (v *View) may(ctx context.Context, user authenticationv1.UserInfo, verb, namespace, subresource string) (bool, error) {
	extra := make(map[string]authorizationv1.ExtraValue, len(user.Extra))
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	review, err := v.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: verb, Version: "v1", Resource: "services", Subresource: subresource, Namespace: namespace,
			},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("ask whether the user may %s Services: %w", verb, err)
	}
	return review.Status.Allowed, nil
}
