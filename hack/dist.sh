#!/usr/bin/env bash
# Builds the binaries and the chart into dist/, and lists their checksums with the image's. Run it through `make dist`.
set -euo pipefail
: "${VERSION:?}" "${PLATFORMS:?}" "${HELM:?}"
cd "$(dirname "$0")/.."

files=("lbshim-image-$VERSION.tar" "lbshim-$VERSION.tgz" LICENSE)
cp LICENSE dist/
chart=$(mktemp -d)
trap 'rm -rf "$chart"' EXIT
cp -R charts/lbshim/. "$chart"
# A chart that is built for a registry pulls its image from there.
if [ -n "${CHART_IMAGE:-}" ]; then
  sed -e '/# No image is published/d' -e "s|^  repository: lbshim\$|  repository: $CHART_IMAGE|" charts/lbshim/values.yaml >"$chart/values.yaml"
fi
"$HELM" package "$chart" --version "$VERSION" --app-version "$VERSION" --destination dist

for platform in $PLATFORMS; do
  os=${platform%/*} arch=${platform#*/}
  binary=lbshim-$VERSION-$os-$arch
  if [ "$os" = windows ]; then binary+=.exe; fi
  echo "building dist/$binary"
  GOOS=$os GOARCH=$arch go build -ldflags "-s -w -X main.version=$VERSION" -o "dist/$binary" ./cmd/lbshim
  files+=("$binary")
done

# macOS has shasum only.
sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256)
cd dist
"${sha256[@]}" "${files[@]}" >"lbshim-$VERSION-checksums.txt"
cat "lbshim-$VERSION-checksums.txt"
