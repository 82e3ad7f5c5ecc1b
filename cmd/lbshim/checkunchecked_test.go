package main

import "testing"

func TestCheckSaysWhatTheProviderCannotTell(t *testing.T) {
	runCLI(t, manifestWith(""), "check", "--provider=exoscale", "-").expect(t, 0, "so its keys are not checked")
	runCLI(t, manifestWith(""), "check", "--provider=aws", "-").expect(t, 0, "two readings", "default-load-balancer-class")
}
