package e2e

import (
	"testing"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// lbshim runs the command line as the cluster's admin. An exit code other than 0 is an error.
func (c cluster) lbshim(t *testing.T, args ...string) (apiserver.Output, error) {
	t.Helper()
	binary, err := c.Binary(t.Context())
	must(t, err)
	return apiserver.Run(c.Command(t.Context(), binary, args...), "")
}
