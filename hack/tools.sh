#!/usr/bin/env bash
# Puts pinned programs into .tools/NAME-VERSION/bin. Usage: hack/tools.sh GROUP...
# Groups: control-plane, old-api-servers, helm, helm3, promtool, node, backends, old-kubernetes, lint, test-data.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/internal/testing/apiserver/versions.env"
OLD_KUBERNETES=("$KUBERNETES_129" "$KUBERNETES_130")

tools="$root/.tools"
mkdir -p "$tools"

fail() { echo "error: $*" >&2; exit 1; }

# has FOLDER PROGRAM...
has() {
  local folder=$1 program
  shift
  for program; do [ -x "$folder/$program" ] || return 1; done
}

# from_conda FOLDER PACKAGE...
from_conda() {
  command -v micromamba >/dev/null || return 1
  local folder=$1
  shift
  echo "fetching $* from conda-forge"
  rm -rf "${tools:?}/$folder"
  micromamba create --quiet --yes --prefix "$tools/$folder" --override-channels --channel conda-forge "$@" >/dev/null
}

# from_go FOLDER PACKAGE@VERSION
from_go() {
  echo "building $2"
  GOBIN="$tools/$1/bin" go install "$2"
}

# link FOLDER PROGRAM_PATH...
link() {
  local bin="$tools/$1/bin"
  shift
  mkdir -p "$bin"
  ln -sf "$@" "$bin/"
}

# from_envtest VERSION takes the newest patch of that minor version, as envtest does not have every one.
from_envtest() {
  local assets folder="setup-envtest-$SETUP_ENVTEST"
  has "$tools/$folder/bin" setup-envtest || from_go "$folder" "sigs.k8s.io/controller-runtime/tools/setup-envtest@$SETUP_ENVTEST" || return 1
  echo "fetching Kubernetes ${1%.*} with setup-envtest"
  assets=$("$tools/$folder/bin/setup-envtest" use "${1%.*}.x" --bin-dir "$tools/envtest" --print path) || return 1
  link "kubernetes-$1" "$assets/kube-apiserver" "$assets/kubectl"
  has "$tools/etcd-$ETCD/bin" etcd || link "etcd-$ETCD" "$assets/etcd"
}

conda_kubernetes() { from_conda "kubernetes-$KUBERNETES" "kubernetes-server=$KUBERNETES" "kubernetes-client=$KUBERNETES"; }
conda_etcd() { has "$tools/etcd-$ETCD/bin" etcd || from_conda "etcd-$ETCD" "etcd=$ETCD"; }

control_plane() {
  has "$tools/kubernetes-$KUBERNETES/bin" kube-apiserver kubectl && has "$tools/etcd-$ETCD/bin" etcd && return
  has "${KUBEBUILDER_ASSETS:-/nonexistent}" kube-apiserver kubectl etcd && return
  conda_kubernetes && conda_etcd && return
  from_envtest "$KUBERNETES" && return
  fail "cannot fetch kube-apiserver, kubectl and etcd. Install micromamba, or set KUBEBUILDER_ASSETS to a folder that holds the three (Kubernetes 1.30 or later)."
}

# helm_version VERSION
helm_version() {
  has "$tools/helm-$1/bin" helm && return
  from_conda "helm-$1" "kubernetes-helm=$1" && return
  if command -v helm >/dev/null && [[ $(helm version --template '{{.Version}}') == "v${1%%.*}."* ]]; then
    link "helm-$1" "$(command -v helm)"
    return
  fi
  from_go "helm-$1" "helm.sh/helm/v${1%%.*}/cmd/helm@v$1" || fail "cannot fetch Helm $1. Install micromamba, or put Helm ${1%%.*} on the PATH."
}

