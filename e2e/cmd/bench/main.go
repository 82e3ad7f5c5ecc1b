// Command bench measures what lbshim costs, against a real API server on loopback.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var (
	only   = flag.String("only", "", "run one part: latency, patcher, memory, crowded or selectors")
	rounds = flag.Int("rounds", 2000, "requests for each latency variant")
	stub   = flag.String("stub", "",
		"serve the do-nothing webhook on this address, with the certificate in the working directory")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if *stub != "" {
		return serveStub(ctx, *stub)
	}
	fmt.Printf("%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	for _, part := range []struct {
		name    string
		measure func(context.Context, *apiserver.Server) error
	}{
		{"latency", measureLatency}, {"patcher", measurePatcher},
		{"memory", measureMemory}, {"crowded", measureCrowded}, {"selectors", measureSelectors},
	} {
		if *only != "" && *only != part.name {
			continue
		}
		server, err := apiserver.Start(ctx, apiserver.Options{
			Flags: append(apiserver.MutatingPolicyFlags(), "--service-node-port-range=20000-32767"),
		})
		if err != nil {
			return err
		}
		err = part.measure(ctx, server)
		server.Stop()
		if err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

type samples []time.Duration

// ms is a percentile in milliseconds.
func (s samples) ms(percentile int) float64 {
	return slices.Sorted(slices.Values(s))[(len(s)-1)*percentile/100].Seconds() * 1000
}
