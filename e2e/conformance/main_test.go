// Package conformance runs the vendors' unmodified controllers against fake cloud APIs, beside the real chart.
// It runs only in a network namespace with no way out. See docs/conformance.md.
package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var (
	controllersDir = flag.String("controllers", "", "the folder that holds the controllers, each named VENDOR-VERSION")
	record         = flag.Bool("record", false, "rewrite test/recordings/testdata")
)

func TestMain(m *testing.M) {
	flag.Parse()
	code, err := runIsolated(context.Background(), m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
	}
	os.Exit(code)
}

func runIsolated(ctx context.Context, m *testing.M) (int, error) {
	if lab.Isolated() {
		if err := lab.Enter(ctx); err != nil {
			return 1, err
		}
		rest.SetDefaultWarningHandler(rest.NoWarnings{}) // Bad values are the point.
		return m.Run(), nil
	}
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return 1, errors.New("a network namespace needs Linux and root")
	}
	if *controllersDir == "" {
		return 1, errors.New("name the folder that holds the controllers: make conformance CONTROLLERS=DIR")
	}
	var usable int
	for _, p := range pins {
		if _, err := p.binary(*controllersDir); err != nil {
			fmt.Fprintln(os.Stderr, "conformance: leaving out", err)
		} else {
			usable++
		}
	}
	if usable == 0 {
		return 1, fmt.Errorf("%s holds no controller that can be run", *controllersDir)
	}
	return lab.IsolateWithoutImages(ctx)
}

func must(t *testing.T, err error) {
	t.Helper()
	apiserver.Must(t, err)
}
