package webhook

import (
	"context"
	"errors"
	"net/http"

	"github.com/lbshim/lbshim/internal/api"
)

// errRetryElsewhere is answered with Retry-After, on which the API server sends the review again.
var errRetryElsewhere = errors.New("this replica of lbshim is stopping, and its config has no such pool; try again")

type stoppingKey struct{}

// closeConnectionsAfter moves the API server's kept-alive connections to other replicas, one answer at a time.
// Closing idle ones instead would race with their next request, and a POST is not retried.
func closeConnectionsAfter(ctx context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ctx.Err() != nil {
			w.Header().Set("Connection", "close")
			r = r.WithContext(context.WithValue(r.Context(), stoppingKey{}, true))
		}
		next.ServeHTTP(w, r)
	})
}

// unlessOutdated leaves a pool that a stopping replica does not know to its successors. A rollout counts as done while
// the old replicas still hold connections, and they would deny a new pool or take it for one of the provider's.
func (r *reviewer) unlessOutdated(review reviewFunc) reviewFunc {
	return func(ctx context.Context, req *request) (verdict, error) {
		name, named := req.Service.Annotations[api.AnnotationIPPool]
		isNew := named && (req.Old == nil || req.Old.Annotations[api.AnnotationIPPool] != name)
		if _, known := r.Config.Pool(name); isNew && !known && ctx.Value(stoppingKey{}) != nil {
			return verdict{}, errRetryElsewhere
		}
		return review(ctx, req)
	}
}
