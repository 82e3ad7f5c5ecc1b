package apiserver

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// GatewayAPI is the pinned module that ships the Gateway CRDs.
var GatewayAPI = pinned("GATEWAY_API")

// ModuleFile returns the path of a file in a pinned module. It fetches nothing: `make tools` does.
func ModuleFile(ctx context.Context, module, name string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	cmd.Dir, cmd.Env = os.TempDir(), append(os.Environ(), "GOPROXY=off", "GOSUMDB=off")
	out, err := Run(cmd, "")
	if err != nil {
		return "", fmt.Errorf("%w: %s (run `make tools`): %w", ErrMissingProgram, module, err)
	}
	var found struct{ Dir string }
	err = json.Unmarshal([]byte(out.Stdout), &found)
	return filepath.Join(found.Dir, filepath.FromSlash(name)), err
}
