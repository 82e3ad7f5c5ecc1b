package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lbshim/lbshim/e2e/lab"
)

// asUser drops root but keeps the way to the Go cache and the checkout.
var asUser = []string{"unshare", "--user", "--map-user=1000", "--map-group=1000"}

func TestDemo(t *testing.T) {
	demo := filepath.Join(t.TempDir(), "demo")
	runIn(t, ".", exec.CommandContext(t.Context(), "go", "build", "-o", demo, "./cmd/demo"))

	for _, tc := range []struct {
		name        string
		launcher    []string
		interruptAt string
		wantCode    int
		wantInOrder []string
	}{
		{
			name: "as root it shows the request fail and then work",
			wantInOrder: []string{
				"ipMode VIP", "FAILED: connection reset", "lbshim verify", "pods-bypass-load-balancer", "1 failed", "helm install",
				"ipMode Proxy", "from the same pod", "OK:", "lbshim verify", "answered (through LB)", "1 passed", "VIP in 0 of", "Done",
			},
		},
		{
			name: "as root it can be interrupted while pods run", interruptAt: "Creating a LoadBalancer",
			wantCode: lab.ExitInterrupted, wantInOrder: []string{"Interrupted"},
		},
		{
			name: "as a user it says what it leaves out", launcher: asUser,
			wantInOrder: []string{"needs root", "ipMode VIP", "helm install", "ipMode Proxy", "VIP in 0 of", "Left out", "Done"},
		},
		{
			name: "as a user it can be interrupted", launcher: asUser, interruptAt: "helm install",
			wantCode: lab.ExitInterrupted, wantInOrder: []string{"Interrupted"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			// Not t.TempDir, whose name is too long for the sockets below it.
			temp, err := os.MkdirTemp("", "")
			must(t, err)

			said, code := runDemo(t, append(slices.Clone(tc.launcher), demo), temp, tc.interruptAt)

			if code != tc.wantCode {
				t.Errorf("exit code %d, want %d:\n%s", code, tc.wantCode, said)
			}
			expectInOrder(t, said, tc.wantInOrder)
			expectNothingLeft(t, temp)
		})
	}
}

func runDemo(t *testing.T, command []string, temp, interruptAt string) (said string, code int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = append(cmd.Environ(), "TMPDIR="+temp, "LAB_LOGS=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		said += lines.Text() + "\n"
		if interruptAt != "" && strings.Contains(lines.Text(), interruptAt) {
			// A terminal sends Ctrl-C to the whole process group.
			must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
		}
	}
	_ = cmd.Wait()
	return said, cmd.ProcessState.ExitCode()
}

func expectInOrder(t *testing.T, text string, parts []string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order:\n%s", part, text)
		}
	}
}

// expectNothingLeft looks for files in temp, and for processes that inherited it as their TMPDIR.
func expectNothingLeft(t *testing.T, temp string) {
	t.Helper()
	if files, err := os.ReadDir(temp); err != nil || len(files) > 0 {
		t.Errorf("files are left: %v %v", files, err)
	}
	environments, err := filepath.Glob("/proc/[0-9]*/environ")
	must(t, err)
	for _, path := range environments {
		if environment, _ := os.ReadFile(path); strings.Contains(string(environment), "TMPDIR="+temp) {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
			t.Errorf("a process is left: %q", command)
		}
	}
}
