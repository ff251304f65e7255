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
}

# Puts uv into the given folder. It installs the locked dependencies, and downloads Python 3.11
# where the system has another version.
need_uv() {
    uv=$1/bin/uv
    # Like apt and pip, so that a site's own certificate authority counts.
    export UV_SYSTEM_CERTS=1
    [ ! -x "$uv" ] || return 0
    /usr/bin/python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check 'uv==0.14.*'
}
