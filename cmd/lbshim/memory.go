package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/lbshim/lbshim/internal/finding"
)

const (
	// memoryLimitVariable holds the container's memory limit in bytes.
	memoryLimitVariable = "LBSHIM_MEMORY_LIMIT"
	// binaryBytes is about what the program's own pages take, which Go does not count.
	binaryBytes = 32 << 20
)

// limitMemory makes Go collect garbage well before the kernel would kill the container. GOMEMLIMIT wins over it.
func limitMemory() error {
	text := os.Getenv(memoryLimitVariable)
	if text == "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	limit, err := strconv.ParseInt(text, 10, 64)
	if err != nil || limit <= 0 {
		return fmt.Errorf("%s is %s; give the container's memory limit in bytes", memoryLimitVariable, finding.Quote(text))
	}
	// Go's limit is soft, so a quarter is left for a burst.
	debug.SetMemoryLimit(max(limit/2, (limit-binaryBytes)/4*3))
	return nil
}
