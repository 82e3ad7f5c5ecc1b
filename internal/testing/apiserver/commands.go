package apiserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Output is what a command printed.
type Output struct{ Stdout, Stderr string }

// Kubectl runs kubectl as the admin; --as picks another user. A failure's error quotes stderr.
func (s *Server) Kubectl(ctx context.Context, stdin string, args ...string) (Output, error) {
	program, err := KubernetesProgram("kubectl", "")
	if err != nil {
		return Output{}, err
	}
	return Run(s.Command(ctx, program, args...), stdin)
}

// Helm runs the newest helm as the admin; `--values -` reads stdin.
func (s *Server) Helm(ctx context.Context, stdin string, args ...string) (Output, error) {
	program, err := HelmProgram("")
	if err != nil {
		return Output{}, err
	}
	return Run(s.Command(ctx, program, args...), stdin)
}

// Command prepares a program that knows this server alone, never the user's own clusters.
func (s *Server) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "HELM_") || strings.HasPrefix(variable, "KUBERNETES_")
	})
	cmd.Env = append(cmd.Env,
		"KUBECONFIG="+s.Kubeconfig,
		"KUBERC=off",
		"KUBECACHEDIR="+s.path("cache"),
		"HELM_CACHE_HOME="+s.path("helm"),
		"HELM_CONFIG_HOME="+s.path("helm"),
		"HELM_DATA_HOME="+s.path("helm"),
	)
	return cmd
}

// Run runs cmd to its end. A failure's error quotes stderr and wraps the *exec.ExitError.
func Run(cmd *exec.Cmd, stdin string) (Output, error) {
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, strings.TrimSpace(stderr.String()))
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String()}, err
}
