# Shared by the scripts beside it: a Python environment with the pinned dependencies, and Qt's system libraries.
# shellcheck shell=bash disable=SC2034

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
VENV=$ROOT/.venv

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

install_packages() {
    local as_root=()
    command -v apt-get >/dev/null || return 1
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || return 1
        as_root=(sudo)
    fi
    say "Installing system packages: $*"
    # One unreachable source fails the update, while the others may still have the packages.
    ${as_root[@]+"${as_root[@]}"} apt-get update -qq >&2 || true
    ${as_root[@]+"${as_root[@]}"} env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "$@" >&2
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
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11 python}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -c 'import ensurepip' 2>/dev/null || install_packages "$(basename "$python")-venv" || true
            "$python" -m venv --clear "$1" >&2 || give_up "$python could not create an environment in $1."
            return
        fi
    done
    give_up "Python 3.11 or newer was not found. Install it, or set PYTHON to its path."
}

install_pinned() {
    local environment=$1
    shift
    "$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint "$ROOT/packaging/constraints.txt" "$@" >&2 || give_up "The dependencies could not be installed."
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
    say "Installing the dependencies into $VENV. This happens once."
    install_pinned "$VENV" --editable "$ROOT${1:+[$1]}"
    # pip compiles what it copies, and an editable install copies nothing.
    "$VENV/bin/python" -m compileall -q "$ROOT/workbench" >&2
    echo "$wanted" | tee "$stamp" >"$VENV/installed"
}
