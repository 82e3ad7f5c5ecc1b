//go:build !linux

package apiserver

import "os/exec"

// Only Linux has a parent-death signal.
func dieWithParent(*exec.Cmd) {}
