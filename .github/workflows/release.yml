# Publishes a tag such as v1.2.3. docs/contributing.md lists the variables and secrets that it needs.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
    env:
      IMAGE: ${{ vars.IMAGE_REPOSITORY }}
      CHARTS: ${{ vars.CHART_REPOSITORY }}
    steps:
      - name: Check the tag and the variables
        run: |
          fail() { echo "::error::$1"; exit 1; }
          repository='^[a-z0-9.:-]+(/[a-z0-9._-]+)+$'
          [[ $GITHUB_REF_NAME =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || fail "the tag is not a version such as v1.2.3 or v1.2.3-rc.1"
          [[ $IMAGE =~ $repository ]] || fail "set the repository variable IMAGE_REPOSITORY to HOST/PATH"
          [[ $CHARTS =~ $repository ]] || fail "set the repository variable CHART_REPOSITORY to HOST/PATH"
          [ "${CHARTS%%/*}" = "${IMAGE%%/*}" ] || fail "IMAGE_REPOSITORY and CHART_REPOSITORY share one login, so they need one host"
          [ "$CHARTS/lbshim" != "$IMAGE" ] || fail "the chart would overwrite the image: give CHART_REPOSITORY another path"
          echo "VERSION=${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      # Everything is built before anything is published. make reads IMAGE and VERSION from the environment.
      - run: make dist
      - name: Push the image and the chart
        env:
          REGISTRY_USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USERNAME" --password-stdin <<<"$REGISTRY_PASSWORD"
          make push
          .tools/helm-*/bin/helm push "dist/lbshim-$VERSION.tgz" "oci://$CHARTS"
      - name: Publish the binaries
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          flags=(--verify-tag --generate-notes)
          if [[ $VERSION == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*
