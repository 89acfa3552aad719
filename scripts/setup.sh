# shellcheck shell=bash
# Set-up steps shared by ./run and .ci/run. Progress goes to stderr, so stdout is the program's.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$build/venv

log_message() { printf '==> %s\n' "$*" >&2; }

has_command() { command -v "$1" >/dev/null; }
has_c_header() { echo "#include <$1>" | "${CC:-cc}" -E -x c - >/dev/null 2>&1; }
has_cxx_header() { echo "#include <$1>" | "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1; }
has_clang_file() { [ -n "$(find "$(clang-22 -print-resource-dir)" -name "$1")" ]; }
has_java() {
    [[ $("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1) =~ version\ \"([0-9]+) ]] &&
        [ "${BASH_REMATCH[1]}" -ge "$1" ]
}
has_python_module() { python3 -c "import $1" 2>/dev/null; }
has_python_header() {
    [ -f "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/$1" ]
}

# Prints the missing requirements. Each is KIND:NAME:DEBIAN_PACKAGE, tested by has_KIND.
list_missing() {
    local kind name package
    for requirement in "$@"; do
        IFS=: read -r kind name package <<<"$requirement"
        "has_$kind" "$name" || echo "$requirement"
    done
}

install_apt_packages() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    if [ "$(id -u)" -ne 0 ]; then
        has_command sudo || return 1
        apt=(sudo "${apt[@]}")
    fi
    log_message "Installing with apt: $*"
    # One unreachable source fails the update, although another source may provide the packages.
    # The lock serialises concurrent CI stages.
    flock "$root/scripts" "${apt[@]}" update >&2 || true
    flock "$root/scripts" "${apt[@]}" install -y --no-install-recommends "$@" >&2
}

# Installs what is missing with apt, or else lists the missing packages and fails.
require() {
    local missing kind name package
    missing=$(list_missing "$@")
    if [ -n "$missing" ] && has_command apt-get; then
        # shellcheck disable=SC2046 # one word for each package
        install_apt_packages $(cut -d: -f3 <<<"$missing" | sort -u) || true
        missing=$(list_missing "$@")
    fi
    [ -n "$missing" ] || return 0
    log_message "Install these, then run this command again:"
    while IFS=: read -r kind name package; do
        echo "    $name (Debian package $package)" >&2
    done <<<"$missing"
    return 1
}

# Debian's own CMake and compilers are too old, so apt does not install these. CMake checks the
# compilers' versions.
require_toolchain() {
    local problem="" version compiler
    version=$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p') || true
    if ! printf '%s\n' 4.4 "$version" | sort --version-sort --check=quiet; then
        problem="CMake 4.4 or later, but found ${version:-none}"
    fi
    for compiler in "${CC:-cc}" "${CXX:-c++}"; do
        has_command "$compiler" || problem="GCC 16 or Clang 22, but found no $compiler"
    done
    [ -n "$problem" ] || return 0
    log_message "Tenon needs $problem. See Toolchain in docs/building.md."
    return 1
}

require_build_tools() {
    require_toolchain || return
    require c_header:stdio.h:libc6-dev command:ar:binutils \
        command:ninja:ninja-build command:pkg-config:pkg-config \
        c_header:xxhash.h:libxxhash-dev \
        c_header:jemalloc/jemalloc.h:libjemalloc-dev c_header:cmocka.h:libcmocka-dev \
        cxx_header:benchmark/benchmark.h:libbenchmark-dev c_header:hwloc.h:libhwloc-dev
}

# require_clang [RUNTIME]: Clang with its OpenMP, and one of its runtimes, such as tsan or fuzzer.
require_clang() {
    require_build_tools
    require command:clang-22:clang-22
    require clang_file:omp.h:libomp-22-dev
    [ $# = 0 ] ||
        require "clang_file:libclang_rt.$1*.a:libclang-rt-22-dev" command:llvm-symbolizer-22:llvm-22
}

require_python_headers() { require command:python3:python3 python_header:Python.h:python3-dev; }

# configure_preset PRESET [CMAKE_OPTION...]: the presets are in CMakePresets.json.
configure_preset() {
    log_message "Building preset $1"
    # Unlike a preset's generator, the variable accepts a directory that `cmake -B` has configured.
    CMAKE_GENERATOR=Ninja cmake -S "$root" --preset "$@" --log-level=WARNING >&2
}

# build_preset PRESET [BUILD_OPTION...]: configures it, then builds it.
build_preset() {
    configure_preset "$1" || return
    (cd "$root" && cmake --build --preset "$@" --parallel "$(get_cpu_count)" >&2)
}

test_preset() { (cd "$root" && ctest --preset "$1" --parallel "$(get_cpu_count)"); }

get_cpu_count() { nproc 2>/dev/null || getconf _NPROCESSORS_ONLN; }

# Callers test the status of the functions below, which turns `set -e` off, so each step must return
# explicitly on failure.

# require_python [EXTRAS]: installs the package's Python files, with these extras of pyproject.toml,
# in build/venv.
require_python() {
    local stamp=$venv/installed-${1-} expected
    expected=$(echo "$root" && cat "$root/pyproject.toml")
    if [ -x "$venv/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$expected" ]; then return; fi
    require command:python3:python3 python_module:ensurepip:python3-venv || return
    log_message "Installing Python packages in $venv"
    python3 -m venv "$venv" >&2 || return
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --config-settings wheel.cmake=false --editable "$root${1:+[$1]}" >&2 || return
    echo "$expected" >"$stamp"
}

# require_package [EXTRAS]: the same, and the extension. That is built in build/ rather than by pip,
# so that it shares the programs' object files and follows every change to the C sources.
require_package() {
    require_build_tools && require_python_headers && require_python "$@" &&
        configure_preset default -DTENON_BUILD_PYTHON=ON \
            -DPython_EXECUTABLE="$(command -v python3)" &&
        cmake --build "$build" --target tenon_python --parallel "$(get_cpu_count)" >&2 &&
        cmake --install "$build" --component python --prefix "$root/harness/python" >/dev/null
}
