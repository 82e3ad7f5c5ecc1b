package finding

// The faults of a load balancer's traffic, which check, status, doctor and verify each find in their own way.
const (
	BackendExpectsProxy Code = "backend-expects-proxy"
	BackendRejectsProxy Code = "backend-rejects-proxy"
	PodsBypass          Code = "pods-bypass-load-balancer"
	PodsCannotReach     Code = "pods-cannot-reach-load-balancer"
)
