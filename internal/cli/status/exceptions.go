package status

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
)

// exceptionNotice is how long before its end an exception counts as about to end.
const exceptionNotice = 30 * 24 * time.Hour

// Exception is one of the config's that has not ended.
type Exception struct {
	Services []string  `json:"services"`
	Rules    []string  `json:"rules"`
	Until    string    `json:"until"`
	Reason   string    `json:"reason"`
	End      time.Time `json:"end"`
	EndsSoon bool      `json:"endsSoon"`
}

// exceptions returns those that name a Service that was asked about, or all, with the first to end in front.
func (s *snapshot) exceptions(asked func(*corev1.Service) bool, all bool) []Exception {
	namesAsked := func(e *config.Exception) bool {
		return slices.ContainsFunc(s.services, func(svc *corev1.Service) bool { return asked(svc) && e.Covers(svc.Namespace, svc.Name) })
	}
	exceptions := []Exception{}
	for i := range s.cfg.Policy.Exceptions {
		if e := &s.cfg.Policy.Exceptions[i]; e.Holds(s.now) && (all || namesAsked(e)) {
			exceptions = append(exceptions, Exception{
				Services: e.Services, Rules: e.Rules, Until: e.Until, Reason: e.Reason,
				End: e.End(), EndsSoon: e.EndsWithin(s.now, exceptionNotice),
			})
		}
	}
	slices.SortStableFunc(exceptions, func(a, b Exception) int { return a.End.Compare(b.End) })
	return exceptions
}
