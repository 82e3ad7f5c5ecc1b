package api

// The webhook's paths.
const (
	PathMutate       = "/mutate"
	PathValidate     = "/validate"
	PathMutateStatus = "/mutate-status"
)

// The paths on each container's metrics port.
const (
	PathMetrics = "/metrics"
	PathHealth  = "/healthz"
	PathReady   = "/readyz"
)

// ProbeWarning is the admission warning with which the webhook at a path answers AnnotationProbe.
// It proves that the API server reaches that webhook, which one that fails open hides otherwise.
func ProbeWarning(path string) string { return "lbshim probe: " + path }
