package webhook

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// queueBytes is how much one queue lets in at once. A larger review goes in alone.
	queueBytes = 2 << 20
	// smallReviewBytes is far more than a usual review has.
	smallReviewBytes = 64 << 10
	// leastReviewBytes stands for what any review costs.
	leastReviewBytes = 8 << 10
	// longestQueueWait is the chart's timeout, after which the API server has given up.
	longestQueueWait = 10 * time.Second
)

// inFlight bounds the bytes of the reviews in memory. Small reviews have a queue of their own, so that they never
// wait for large ones. Status writes have their own inFlight, so that a cloud controller never waits for a tenant.
type inFlight struct{ small, large *semaphore.Weighted }

func newInFlight() *inFlight {
	return &inFlight{small: semaphore.NewWeighted(queueBytes), large: semaphore.NewWeighted(queueBytes)}
}

// enter waits for room for a review of this length, which is negative when unknown.
func (f *inFlight) enter(ctx context.Context, length int64) (leave func(), err error) {
	queue, weight := f.large, min(length, queueBytes)
	switch {
	case length < 0:
		weight = queueBytes
	case length <= smallReviewBytes:
		queue, weight = f.small, max(length, leastReviewBytes)
	}
	if !queue.TryAcquire(weight) {
		ctx, cancel := context.WithTimeout(ctx, longestQueueWait)
		defer cancel()
		if err := queue.Acquire(ctx, weight); err != nil {
			return nil, err
		}
	}
	return func() { queue.Release(weight) }, nil
}
