# shellcheck shell=bash
# Shared by the scripts beside it, which run from the top of the source tree.

print_step() {
    printf '\n== %s (%d s)\n' "$1" "$SECONDS"
}

# install_packages ROLE...: installs those packages of scripts/packages.txt that are missing.
install_packages() {
    local role packages package missing=() as_root=()
    while read -r role packages; do
        [[ " $* " == *" $role "* ]] || continue
        for package in $packages; do
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
                missing+=("$package")
        done
    done <scripts/packages.txt
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here. Going on as if you had the equivalents of: ${missing[*]}" >&2
        return 0
    fi
    if ((EUID != 0)); then
        as_root=(sudo)
        if ! command -v sudo >/dev/null; then
            echo "Packages are missing, and so is sudo. As root, run: apt-get install ${missing[*]}" >&2
            exit 2
        fi
    fi
    print_step "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# require_version NAME MINIMUM ACTUAL REMEDY: exits with status 2 unless version ACTUAL is at least MINIMUM.
require_version() {
    if [[ -z $3 ]] || ! printf '%s\n' "$2" "$3" | sort --version-sort --check=quiet; then
        printf 'greystate needs %s %s or later, but found %s.\n  %s\n' "$1" "$2" "${3:-none}" "$4" >&2
        exit 2
    fi
}

# Checks the versions of GCC and CMake, and exports CC. Only GCC knows -dumpfullversion.
check_toolchain() {
    export CC=${CC:-gcc}
    require_version GCC 16 "$($CC -dumpfullversion 2>/dev/null)" \
        "Install it, and put it on PATH as gcc or name it in CC (now: $CC)."
    require_version CMake 4.4 "$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p')" \
        "Install it, and put it first on PATH."
}

# configure_preset PRESET [CMAKE OPTION...]: a build tree whose cache is unusable, such as one that was
# configured for an older compiler, is configured afresh.
configure_preset() {
    cmake --preset "$1" --log-level=WARNING "${@:2}" >/dev/null 2>&1 ||
        cmake --preset "$1" --log-level=WARNING "${@:2}" --fresh >/dev/null
}

# build_preset PRESET [CMAKE OPTION...]: shows a progress line on a terminal, and elsewhere only diagnostics.
build_preset() {
    if [[ -t 1 ]]; then
        cmake --build --parallel "$(nproc)" --preset "$@"
    else
        cmake --build --parallel "$(nproc)" --preset "$@" | sed '/^\[[0-9 /%]*\] /d'
    fi
}
