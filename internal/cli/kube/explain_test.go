package kube

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestADenialByAdmissionIsNoMissingPermissionAndStaysOneLine(t *testing.T) {
	denied := apierrors.NewForbidden(corev1.Resource("services"), "web", errors.New("quota\nexceeded\x1b[2J"))
	if got, want := Explain(denied), `services "web" is forbidden: quota exceeded [2J`; LacksPermission(denied) || got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
