# Sourced by the other scripts.

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Asks for a password only at a terminal.
can_sudo() {
    command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    missing=
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing$missing" >&2
    # One unreachable third-party source is no reason to stop.
    as_root apt-get update -qq || true
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends $missing >/dev/null
}

need_compiler() {
    need_packages build-essential ca-certificates libmilter-dev python3-dev python3-venv
    # pymilter is built from source, which is not valid in C23, the default from GCC 15.
    export CPPFLAGS="-std=gnu17 ${CPPFLAGS:-}"
}

# Puts the locked build tools into the given folder, on the system's Python. One of them is uv,
# which installs the locked dependencies.
need_build_tools() {
    uv=$1/bin/uv
    # Like apt and pip, uv is to trust a site's own certificate authority.
    export UV_SYSTEM_CERTS=1 UV_PYTHON_DOWNLOADS=never
    fits='(3, 11) <= sys.version_info < (3, 14) or (3, 14, 1) <= sys.version_info < (3, 15)'
    if ! /usr/bin/python3 -c "import sys; sys.exit(not ($fits))"; then
        echo "deciban needs Python 3.11 to 3.14 (not 3.14.0), but this system has" \
            "$(/usr/bin/python3 -V)." >&2
        echo "Use the container image instead: see docs/install.md." >&2
        exit 1
    fi
    locked=$(/usr/bin/python3 -V; cat scripts/requirements-build.txt)
    [ "$locked" != "$(cat "$1/installed" 2>/dev/null)" ] || return 0
    /usr/bin/python3 -m venv --clear "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir --require-hashes \
        -r scripts/requirements-build.txt
    printf '%s\n' "$locked" >"$1/installed"
}
