package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"

	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

func (r *reader) readRelease(ctx context.Context) error {
	var err error
	r.release, err = kube.FindRelease(ctx, r.client, r.ReleaseNamespace)
	switch {
	case errors.Is(err, kube.ErrNotInstalled):
		r.note("%s: this is a preview of what it would do", err)
		return nil
	case err != nil && (r.Config != nil || r.Provider != ""):
		r.policyUnknown = r.Config == nil
		return r.doWithout(err, "this is a preview, as the installed config is not known")
	case kube.LacksPermission(err):
		return fmt.Errorf("%w, ask for lbshim's reader role, or preview with --config or --provider", err)
	case err != nil:
		return err
	}
	r.report.Installed, r.report.Release = true, r.release.String()
	if r.running, err = r.release.Config(); r.Config == nil {
		return err
	}
	return nil
}

func (r *reader) chooseConfig(context.Context) error {
	r.cfg = cmp.Or(r.Config, r.running, config.Default())
	if r.Provider != "" {
		var err error
		if r.cfg, err = r.cfg.WithProvider(r.Provider); err != nil {
			return err
		}
	}
	for _, warning := range r.cfg.Warnings() {
		r.note("probable mistake in the config: %s", warning)
	}
	r.report.Preview = r.cfg != r.running || r.cfg.IPMode.Action != config.ActionPatch
	if r.report.Installed && r.cfg != r.running {
		r.note("this is a preview with your flags in place of the config of %s", r.release)
	} else if action := r.cfg.IPMode.Action; action != config.ActionPatch {
		r.note("ipMode.action is %s: this is a preview of what patch would do", action)
	}
	return nil
}

// detectProvider takes the patcher's word for it when the user may not list nodes.
func (r *reader) detectProvider(ctx context.Context) error {
	if r.cfg.Provider != provider.Auto {
		return nil
	}
	nodes, err := kube.Nodes(ctx, r.client)
	if !kube.LacksPermission(err) {
		r.detected = cluster.Detect(r.cfg.Providers(), nodes)
		return err
	}
	if r.cfg == r.running && r.release.HasPatcher {
		leases := r.client.CoordinationV1().Leases(r.release.Namespace)
		if lease, err := leases.Get(ctx, r.release.Name+api.AuditLeaseSuffix, metav1.GetOptions{}); err == nil {
			r.detected = provider.Name(lease.Annotations[api.AnnotationDetectedProvider])
		}
	}
	if r.detected != "" {
		return nil
	}
	return fmt.Errorf("%w; name the provider with --provider", err)
}
