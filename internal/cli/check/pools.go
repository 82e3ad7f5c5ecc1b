package check

import (
	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipam"
)

// previewPools judges quotas and reservations, which span the Services. Each subject has the outcome of its index.
func previewPools(cfg *config.Config, subjects []subject, untouched []admission.Request) []ipam.Outcome {
	requests := make([]admission.Request, len(subjects))
	for i := range subjects {
		requests[i] = subjects[i].request
	}
	for _, request := range untouched {
		request.Old = request.Service
		requests = append(requests, request)
	}
	return ipam.Preview(cfg, requests)
}
