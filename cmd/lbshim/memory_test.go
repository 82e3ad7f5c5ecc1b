package main

import (
	"math"
	"runtime/debug"
	"testing"
)

func TestGosMemoryLimitLeavesHeadroomInTheContainer(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for _, tc := range []struct {
		container, goLimit string
		want               int64
		fails              bool
	}{
		{"134217728", "", 72 << 20, false},
		{"33554432", "", 16 << 20, false},
		{"134217728", "100MiB", math.MaxInt64, false},
		{"", "", math.MaxInt64, false},
		{"128Mi", "", math.MaxInt64, true},
	} {
		debug.SetMemoryLimit(math.MaxInt64)
		t.Setenv(memoryLimitVariable, tc.container)
		t.Setenv("GOMEMLIMIT", tc.goLimit)
		if err := limitMemory(); (err != nil) != tc.fails || debug.SetMemoryLimit(-1) != tc.want {
			t.Errorf("%+v: got %d, %v", tc, debug.SetMemoryLimit(-1), err)
		}
	}
}
