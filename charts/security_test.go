package charts

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestPodsMeetRestrictedPodSecurity(t *testing.T) {
	server := shared.Server(t)
	restricted := server.Namespace(t, "restricted", map[string]string{"pod-security.kubernetes.io/enforce": "restricted"})
	_, err := server.Client.CoreV1().ServiceAccounts(restricted).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{})
	must(t, err)
	admit := func(spec corev1.PodSpec) error {
		spec.ServiceAccountName = ""
		_, err := server.Client.CoreV1().Pods(restricted).Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pod"}, Spec: spec}, metav1.CreateOptions{DryRun: dryRun})
		return err
	}

	objects := render(t, everyPart)
	must(t, admit(pod(t, objects).Spec))
	must(t, admit(typed[corev1.Pod](t, objects, "Pod/lbshim-doctor").Spec))
	if err := admit(pod(t, render(t, "hostNetwork: true")).Spec); err == nil || !strings.Contains(err.Error(), "PodSecurity") {
		t.Errorf("the namespace is not restricted: a hostNetwork pod gave %v", err)
	}
}

// Each right is "verb group resource[/subresource] namespace name", with - for an empty part.
var (
	alwaysDenied = []string{
		"patch - nodes - -", "patch - nodes/status - -", "patch - namespaces - -", "list - pods - -",
		"create - services default -", "update - services default -", "patch - services default -", "delete - services default -",
		"get - secrets default lbshim-tls", "create - secrets default -", "list - secrets lbshim-system -", "get - secrets lbshim-system other",
		"delete - secrets lbshim-system lbshim-tls", "update - configmaps lbshim-system lbshim", "update coordination.k8s.io leases kube-system -",
		"patch admissionregistration.k8s.io mutatingwebhookconfigurations - other", "create admissionregistration.k8s.io validatingwebhookconfigurations - -",
		"list wgpolicyk8s.io policyreports - -", "update wgpolicyk8s.io policyreports default other", "delete wgpolicyk8s.io policyreports default other",
		"delete admissionregistration.k8s.io validatingwebhookconfigurations - lbshim", "patch admissionregistration.k8s.io mutatingadmissionpolicies - lbshim",
	}
	createReport    = "create wgpolicyk8s.io policyreports default -"
	deleteOwnReport = "delete wgpolicyk8s.io policyreports default lbshim"
	patchStatus     = "patch - services/status default -"
	watchEvents     = "watch - events - -"
	reviewAccess    = "create authorization.k8s.io subjectaccessreviews - -"
	patchCABundle   = "patch admissionregistration.k8s.io mutatingwebhookconfigurations - lbshim"
	createSecret    = "create - secrets lbshim-system -"
	updateOwnSecret = "update - secrets lbshim-system lbshim-tls"
	watchOwnSecret  = "watch - secrets lbshim-system lbshim-tls"
)

func TestRBACLimits(t *testing.T) {
	server := shared.Server(t)
	release := installChart(t, server, "")
	for _, test := range []struct {
		values          string
		allowed, denied []string
	}{
		{"", []string{patchStatus, watchEvents, reviewAccess, patchCABundle, createSecret, updateOwnSecret}, []string{createReport, deleteOwnReport}},
		{"policyReports: {enabled: true}", []string{createReport, deleteOwnReport}, nil},
		{"certificates: {mode: secret, secretName: lbshim-tls}", []string{watchOwnSecret, patchCABundle}, []string{createSecret, updateOwnSecret}},
		{"patcher: {enabled: false}", []string{patchCABundle}, []string{patchStatus, watchEvents}},
		{"webhook: {enabled: false}", []string{patchStatus}, []string{reviewAccess, patchCABundle, createSecret, watchOwnSecret}},
	} {
		must(t, release.UpgradeChart(t.Context(), test.values))
		apiserver.Eventually(t, func() error {
			return errors.Join(expectRights(t, server, true, test.allowed), expectRights(t, server, false, test.denied), expectRights(t, server, false, alwaysDenied))
		})
	}
}

func expectRights(t *testing.T, server *apiserver.Server, want bool, rights []string) (failures error) {
	for _, right := range rights {
		parts := strings.Fields(right)
		for i := range parts {
			parts[i] = strings.TrimPrefix(parts[i], "-")
		}
		resource, subresource, _ := strings.Cut(parts[2], "/")
		review, err := server.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: account, ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: parts[0], Group: parts[1], Resource: resource, Subresource: subresource, Namespace: parts[3], Name: parts[4],
			}},
		}, metav1.CreateOptions{})
		must(t, err)
		if review.Status.Allowed != want {
			failures = errors.Join(failures, fmt.Errorf("%s: allowed is %t", right, !want))
		}
	}
	return failures
}
