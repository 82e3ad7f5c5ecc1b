package webhook

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// maxLines bounds an answer and a log record, since a Service can hold thousands of bad keys.
const maxLines = 20

// validate is the source of every denial.
func (r *reviewer) validate(ctx context.Context, req *request) (verdict, error) {
	if relevant, err := r.complete(ctx, req); !relevant {
		return verdict{}, err
	}
	req.Peers = r.peers(req.Selection.Provider)
	if req.NeedsNodes() {
		req.Nodes = r.View.Nodes()
	}
	judged := admission.Validate(r.Config, req.Request)
	if judged.Denied() && admission.MayBeControllers(r.Config, req.Request) && r.hasControllerRights(ctx, req) {
		return verdict{}, nil
	}
	if req.Service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		judged = r.bindAddresses(ctx, req, judged)
	}

	r.logFindings(ctx, req, "denied", judged.Denials)
	r.logFindings(ctx, req, "audit", slices.DeleteFunc(judged.Silent, func(f finding.Finding) bool { return f.Severity == finding.Note }))
	return verdict{denial: denial(judged.Denials), warnings: lines(judged.Warnings)}, nil
}

// hasControllerRights is false when the API server does not say: the denial stands, and a controller tries again.
func (r *reviewer) hasControllerRights(ctx context.Context, req *request) bool {
	user := finding.Plain(req.User.Username)
	has, err := r.View.HasControllerRights(ctx, req.User, req.Service.Namespace)
	if err != nil {
		r.Log.Error("cannot tell whether the user is a cloud controller", "user", user, "error", err)
	} else if has {
		r.Log.Info("write-back allowed from a cloud controller outside policy.ccmUsers", "user", user)
	}
	return has
}

func (r *reviewer) peers(serving *provider.Provider) []*corev1.Service {
	if serving == nil || !serving.NeedsPeers() {
		return nil
	}
	return slices.DeleteFunc(r.View.LoadBalancers(), func(svc *corev1.Service) bool { return r.View.Select(svc).Provider != serving })
}

func (r *reviewer) logFindings(ctx context.Context, req *request, outcome string, findings []finding.Finding) {
	if len(findings) == 0 {
		return
	}
	r.Log.LogAttrs(ctx, slog.LevelInfo, outcome,
		slog.String("namespace", finding.Plain(req.Service.Namespace)),
		slog.String("name", finding.Plain(cmp.Or(req.Service.Name, req.Service.GenerateName))),
		slog.String("user", finding.Plain(req.User.Username)),
		slog.Bool("dryRun", req.dryRun),
		slog.Any("findings", lines(findings)))
}

func denial(findings []finding.Finding) string {
	if len(findings) < 2 {
		return strings.Join(lines(findings), "")
	}
	return fmt.Sprintf("%d problems:\n  %s", len(findings), strings.Join(lines(findings), "\n  "))
}

func lines(findings []finding.Finding) []string {
	var texts []string
	for _, f := range findings[:min(len(findings), maxLines)] {
		texts = append(texts, f.String())
	}
	if more := len(findings) - maxLines; more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more, which lbshim check lists", more))
	}
	return texts
}
