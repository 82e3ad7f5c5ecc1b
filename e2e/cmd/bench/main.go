// Command bench measures what lbshim costs, against a real API server on loopback.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var (
	only   = flag.String("only", "", "run one part: writes, latency, patcher, memory, crowded or selectors")
	rounds = flag.Int("rounds", 2000, "timed requests for each variant of writes and latency")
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
	if *rounds < 1 {
		return fmt.Errorf("-rounds is %d, and must be at least 1", *rounds)
	}
	fmt.Printf("%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	for _, part := range []struct {
		name    string
		measure func(context.Context, *apiserver.Server) error
	}{
		{"writes", measureWrites}, {"latency", measureLatency}, {"patcher", measurePatcher},
		{"memory", measureMemory}, {"crowded", measureCrowded}, {"selectors", measureSelectors},
	} {
		if *only != "" && *only != part.name {
			continue
		}
		server, err := startServer(ctx)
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

func startServer(ctx context.Context) (*apiserver.Server, error) {
	return apiserver.Start(ctx, apiserver.Options{
		Flags: append(apiserver.MutatingPolicyFlags(), "--service-node-port-range=20000-32767"),
	})
}