node() {
  has "$tools/kubernetes-$KUBERNETES/bin" kubelet kube-proxy kube-scheduler kube-controller-manager || conda_kubernetes ||
    fail "cannot fetch kubelet, kube-proxy, kube-scheduler and kube-controller-manager $KUBERNETES. Install micromamba, or put them in $tools/kubernetes-$KUBERNETES/bin."
  local missing=() pair
  for pair in ip:iproute2 iptables:iptables nft:nftables conntrack:conntrack haproxy:haproxy containerd:containerd runc:runc; do
    PATH="$PATH:/usr/sbin:/sbin:$tools/debian/bin" command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  has /usr/lib/cni ptp || has /usr/libexec/cni ptp || has /opt/cni/bin ptp || has "$tools/debian/root/usr/lib/cni" ptp ||
    missing+=(containernetworking-plugins)
  [ ${#missing[@]} -eq 0 ] || from_debian "${missing[@]}" || fail "install these packages (Debian's names): ${missing[*]}"
}

# The servers that `lbshim verify` is tested against. Debian serves only its newest nginx, so that has no pin.
backends() {
  has "$tools/traefik-$TRAEFIK/bin" traefik || from_conda "traefik-$TRAEFIK" "traefik=$TRAEFIK" ||
    fail "cannot fetch Traefik $TRAEFIK. Install micromamba, or put it in $tools/traefik-$TRAEFIK/bin."
  has "$tools/debian/root/usr/sbin" nginx || has /usr/sbin nginx || from_debian nginx || fail "install nginx"
}

# from_debian PACKAGE... unpacks instead of installing, which would start haproxy and containerd as system services.
from_debian() {
  command -v apt-get >/dev/null || return 1
  local debian="$tools/debian" archive program name
  local apt=(apt-get -qq -o "Dir::State::lists=$debian/lists" -o "Dir::Cache::archives=$debian/archives"
    -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)")
  echo "fetching $* from the system's package sources"
  mkdir -p "$debian"/{bin,root,lists/partial,archives/partial}
  "${apt[@]}" update && "${apt[@]}" install --download-only --yes --no-install-recommends "$@" || return 1
  for archive in "$debian"/archives/*.deb; do dpkg-deb --extract "$archive" "$debian/root" || return 1; done

  local libraries="lib/$(uname -m)-linux-gnu"
  for program in "$debian"/root/{,usr/}{bin,sbin}/*; do
    [ -x "$program" ] || continue
    # An install would link iptables to iptables-nft, and so on.
    name=$(basename "$program" | sed 's/tables-nft/tables/')
    printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q XTABLES_LIBDIR=%q exec %q "$@"\n' \
      "$debian/root/usr/$libraries:$debian/root/$libraries" "$debian/root/usr/$libraries/xtables:/usr/$libraries/xtables" "$program" >"$debian/bin/$name"
    chmod +x "$debian/bin/$name"
  done
}

# wanted ADVICE is for a program that only a few tests need. Outside CI they skip without it.
wanted() {
  [ "${CI:-}" != true ] || fail "$1"
  echo "warning: $1 The tests that need it will be skipped." >&2
}

old_api_servers() {
  local version
  for version in "${OLD_KUBERNETES[@]}"; do
    has "$tools/kubernetes-$version/bin" kube-apiserver || from_conda "kubernetes-$version" "kubernetes-server=$version" || from_envtest "$version" && continue
    wanted "cannot fetch kube-apiserver $version. Install micromamba, or put it in $tools/kubernetes-$version/bin."
  done
}

old_kubernetes() {
  local version
  for version in "${OLD_KUBERNETES[@]}"; do
    has "$tools/kubernetes-$version/bin" kube-apiserver kubelet || from_conda "kubernetes-$version" "kubernetes-server=$version" ||
      fail "cannot fetch Kubernetes $version. Install micromamba, or put its server programs in $tools/kubernetes-$version/bin."
  done
}

# conda-forge's Prometheus comes without promtool.
promtool() {
  PATH="$PATH:$tools/debian/bin" type -P promtool >/dev/null || from_debian prometheus || wanted "cannot fetch promtool. Put it on the PATH."
}

lint() {
  local folder="golangci-lint-$GOLANGCI_LINT"
  has "$tools/$folder/bin" golangci-lint || from_conda "$folder" "golangci-lint=$GOLANGCI_LINT" ||
    from_go "$folder" "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$GOLANGCI_LINT" ||
    fail "cannot fetch golangci-lint $GOLANGCI_LINT. Install micromamba, or put it in $tools/$folder/bin."
  folder="actionlint-$ACTIONLINT"
  has "$tools/$folder/bin" actionlint || from_conda "$folder" "actionlint=$ACTIONLINT" ||
    from_go "$folder" "github.com/rhysd/actionlint/cmd/actionlint@v$ACTIONLINT" ||
    fail "cannot fetch actionlint $ACTIONLINT. Install micromamba, or put it in $tools/$folder/bin."
}

for group; do
  case $group in
    control-plane) control_plane ;;
    old-api-servers) old_api_servers ;;
    helm) helm_version "$HELM4" ;;
    helm3) helm_version "$HELM3" ;;
    node) node ;;
    backends) backends ;;
    old-kubernetes) old_kubernetes ;;
    promtool) promtool ;;
    lint) lint ;;
    # Outside any module, so that no go.sum changes.
    test-data) go mod download -C / "$GATEWAY_API" ;;
    *) fail "unknown group $group" ;;
  esac
done
