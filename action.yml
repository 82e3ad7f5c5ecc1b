name: lbshim check
description: Check the LoadBalancer Services and Gateways in a repository, and annotate the pull request

inputs:
  paths:
    description: Files and folders to check, one on each line
    default: .
  provider:
    description: The cloud provider. Required unless the config names one
  config:
    description: lbshim's config file, or the values file of its release
  namespace:
    description: Namespace of the Services that name none
  exclude:
    description: Globs of paths to leave out, one on each line
  base-ref:
    description: A git revision that the checkout has, whose Services count as live
  fail-on:
    description: error, warning or denied
    default: error
  sarif-file:
    description: Also write the findings to this file, as SARIF

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Build lbshim
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/lbshim" ./cmd/lbshim
    - name: Check
      shell: bash
      # Inputs reach the script only as variables, so none can be read as a command.
      env:
        PATHS: ${{ inputs.paths }}
        PROVIDER: ${{ inputs.provider }}
        CONFIG: ${{ inputs.config }}
        NAMESPACE: ${{ inputs.namespace }}
        EXCLUDE: ${{ inputs.exclude }}
        BASE_REF: ${{ inputs.base-ref }}
        FAIL_ON: ${{ inputs.fail-on }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        args=()
        flag() { if [ -n "$2" ]; then args+=("--$1=$2"); fi; }
        flag provider "$PROVIDER"
        flag config "$CONFIG"
        flag namespace "$NAMESPACE"
        flag base-ref "$BASE_REF"
        flag fail-on "$FAIL_ON"
        while read -r glob; do flag exclude "$glob"; done <<<"$EXCLUDE"
        args+=(--)
        while read -r path; do if [ -n "$path" ]; then args+=("$path"); fi; done <<<"$PATHS"

        # The second run gives the same exit code. A file that cannot be written fails the step here.
        if [ -n "$SARIF_FILE" ]; then { "$RUNNER_TEMP/lbshim" check -o sarif "${args[@]}" || true; } | cat >"$SARIF_FILE"; fi
        "$RUNNER_TEMP/lbshim" check -o github "${args[@]}"
