package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/slok/kubewebhook/v2/pkg/model"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/jsonpatch"
)

// request is a create or an update of a Service.
type request struct {
	service *corev1.Service
	// old is nil on a create. On the status path it has only its status, which is all that is read there.
	old *corev1.Service
	// status is set for a write to services/status.
	status bool
	user   authenticationv1.UserInfo
	dryRun bool
}

// verdict is a review's answer. The zero value allows the request as it is.
type verdict struct {
	// patch counts only on a mutating path, and denial only on a validating one.
	patch    jsonpatch.Patch
	denial   string
	warnings []string
}

// reviewFunc's error means that lbshim failed; the registration's failurePolicy then decides.
type reviewFunc func(context.Context, *request) (verdict, error)

// hook is a kubewebhook Webhook with explicit patch operations.
// The stock one diffs a typed round trip, which removes the fields that our types do not know.
type hook struct {
	path   string
	kind   model.WebhookKind
	review reviewFunc
	// reviewGateway is nil on the paths that Gateways are not sent to.
	reviewGateway func(context.Context, *model.AdmissionReview, jsontext.Value) (verdict, error)
	log           *slog.Logger
}

func (h *hook) ID() string { return strings.TrimPrefix(h.path, "/") }

func (h *hook) Kind() model.WebhookKind { return h.kind }

func (h *hook) Review(ctx context.Context, review model.AdmissionReview) (model.AdmissionResponse, error) {
	answer, err := h.judge(ctx, &review)
	exchangeOf(ctx).result = resultOf(answer, err)
	if errors.Is(err, errRetryElsewhere) {
		exchangeOf(ctx).header.Set("Retry-After", "1")
		return nil, err
	}
	if err != nil {
		h.log.Error("review failed",
			"namespace", finding.Plain(review.Namespace), "name", finding.Plain(review.Name), "error", err)
		return nil, err
	}
	if h.kind == model.WebhookKindMutating {
		return &model.MutatingAdmissionResponse{
			ID: review.ID, JSONPatchPatch: answer.patch.JSON(), Warnings: answer.warnings,
		}, nil
	}
	return &model.ValidatingAdmissionResponse{
		ID: review.ID, Allowed: answer.denial == "", Message: answer.denial, Warnings: answer.warnings,
	}, nil
}

func (h *hook) judge(ctx context.Context, review *model.AdmissionReview) (verdict, error) {
	if h.reviewGateway != nil && isGateway(review.RequestGVK) && review.Operation != model.OperationDelete {
		return h.reviewGateway(ctx, review, exchangeOf(ctx).objects.current)
	}
	if kind := review.RequestGVK; kind.Group != "" || kind.Kind != "Service" {
		return verdict{warnings: []string{"lbshim reviews only Services, not " + finding.Quote(kind.Kind)}}, nil
	}
	if review.Operation != model.OperationCreate && review.Operation != model.OperationUpdate {
		return verdict{}, nil
	}
	req, err := h.decode(review, exchangeOf(ctx).objects)
	if err != nil {
		return verdict{}, err
	}
	answer, err := h.review(ctx, req)
	if _, probing := req.service.Annotations[api.AnnotationProbe]; probing && req.dryRun {
		answer.warnings = append(answer.warnings, api.ProbeWarning(h.path))
	}
	return answer, err
}

func (h *hook) decode(review *model.AdmissionReview, sent objects) (req *request, err error) {
	req = &request{user: review.UserInfo, dryRun: review.DryRun}
	if original, ok := review.OriginalAdmissionReview.(*admissionv1.AdmissionReview); ok {
		req.status = original.Request.SubResource == "status"
	}
	if req.service, err = decodeService(sent.current, review.Namespace); err != nil {
		return nil, fmt.Errorf("read request.object: %w", err)
	}
	switch {
	case review.Operation != model.OperationUpdate:
	case h.path == api.PathMutateStatus:
		req.old, err = decodeStatus(sent.old)
	default:
		req.old, err = decodeService(sent.old, review.Namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("read request.oldObject: %w", err)
	}
	return req, nil
}
