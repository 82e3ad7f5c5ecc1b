package apiserver

import (
	"context"
	"fmt"
	"testing"
	"time"
)

const (
	// Generous, because it is only ever reached by a failing test.
	waitTimeout  = 2 * time.Minute
	pollInterval = 50 * time.Millisecond
)

// Poll calls check until it returns nil. When ctx ends or two minutes pass, it returns check's last error.
func Poll(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", err)
		case <-time.After(pollInterval):
		}
	}
}

// Eventually is Poll for a test, which fails if check never passes.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := Poll(t.Context(), check); err != nil {
		t.Fatal(err)
	}
}
