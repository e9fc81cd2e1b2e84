# Sourced by the scripts that make wheels, after setup.sh.

mapfile -t python_versions < <(pyproject_lists classifiers | sed -n 's/^Programming Language :: Python :: 3/3/p')

check_python_version() {
  [[ " ${python_versions[*]} " == *" $1 "* ]] || fail "there is no wheel for Python '$1'; choose from: ${python_versions[*]}"
}

# A build by the system's toolchain needs the system's glibc, so the wheels then have one of their own.
prepare_portable_build() {
  [[ ! -e $build/build.ninja ]] || is_conda_build || build=$root/build-portable
  need_conda_toolchain
  need_venv
  need_requirements wheel
  need_build OFF
}

# make_wheel VERSION WORKSPACE DESTINATION REQUIREMENT...
# Leaves the interpreter in WORKSPACE/python, with the requirements.
make_wheel() {
  local version=$1 workspace=$2 destination=$3 python=$2/python/bin/python3
  announce "Making the wheel for Python $version"
  [[ -x $python ]] || conda_forge create --yes --prefix "$workspace/python" "python=$version" pip >&2
  "$python" -m pip install --quiet --disable-pip-version-check "${@:4}"
  rm -rf "$workspace/untagged"
  "$python" -m pip wheel "$root" --wheel-dir "$workspace/untagged" --no-deps --no-build-isolation \
    --disable-pip-version-check --config-settings cmake.source-dir=cmake/Prebuilt \
    --config-settings "cmake.define.TILE_BUILD=$build" --config-settings "build-dir=$workspace/build" >&2
  # It refuses a wheel that needs more of the system than the tag promises.
  auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat --wheel-dir "$destination" "$workspace"/untagged/*.whl
}
