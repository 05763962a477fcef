# Shared by the scripts beside it: a Python environment with the pinned dependencies, and Qt's system libraries.
# shellcheck shell=bash disable=SC2034

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
VENV=$ROOT/.venv
PYTHON_VERSIONS=(3.14 3.13 3.12 3.11) # Those for which Maude has a wheel.

# Each entry is a library and the Debian package that has it. Graphviz needs some of the first list too.
QT_LIBRARIES=(
    libEGL.so.1:libegl1 libGL.so.1:libgl1 libglib-2.0.so.0:libglib2.0-0 libfontconfig.so.1:libfontconfig1
    libdbus-1.so.3:libdbus-1-3 libxkbcommon.so.0:libxkbcommon0 libXrender.so.1:libxrender1 libXext.so.6:libxext6
)
X11_LIBRARIES=(
    libxcb-cursor.so.0:libxcb-cursor0 libxcb-icccm.so.4:libxcb-icccm4 libxcb-keysyms.so.1:libxcb-keysyms1
    libxcb-shape.so.0:libxcb-shape0 libxcb-randr.so.0:libxcb-randr0 libxkbcommon-x11.so.0:libxkbcommon-x11-0
)

# Messages go to the standard error, so that `packaging/start verify --json` prints nothing but its report.
say() { echo "$*" >&2; }

# The exit code is that of "unverified": 1 would say that conflicts were found.
give_up() {
    say "$*"
    exit 2
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        say "$output"
        return 1
    }
}

# Without this, pip would try to compile Maude and fail with pages of errors.
need_supported_system() {
    case "$(uname -sm)" in
    "Linux x86_64") ;;
    Linux*) give_up "Maude has no wheel for Linux on $(uname -m), so Rule Workbench needs x86-64 there." ;;
    Darwin*)
        local release
        release=$(sw_vers -productVersion)
        [ "${release%%.*}" -ge 15 ] || give_up "Maude has no wheel for macOS $release; it needs macOS 15 or newer."
        ;;
    esac
}

install_packages() {
    local as_root=()
    command -v apt-get >/dev/null || return 1
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || return 1
        as_root=(sudo)
    fi
    say "Installing system packages: $*"
    # One unreachable source fails the update, while the others may still have the packages.
    quietly ${as_root[@]+"${as_root[@]}"} apt-get update -qq || true
    quietly ${as_root[@]+"${as_root[@]}"} env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "$@"
}

need_libraries() {
    [ "$(uname)" = Linux ] || return 0
    local known entry libraries=() packages=()
    known=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null) || return 0
    for entry in "$@"; do
        if [[ $known != *"${entry%:*} "* ]]; then
            libraries+=("${entry%:*}")
            packages+=("${entry#*:}")
        fi
    done
    if [ -z "$(find /usr/share/fonts -name '*.[ot]t[fc]' -print -quit 2>/dev/null)" ]; then
        libraries+=("a font")
        packages+=(fonts-dejavu-core)
    fi
    [ ${#packages[@]} = 0 ] || install_packages "${packages[@]}" ||
        give_up "Qt needs what is missing here: ${libraries[*]}. On Debian or Ubuntu the packages are: ${packages[*]}"
}

new_environment() {
    local python
    local candidates=(python3 "${PYTHON_VERSIONS[@]/#/python}" python) version
    [ -z "${PYTHON:-}" ] || candidates=("$PYTHON")
    need_supported_system
    for python in "${candidates[@]}"; do
        version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null) || continue
        if [[ " ${PYTHON_VERSIONS[*]} " == *" $version "* ]]; then
            "$python" -c 'import ensurepip' 2>/dev/null || install_packages "$(basename "$python")-venv" || true
            "$python" -m venv --clear "$1" >&2 || give_up "$python could not create an environment in $1."
            return
        fi
    done
    give_up "No Python from 3.11 to 3.14 was found. Install one, or set PYTHON to its path."
}

install_pinned() {
    local environment=$1
    shift
    quietly "$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint "$ROOT/packaging/constraints.txt" "$@" || give_up "The dependencies could not be installed."
}

# Installs the project with one of its extras ("" for none), unless that was done since the dependencies last changed.
need_environment() {
    local stamp=$VENV/installed${1:+-$1} wanted
    wanted="$ROOT $(cat "$ROOT/pyproject.toml" "$ROOT/packaging/constraints.txt" | cksum)"
    if "$VENV/bin/python" -c '' 2>/dev/null; then
        [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || return 0
    else
        new_environment "$VENV"
    fi
    say "Installing the dependencies into $VENV. This happens once, and takes about a minute."
    install_pinned "$VENV" --editable "$ROOT${1:+[$1]}"
    # pip compiles what it copies, and an editable install copies nothing.
    "$VENV/bin/python" -m compileall -q "$ROOT/workbench" >&2
    echo "$wanted" | tee "$stamp" >"$VENV/installed"
}
