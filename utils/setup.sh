# Sourced by the other scripts. `prepare` installs and builds whatever is
# missing, and puts the build on PATH and PYTHONPATH.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

announce() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Elsewhere than on Debian, CMake says what is missing.
need_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  announce "Installing ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  # One unreachable source fails the update, though the others may have it all.
  "${as_root[@]}" apt-get update -q >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${missing[@]}" >&2
}

need_toolchain() {
  need_packages libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools clang-22 lld-22 \
    libclang-rt-22-dev g++ git cmake ninja-build ccache libgtest-dev libzstd-dev zlib1g-dev libamdhip64-dev
}

# Prints an interpreter that can make a virtual environment and build modules.
find_python() {
  local python
  for python in python3.12 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.12*/bin/python3 python3 python3.{13,11,10} \
    /usr/bin/python3; do
    "$python" - 2>/dev/null <<'END' && return
import ensurepip, os, sys, sysconfig
assert sys.version_info >= (3, 10) and os.path.exists(sysconfig.get_path("include") + "/Python.h")
print(sys.executable)
END
  done
  return 1
}

pip_install() { "$root/.venv/bin/python" -m pip install --disable-pip-version-check "$@" >&2; }

need_venv() {
  local python requirements installed=$root/.venv/requirements.txt
  if [[ ! -x $root/.venv/bin/pip ]]; then
    find_python >/dev/null || need_packages python3-dev python3-venv
    python=$(find_python) || fail "found no Python 3.10 or later with its headers and the venv module"
    announce "Making .venv with $python"
    "$python" -m venv "$root/.venv"
  fi
  mapfile -t requirements < <(grep -E '^(dependencies|dev) = ' "$root/pyproject.toml" | grep -o '"[^"]*"' | tr -d '"')
  if [[ ${requirements[*]} != "$(cat "$installed" 2>/dev/null | xargs)" ]]; then
    announce "Installing ${requirements[*]}"
    pip_install "${requirements[@]}"
    printf '%s\n' "${requirements[@]}" >"$installed"
  fi
}

need_ptxas() {
  command -v ptxas >/dev/null && return
  announce "Installing ptxas"
  pip_install --no-deps 'nvidia-cuda-nvcc==13.0.*'
  ln -srf "$root"/.venv/lib/python*/site-packages/nvidia/cu13/bin/ptxas "$root/.venv/bin/ptxas"
}

need_nvrtc() {
  compgen -G "$root/.venv/lib/python*/site-packages/nvidia/cu13/lib/libnvrtc.so.13" >/dev/null && return
  compgen -G "/usr/local/cuda/lib64/libnvrtc.so.1[23]" >/dev/null && return
  announce "Installing NVRTC"
  pip_install --no-deps 'nvidia-cuda-nvrtc==13.0.*'
}

need_torch_for_gpu() {
  nvidia-smi -L 2>/dev/null | grep '^GPU' >/dev/null || return 0
  python -c 'import importlib.util as u; raise SystemExit(not u.find_spec("torch"))' && return
  announce "Installing PyTorch, to hold arrays on the GPU"
  pip_install torch
}

need_build() {
  if [[ ! -e $root/build/build.ninja ]]; then
    announce "Configuring and building; the first build takes some minutes"
    (cd "$root" && cmake --preset default) >&2
  fi
  ninja -C "$root/build" -j "$(nproc)" >&2
}

# What utils/pack made runs as it is, on the machine's own Python.
is_packed_build() { [[ -e $root/build/packed && ! -e $root/build/build.ninja ]]; }

prepare() {
  export PATH=$root/build/bin:$root/.venv/bin:$PATH
  export PYTHONPATH=$root/build/python${PYTHONPATH:+:$PYTHONPATH}
  is_packed_build && return
  need_toolchain
  need_venv
  need_ptxas
  need_nvrtc
  need_torch_for_gpu
  need_build
}

# The fuzzer has a process on each core, so NumPy should start no threads.
run_fuzzer_module() {
  PYTHONPATH=$root/test/python:$PYTHONPATH OPENBLAS_NUM_THREADS=1 exec python3 -m "$@"
}
