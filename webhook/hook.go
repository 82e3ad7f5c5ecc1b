package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/slok/kubewebhook/v2/pkg/model"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/jsonpatch"
)

// request is a create or an update of a Service. On the status path Old has only its status, which is all that is read there.
type request struct {
	admission.Request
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
	if _, probing := req.Service.Annotations[api.AnnotationProbe]; probing && req.dryRun {
		answer.warnings = append(answer.warnings, api.ProbeWarning(h.path))
	}
	return answer, err
}

func (h *hook) decode(review *model.AdmissionReview, sent objects) (req *request, err error) {
	req = &request{Request: admission.Request{User: review.UserInfo, Now: time.Now()}, dryRun: review.DryRun}
	if original, ok := review.OriginalAdmissionReview.(*admissionv1.AdmissionReview); ok {
		req.ViaStatus = original.Request.SubResource == "status"
	}
	if req.Service, err = decodeService(sent.current, review.Namespace); err != nil {
		return nil, fmt.Errorf("read request.object: %w", err)
	}
	switch {
	case review.Operation != model.OperationUpdate:
	case h.path == api.PathMutateStatus:
		req.Old, err = decodeStatus(sent.old)
	default:
		req.Old, err = decodeService(sent.old, review.Namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("read request.oldObject: %w", err)
	}
	return req, nil
}
