# Sourced by the other scripts. `prepare` installs and builds whatever is missing, and puts the build on PATH and
# PYTHONPATH. `prepare_to_run` leaves out what only the tests and the checks need.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build=$root/build

announce() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

source "$root/utils/toolchain.sh"

# For what conda-forge's toolchain comes with. Elsewhere than on Debian, whatever uses them says what is missing.
need_packages() {
  if uses_conda_toolchain || ! command -v dpkg-query >/dev/null; then return; fi
  try_packages "$@" || fail "these are missing; as root, run: apt-get install $*"
}

# Prints the first of the interpreters that can make a virtual environment and build modules.
first_usable_python() {
  local python
  for python; do
    "$python" - 2>/dev/null <<'END' && return
import ensurepip, os, sys, sysconfig
assert sys.version_info >= (3, 10) and os.path.exists(sysconfig.get_path("include") + "/Python.h")
print(sys.executable)
END
  done
  return 1
}

find_python() {
  first_usable_python python3.12 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.12*/bin/python3 python3 python3.{14,13,11,10} \
    /usr/bin/python3
}

# Prints the directory that holds an interpreter's PyTorch.
torch_of() {
  "$1" -c 'import importlib.util as u, pathlib; print(pathlib.Path(u.find_spec("torch").origin).parents[1])' 2>/dev/null
}

has_nvidia_gpu() { [[ $(nvidia-smi -L 2>/dev/null) == GPU* ]]; }

# The user's own, found before a toolchain's comes onto PATH.
users_python=$(type -P python3 || true)

# Prints where the PyTorch of a GPU machine is. It suits the machine's driver, and PyPI has none for ROCm.
machines_torch() {
  local packages
  packages=$(torch_of "$users_python") || return 1
  { grep -qsE "^hip\b.*= ['\"]" "$packages/torch/version.py" || has_nvidia_gpu; } && echo "$packages"
}

# It sees the machine's PyTorch, and the packages beside that.
make_venv() {
  local python packages
  if packages=$(machines_torch); then
    first_usable_python "$users_python" >/dev/null || try_packages python3-dev python3-venv || true
    python=$(first_usable_python "$users_python") ||
      fail "$users_python has PyTorch, but is older than 3.10 or lacks its headers or venv (python3-dev, python3-venv)"
  else
    find_python >/dev/null || need_packages python3-dev python3-venv
    python=$(find_python) || fail "found no Python 3.10 or later with its headers and the venv module"
  fi
  announce "Making .venv with $python${packages:+, and the PyTorch in $packages}"
  "$python" -m venv "$root/.venv"
  [[ -z $packages ]] || "$root/.venv/bin/python" - "$packages" <<'END'
import pathlib, sys, sysconfig
pathlib.Path(sysconfig.get_path("purelib"), "machine.pth").write_text(f"import site; site.addsitedir({sys.argv[1]!a})\n")
END
}

pip_install() { "$root/.venv/bin/python" -m pip install --disable-pip-version-check "$@" >&2; }

# Prints the lists of pyproject.toml that have these keys.
pyproject_lists() {
  local key
  for key; do
    awk -v key="$key" '$1 == key && $2 == "=" { on = 1 } on { print } /\]$/ { on = 0 }' "$root/pyproject.toml"
  done | grep -o '"[^"]*"' | tr -d '"'
}

need_requirements() {
  local requirements installed=$root/.venv/requirements-$1.txt
  mapfile -t requirements < <(pyproject_lists "$@")
  [[ $(printf '%s\n' "${requirements[@]}") != "$(cat "$installed" 2>/dev/null)" ]] || return 0
  announce "Installing ${requirements[*]}"
  pip_install "${requirements[@]}"
  printf '%s\n' "${requirements[@]}" >"$installed"
}

need_venv() {
  [[ -x $root/.venv/bin/pip ]] || make_venv
  export PATH=$root/.venv/bin:$PATH
  need_requirements dependencies requires
}

need_ptxas() {
  command -v ptxas >/dev/null && return
  announce "Installing ptxas"
  pip_install --no-deps --ignore-installed 'nvidia-cuda-nvcc==13.0.*' &&
    ln -srf "$root"/.venv/lib/python*/site-packages/nvidia/cu13/bin/ptxas "$root/.venv/bin/ptxas"
}

need_nvrtc() {
  local packaged="$root/.venv/lib/python*/site-packages/nvidia/cu13"
  compgen -G "$packaged/lib/libnvrtc.so.13" >/dev/null && compgen -G "$packaged/include/cuda_fp16.h" >/dev/null && return
  compgen -G "/usr/local/cuda/lib64/libnvrtc.so.1[23]" >/dev/null && return
  announce "Installing NVRTC and CUDA's headers"
  pip_install --no-deps --ignore-installed 'nvidia-cuda-nvrtc==13.0.*' 'nvidia-cuda-runtime==13.0.*'
}

need_torch_for_gpu() {
  torch_of "$root/.venv/bin/python" >/dev/null && return
  if has_nvidia_gpu; then
    announce "Installing PyTorch, to hold arrays on the GPU"
    pip_install torch
  elif machines_torch >/dev/null; then
    fail ".venv was made without the PyTorch for ROCm that $users_python has; remove .venv and build, and run this again"
  fi
}

# Takes ON or OFF, for the tests' programs. Once they are in the build they stay.
need_build() {
  if [[ ! -e $build/build.ninja ]]; then
    announce "Configuring and building; the first build takes some minutes"
    (cd "$root" && cmake --preset default -B "$build" -DTILE_BUILD_TESTS="$1") >&2
  elif [[ $1 == ON ]] && grep -q '^TILE_BUILD_TESTS:BOOL=OFF' "$build/CMakeCache.txt"; then
    cmake -DTILE_BUILD_TESTS=ON "$build" >&2
  fi
  ninja -C "$build" -j "$(nproc)" >&2
}

# What utils/pack made runs as it is, on the machine's own Python.
is_packed_build() { [[ -e $build/packed && ! -e $build/build.ninja ]]; }

use_build() {
  export PATH=$build/bin:$root/.venv/bin:$PATH
  export PYTHONPATH=$build/python${PYTHONPATH:+:$PYTHONPATH}
}

prepare_to_run() {
  if ! is_packed_build; then
    need_toolchain
    need_venv
    { need_ptxas && need_nvrtc; } || announce "Going on without CUDA's tools"
    need_torch_for_gpu
    need_build OFF
  fi
  use_build
}

need_test_tools() {
  need_toolchain
  need_packages libgtest-dev libclang-rt-22-dev
  need_venv
  need_requirements dev
  need_ptxas
  need_nvrtc
}

prepare() {
  if ! is_packed_build; then
    need_test_tools
    need_torch_for_gpu
    need_build ON
  fi
  use_build
}

# The fuzzer has a process on each core, so NumPy should start no threads.
run_fuzzer_module() {
  PYTHONPATH=$root/test/python:$PYTHONPATH OPENBLAS_NUM_THREADS=1 exec python3 -m "$@"
}
