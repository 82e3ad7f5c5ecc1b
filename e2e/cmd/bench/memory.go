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

const (
	allServices   = 20000
	loadBalancers = 2000
	// settleFor lets a process finish what follows from starting.
	settleFor = 10 * time.Second
)

// measureMemory runs one replica with the chart's arguments and environment.
func measureMemory(ctx context.Context, server *apiserver.Server) error {
	release, err := server.Install(ctx, benchValues+"replicaCount: 1")
	if err != nil {
		return err
	}
	fmt.Printf("\n| Cluster | Container | Resident MiB | Of it, not the binary's pages | Peak MiB |\n|---|---|---|---|---|\n")
	if err := reportMemory("Idle", release); err != nil {
		return err
	}
	if err := populate(ctx, server, allServices, loadBalancers); err != nil {
		return err
	}
	if err := reportMemory("20,000 Services, created while it runs", release); err != nil {
		return err
	}
	release.Stop()
	if err := release.Start(ctx); err != nil {
		return err
	}
	err = apiserver.Poll(ctx, func() error {
		metrics, err := release.Replicas()[0].Patcher.Get(ctx, "/metrics")
		if want := fmt.Sprintf(`lbshim_services{state="held"} %d`, loadBalancers); err == nil && !strings.Contains(metrics, want) {
			return fmt.Errorf("the patcher does not report %s", want)
		}
		return err
	})
	if err != nil {
		return err
	}
	return reportMemory("20,000 Services, read at start-up", release)
}

func reportMemory(state string, release *apiserver.Release) error {
	time.Sleep(settleFor)
	for i, container := range release.Replicas()[0].Containers() {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", container.PID()))
		if err != nil {
			return fmt.Errorf("this part needs Linux: %w", err)
		}
		mebibytes := func(field string) float64 {
			kibibytes, _ := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
			return kibibytes / 1024
		}
		fmt.Printf("| %s | %s | %.1f | %.1f | %.1f |\n", state, []string{"webhook", "patcher"}[i], mebibytes("VmRSS"), mebibytes("RssAnon"), mebibytes("VmHWM"))
	}
	return nil
}
