package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// warmUp is the number of rounds before the first sample.
const warmUp = 50

// A variant is one kind of admission.
type variant string

const (
	noAdmission variant = "no-admission"
	emptyHook   variant = "empty-webhook"
	cannedHook  variant = "canned-patch"
	realHook    variant = "lbshim"
	builtIn     variant = "built-in-policies"
)

type samples []time.Duration

// ms is a percentile in milliseconds.
func (s samples) ms(percentile int) float64 {
	return slices.Sorted(slices.Values(s))[(len(s)-1)*percentile/100].Seconds() * 1000
}

// interleave lets the variants take turns, in a new order each round, since a machine drifts by more than they differ.
func interleave(
	ctx context.Context, variants []variant, request func(v variant, round int) (time.Duration, error),
) (map[variant]samples, error) {
	order, random := slices.Clone(variants), rand.New(rand.NewPCG(1, 1))
	took := map[variant]samples{}
	for round := range warmUp + *rounds {
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for _, v := range order {
			sample, err := request(v, round)
			switch {
			case round >= warmUp:
				took[v] = append(took[v], sample)
			case err != nil:
				// The API server loads the registrations in its own time.
				err = apiserver.Poll(ctx, func() error { _, err := request(v, round); return err })
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", v, err)
			}
		}
	}
	return took, nil
}

// countMetrics sums, for each pattern, the values that it captures from the API server's metrics.
func countMetrics(ctx context.Context, server *apiserver.Server, patterns ...*regexp.Regexp) (map[*regexp.Regexp]int, error) {
	metrics, err := server.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	totals := map[*regexp.Regexp]int{}
	for _, pattern := range patterns {
		for _, match := range pattern.FindAllSubmatch(metrics, -1) {
			count, _ := strconv.Atoi(string(match[1]))
			totals[pattern] += count
		}
	}
	return totals, err
}
