package webhook

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/slok/kubewebhook/v2/pkg/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/finding"
)

func isGateway(kind *metav1.GroupVersionKind) bool {
	return kind.Group == "gateway.networking.k8s.io" && kind.Kind == "Gateway"
}

// gateway is the part of a Gateway that can reach its Service.
type gateway struct {
	Spec struct {
		Infrastructure struct {
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"infrastructure"`
	} `json:"spec"`
}

// warnOfGateway tells a Gateway's author what its controller will be told of the Service. It never denies.
func (r *reviewer) warnOfGateway(ctx context.Context, review *model.AdmissionReview, object jsontext.Value) (verdict, error) {
	var sent gateway
	if err := decodeObject(object, &sent); err != nil {
		return verdict{}, fmt.Errorf("read request.object: %w", err)
	}
	if !r.View.Synced() {
		return verdict{}, errNotSynced
	}
	labels, err := r.View.NamespaceLabels(ctx, review.Namespace)
	if err != nil {
		return verdict{}, err
	}
	shown := sent.Spec.Infrastructure
	svc := &corev1.Service{ObjectMeta: metav1.ObjectMeta{
		Namespace: review.Namespace, Labels: shown.Labels, Annotations: shown.Annotations,
	}}
	// No user: the Service is created by the controller, so an exemption of the Gateway's author does not cover it.
	request := admission.Request{Service: svc, Selection: r.View.Select(svc), NamespaceLabels: labels, Now: time.Now()}
	judged := admission.ReviewFragment(r.Config, request)
	for i := range judged.Denials {
		judged.Denials[i].Message += " (a new Service with this is denied)"
	}
	findings := slices.Concat(judged.Denials, judged.Warnings)
	finding.Sort(findings)
	return verdict{warnings: lines(findings)}, nil
}
