package webhook

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type result string

const (
	resultAllowed result = "allowed"
	resultMutated result = "mutated"
	resultDenied  result = "denied"
	// resultError is lbshim's failure; resultRejected is a request that was no review.
	resultError    result = "error"
	resultRejected result = "rejected"
	// resultBusy found no room in time; resultDeferred was sent back for another replica.
	resultBusy     result = "busy"
	resultDeferred result = "deferred"
)

var allResults = []result{
	resultAllowed, resultMutated, resultDenied, resultError, resultRejected, resultBusy, resultDeferred,
}

func resultOf(answer verdict, err error) result {
	switch {
	case errors.Is(err, errRetryElsewhere):
		return resultDeferred
	case err != nil:
		return resultError
	case answer.denial != "":
		return resultDenied
	case len(answer.patch) > 0:
		return resultMutated
	}
	return resultAllowed
}

type metrics struct {
	reviews  *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	m := &metrics{
		reviews: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "lbshim_admission_reviews_total",
			Help: "Admission requests, by webhook and result.",
		}, []string{"webhook", "result"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "lbshim_admission_duration_seconds",
			Help:    "Time to answer an admission request.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 4, 9),
		}, []string{"webhook"}),
	}
	registry.MustRegister(m.reviews, m.duration)
	return m
}

// of starts every series at zero, so that an alert sees the first error as an increase.
func (m *metrics) of(webhook string) (observe func(result, time.Duration)) {
	reviews, duration := map[result]prometheus.Counter{}, m.duration.WithLabelValues(webhook)
	for _, r := range allResults {
		reviews[r] = m.reviews.WithLabelValues(webhook, string(r))
	}
	return func(r result, took time.Duration) {
		reviews[r].Inc()
		duration.Observe(took.Seconds())
	}
}
