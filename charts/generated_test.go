package charts

import (
	"flag"
	"os"
	"testing"
)

var regenerate = flag.Bool("regenerate", false, "rewrite the parts of the chart that come from the Go code")

const regenerateCommand = "go test ./charts -run IsCurrent -regenerate"

func expectCurrent(t *testing.T, path, want string) {
	t.Helper()
	if *regenerate {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("charts/%s is stale or missing (read error: %v); regenerate it with: %s", path, err, regenerateCommand)
	}
}
