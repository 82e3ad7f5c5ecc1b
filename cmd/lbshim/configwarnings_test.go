package main

import (
	"testing"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestEveryCommandWarnsOfAConfigThatCannotWork(t *testing.T) {
	const warning = "policy.rules[0].defaults.ipPool: no pool is named"
	o := operated{apiserver.New(t, apiserver.Options{})}
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	inFolderWith(t, map[string]string{"config.yaml": "{provider: vcd, policy: {rules: [{defaults: {ipPool: privat}}]}}"})

	// Both stop for want of a cluster, after they have loaded the config.
	for _, command := range []string{"webhook", "patcher"} {
		runCLI(t, "", command, "--config=config.yaml").expect(t, 1, `"level":"WARN"`, warning, "name a cluster with --kubeconfig",
			"defaults also apply to new Services on AWS")
	}
	runCLI(t, manifestWith(""), "check", "--config=config.yaml", "-").expect(t, 0, warning)
	o.cli(t, "status", "-A", "--config=config.yaml").expect(t, 0, warning)
}
