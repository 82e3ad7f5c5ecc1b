package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// settleFor lets a process finish what follows from starting.
const settleFor = 10 * time.Second

func measureMemory(ctx context.Context, server *apiserver.Server) error {
	_, err := measureMemoryWith(ctx, server, population{name: "20,000 Services", total: 20000, loadBalancers: 2000, writers: 8})
	return err
}

// measureMemoryWith runs one replica with the chart's arguments and environment, and returns the highest peak in MiB.
func measureMemoryWith(ctx context.Context, server *apiserver.Server, services population) (peak float64, err error) {
	release, err := server.Install(ctx, benchValues+"replicaCount: 1")
	if err != nil {
		return 0, err
	}
	fmt.Printf("\n| Cluster | Container | Resident MiB | Of it, not the binary's pages | Peak MiB |\n|---|---|---|---|---|\n")
	for _, step := range []struct {
		state string
		reach func() error
		held  int
	}{
		{"Idle", func() error { return nil }, 0},
		{services.name + ", created while it runs", func() error { return services.create(ctx, server) }, services.loadBalancers},
		{services.name + ", read at start-up", func() error { release.Stop(); return release.Start(ctx) }, services.loadBalancers},
	} {
		if err := step.reach(); err != nil {
			return 0, err
		}
		if err := awaitHeld(ctx, release, step.held); err != nil {
			return 0, err
		}
		reported, err := reportMemory(step.state, release)
		if err != nil {
			return 0, err
		}
		peak = max(peak, reported)
	}
	return peak, nil
}

// awaitHeld proves that the figures are those of a patcher that knows every Service.
func awaitHeld(ctx context.Context, release *apiserver.Release, held int) error {
	want := fmt.Sprintf("lbshim_services{state=\"held\"} %d\n", held)
	return apiserver.Poll(ctx, func() error {
		metrics, err := release.Replicas()[0].Patcher.Get(ctx, "/metrics")
		if err == nil && !strings.Contains(metrics, want) {
			return fmt.Errorf("the patcher does not report %q", want)
		}
		return err
	})
}

func reportMemory(state string, release *apiserver.Release) (peak float64, err error) {
	time.Sleep(settleFor)
	for i, container := range release.Replicas()[0].Containers() {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", container.PID()))
		if err != nil {
			return 0, fmt.Errorf("this part needs Linux: %w", err)
		}
		mebibytes := func(field string) float64 {
			kibibytes, _ := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
			return kibibytes / 1024
		}
		fmt.Printf("| %s | %s | %.1f | %.1f | %.1f |\n", state, []string{"webhook", "patcher"}[i],
			mebibytes("VmRSS"), mebibytes("RssAnon"), mebibytes("VmHWM"))
		peak = max(peak, mebibytes("VmHWM"))
	}
	return peak, nil
}
