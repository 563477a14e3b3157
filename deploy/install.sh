#!/usr/bin/env bash
# Installs, upgrades or removes the stillwatch service on Raspberry Pi OS, JetPack 6, Debian or Ubuntu.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
Usage: sudo deploy/install.sh [--settings FILE] [--python PROGRAM]   install, or upgrade
       sudo deploy/install.sh --remove                               remove, but keep settings and state
       sudo deploy/install.sh --purge                                remove everything

  --settings FILE    use these settings, in place of the present ones or the example
  --python PROGRAM   an interpreter other than python3: 3.15 or later, and outside the home folders
  --root DIR         a trial: put all files under DIR, and leave packages, users and systemd alone
END
}

fail() {
    echo "Error: $*" >&2
    exit 2
}

action=install root='' new_settings='' python=python3
while (($#)); do
    case $1 in
    --remove | --purge) action=${1#--} ;;
    --settings | --python | --root)
        [[ -n ${2:-} ]] || fail "$1 needs a value"
        case $1 in
        --settings) new_settings=$(realpath -m -- "$2") ;;
        --python) python=$2 ;;
        --root) root=$(realpath -m -- "$2") ;;
        esac
        shift
        ;;
    -h | --help) usage && exit ;;
    *) fail "unknown option $1; see --help" ;;
    esac
    shift
done

checkout=$(realpath -- "$(dirname -- "$0")/..")
program=$root/opt/stillwatch
config=$root/etc/stillwatch
state=$root/var/lib/stillwatch
cache=$root/var/cache/stillwatch
unit=$root/etc/systemd/system/stillwatch.service
launcher=$root/usr/local/bin/stillwatch

# Runs a command that changes the system itself, except in a trial.
on_system() {
    [[ -n $root ]] || "$@"
}

check_python() {
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null ||
        fail "stillwatch needs Python 3.15 or later, which $python is not; name one with --python PROGRAM"
    "$python" -c 'import sys; sys.exit(sys.maxsize < 2**32)' || fail "stillwatch needs a 64-bit system and Python"
    # The unit's ProtectHome hides these, which would show only when the service starts.
    local place
    while read -r place; do
        [[ ! $place =~ ^/(home|root|run/user)/ ]] ||
            fail "the service cannot see $place in a home folder; install Python under /opt"
    done < <("$python" -c 'import os, sys; print(sys._base_executable, os.path.realpath(sys.executable), sep="\n")')
}

prepare_system() {
    if ! "$python" -c 'import ensurepip' 2>/dev/null; then
        apt-get update -qq
        apt-get install -y -qq "$("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')"
    fi
    id stillwatch &>/dev/null ||
        useradd --system --user-group --groups video --home-dir "$state" --shell /usr/sbin/nologin stillwatch
    # A Jetson's camera needs this group too. The unit cannot name it, since it would not start where there is none.
    if getent group render >/dev/null; then usermod --append --groups render stillwatch; fi
}

compile_kernels() {
    local as_service=(runuser -u stillwatch --)
    [[ -z $root ]] || as_service=()
    (cd / && "${as_service[@]}" env NUMBA_CACHE_DIR="$cache/kernels" "$release/bin/stillwatch" compile --config "$1")
}

# Run as the service's user, the command finds the service's kernels. Nobody else may leave files among them.
install_launcher() {
    install -m 755 /dev/stdin "$launcher" <<END
#!/usr/bin/env bash
cache=${cache@Q}
[[ ! -O \$cache ]] || export NUMBA_CACHE_DIR=\${NUMBA_CACHE_DIR:-\$cache/kernels} XDG_CACHE_HOME=\$cache
exec ${program@Q}/current/bin/stillwatch "\$@"
END
}

# All that can fail happens beside the running version, which one rename then replaces.
install_service() {
    check_python
    [[ -z $new_settings || -f $new_settings ]] || fail "$new_settings is not a file"
    on_system prepare_system

    local settings=$config/settings.toml chosen=$checkout/deploy/settings.toml
    [[ ! -e $settings ]] || chosen=$settings
    install -d "$program" "$cache" "${unit%/*}" "${launcher%/*}"
    install -d -m 750 "$config"
    release=$(mktemp -d "$program/release-XXXXXX")
    trap 'rm -rf "$release" "$config/settings.new"; echo "The installed version, if any, is unchanged." >&2' EXIT
    chmod 755 "$release"
    install -m 640 "${new_settings:-$chosen}" "$config/settings.new"
    on_system chgrp stillwatch "$config" "$config/settings.new"
    on_system chown stillwatch: "$cache"

    echo "Installing into $release"
    # /tmp may be in memory, and smaller than the wheels.
    mkdir "$release/tmp"
    TMPDIR=$release/tmp "$python" -m venv "$release"
    TMPDIR=$release/tmp "$release/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check "$checkout"
    rm -rf "$release/tmp"
    echo "Compiling the kernels, which may take minutes on a small board"
    compile_kernels "$config/settings.new"

    trap - EXIT
    on_system stop_service
    if cmp -s "$config/settings.new" "$settings"; then
        rm "$config/settings.new"
    else
        mv --backup=numbered "$config/settings.new" "$settings"
    fi
    install -m 644 "$checkout/deploy/settings.toml" "$config/settings.example.toml"
    ln -sfn "${release##*/}" "$program/next"
    mv -T "$program/next" "$program/current"
    install_launcher
    install -m 644 "$checkout/systemd/stillwatch.service" "$unit"
    [[ ! -e $root/etc/nv_tegra_release ]] || install -D -m 644 "$checkout/systemd/jetson.conf" "$unit.d/jetson.conf"
    find "$program" -maxdepth 1 -name 'release-*' ! -name "${release##*/}" -exec rm -rf {} +
    # numba names its folders after the program's path, so older ones belong to the releases just removed.
    find "$cache" -mindepth 2 -maxdepth 2 -path '*/kernels/*' ! -newer "$release/pyvenv.cfg" -exec rm -rf {} +

    on_system systemctl daemon-reload
    on_system systemctl enable --quiet stillwatch
    if "$release/bin/python" -c "$has_cameras" "$settings"; then
        on_system systemctl start stillwatch
        echo "Installed. Follow it with: journalctl -u stillwatch -f"
    else
        echo "Installed. Name a camera in $settings, then: sudo systemctl start stillwatch"
    fi
}

has_cameras='
import pathlib, sys
from agent.config import load_settings
sys.exit(not load_settings(pathlib.Path(sys.argv[1])).cameras)'

stop_service() {
    [[ ! -e $unit ]] || systemctl stop stillwatch
}

remove_service() {
    [[ ! -e $unit ]] || on_system systemctl disable --now --quiet stillwatch
    rm -rf "$program" "$cache" "$unit" "$unit.d/jetson.conf" "$launcher"
    on_system systemctl daemon-reload
    if [[ $action == purge ]]; then
        rm -rf "$config" "$state" "$unit.d"
        if id stillwatch &>/dev/null; then on_system userdel stillwatch; fi
        echo "Removed, with settings and state."
    else
        echo "Removed. $config and $state are kept; --purge deletes them."
    fi
}

[[ -n $root ]] || ((EUID == 0)) || fail "run this with sudo, or try it out with --root DIR"
[[ -n $root || -d /run/systemd/system ]] || fail "this system does not run systemd; use pip install . instead"
if [[ $action == install ]]; then install_service; else remove_service; fi
