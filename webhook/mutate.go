package webhook

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/jsonpatch"
	"github.com/lbshim/lbshim/internal/provider"
)

var errNotSynced = errors.New("the caches are not synced yet, so the provider and the policy are unknown; try again")

// mutate translates intents and applies defaults. It never denies: validate does.
func (r *reviewer) mutate(ctx context.Context, req *request) (verdict, error) {
	if relevant, err := r.complete(ctx, req); !relevant {
		return verdict{}, err
	}
	mutation := r.assignAddress(ctx, req, admission.Mutate(r.Config, req.Request))
	return verdict{patch: patchFor(req.Service, mutation.Service), warnings: lines(mutation.Warnings)}, nil
}

// complete adds what the core needs from the cluster. Without it the review fails, as if lbshim were down,
// so the registration decides: closed wherever an intent, a default or an enforced rule applies.
func (r *reviewer) complete(ctx context.Context, req *request) (relevant bool, err error) {
	synced := r.View.Synced()
	req.Selection = r.View.Select(req.Service)
	if admission.Skip(r.Config, req.Request) {
		return false, nil
	}
	if !synced {
		return false, errNotSynced
	}
	if req.NamespaceLabels, err = r.View.NamespaceLabels(ctx, req.Service.Namespace); err == nil {
		req.GatewayNamespaceLabels, err = r.View.GatewayNamespaceLabels(ctx, req.Service)
	}
	return err == nil, err
}

// patchFor has one operation for each setting that differs.
func patchFor(before, after *corev1.Service) jsonpatch.Patch {
	const annotations = "/metadata/annotations"
	var patch jsonpatch.Patch
	// An empty map may be absent on the wire, where there would be nothing to add a key to.
	whole := len(before.Annotations) == 0 && len(after.Annotations) > 0
	if whole {
		patch = append(patch, jsonpatch.Add(annotations, after.Annotations))
	}
	edit := admission.Changes(before, after)
	for _, key := range edit.Keys() {
		path := annotations + "/" + jsonpatch.Escape(key)
		if provider.IsField(key) {
			path = "/" + strings.ReplaceAll(key, ".", "/")
		} else if whole {
			continue
		}
		if value, set := edit.Set[key]; set {
			patch = append(patch, jsonpatch.Add(path, value))
		} else {
			patch = append(patch, jsonpatch.Remove(path))
		}
	}
	return patch
}
