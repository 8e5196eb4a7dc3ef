#!/bin/sh
# Installs or upgrades the service from this checkout: sudo ./install.sh
#
# The new environment is built and checked beside the installed one, which keeps running until
# then. The config, logs and downloaded models are outside both, and are kept.
set -eu
cd "$(dirname "$0")"

install_directory=/opt/yonder
staging_directory=/opt/yonder.new
backup_directory=/opt/yonder.previous
plugin_list=/etc/yonder-plugins.txt
unit_file=/etc/systemd/system/yonder.service

fail() {
    echo "$*" >&2
    exit 1
}

check_system() {
    remedy="Nothing was changed. Use 64-bit Raspberry Pi OS Trixie or Debian 13; docs/pi.md has the steps."
    # dpkg, not uname: 32-bit Raspberry Pi OS runs a 64-bit kernel.
    architecture=$(dpkg --print-architecture 2>/dev/null) || fail "This system has no dpkg. $remedy"
    case $architecture in
        arm64 | amd64) ;;
        *) fail "This system's architecture is $architecture, and Yonder needs arm64 or amd64. $remedy" ;;
    esac
    # It must be the system's Python, because picamera2 comes from apt.
    python_version=$(dpkg-query --show --showformat='${Version}' python3 2>/dev/null) || true
    case $python_version in
        3.13.* | 3.14.*) ;;
        "") fail "The package python3 is not installed. Nothing was changed. Run: sudo apt install python3" ;;
        *) fail "This system's Python is ${python_version%%-*}, and Yonder needs 3.13 or 3.14. $remedy" ;;
    esac
    [ "$(id -u)" = 0 ] || fail "Run this with sudo."
    [ -d /run/systemd/system ] || fail "This system does not run systemd. $remedy"
}

install_system_packages() {
    # Vosk's arm64 library needs libatomic1.
    set -- python3-venv libportaudio2 libatomic1
    if grep -qs "Raspberry Pi" /proc/device-tree/model; then
        set -- "$@" python3-picamera2 python3-gpiozero python3-lgpio
    fi
    installed_count=$(dpkg-query --show --showformat='${Status}\n' "$@" 2>/dev/null | grep -c "ok installed") || true
    if [ "$installed_count" != $# ]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "$@"
    fi
}

# Drivers from other packages, as a pip requirements file. pip runs as root, so the file is not
# under /etc/yonder, to which the group yonder may write.
install_plugins() {
    [ -e "$plugin_list" ] || return 0
    TMPDIR=$work_directory "$staging_directory/bin/pip" install --quiet --no-warn-conflicts --requirement "$plugin_list"
}

# Always a new environment: the OpenCV packages of 0.1.0 and of later versions both own cv2/, so
# pip cannot replace one with the other.
build_environment() {
    /usr/bin/python3 -m venv --clear --system-site-packages "$staging_directory"
    # A copy is built, so that root leaves no files in the checkout.
    mkdir "$work_directory/source"
    cp -r setup.cfg pyproject.toml README.md edge firmware_bridge models systemd "$work_directory/source"
    TMPDIR=$work_directory "$staging_directory/bin/pip" install --quiet --no-warn-conflicts "$work_directory/source"
    install_plugins
    "$staging_directory/bin/python" -P -c "import edge, vosk; edge.PointingEstimator('cascade')"
    # Scripts hold the absolute path of their interpreter.
    find "$staging_directory/bin" -type f -exec sed -i "s|$staging_directory|$install_directory|g" {} +
}

# On a Pi, pyrealsense2 is compiled by hand (docs/pi.md), so pip cannot install it again.
copy_realsense_module() {
    set -- "$install_directory"/lib/python3*/site-packages/pyrealsense2*
    [ -e "$1" ] || return 0
    site_packages=$("$staging_directory/bin/python" -c "import site; print(site.getsitepackages()[0])")
    cp -a "$@" "$site_packages"
    if "$staging_directory/bin/python" -P -c "import pyrealsense2" 2>/dev/null; then
        echo "Kept the installed pyrealsense2."
    else
        rm -r "$site_packages"/pyrealsense2*
        echo "The installed pyrealsense2 does not load in this Python. Build it again; see docs/pi.md."
    fi
}

activate_environment() {
    if [ -d "$install_directory" ]; then
        if [ -f "$unit_file" ]; then
            cp "$unit_file" "$install_directory/yonder.service"
            systemctl stop yonder
        fi
        mv "$install_directory" "$backup_directory"
    fi
    mv "$staging_directory" "$install_directory"
    ln -sf "$install_directory/bin/yonder" /usr/local/bin/yonder
    "$install_directory/bin/yonder" install-service
    # Renamed first, so that a partly deleted backup is never restored.
    [ ! -d "$backup_directory" ] || mv "$backup_directory" "$staging_directory"
}

# The backup exists only while an upgrade is incomplete.
restore_backup() {
    [ -d "$backup_directory" ] || return 0
    systemctl stop yonder || true
    rm -rf "$install_directory"
    mv "$backup_directory" "$install_directory"
    if [ -f "$install_directory/yonder.service" ]; then
        cp "$install_directory/yonder.service" "$unit_file"
        systemctl daemon-reload
        systemctl restart yonder || true
    fi
    echo "Restored the previous installation." >&2
}

clean_up() {
    exit_status=$?
    restore_backup
    rm -rf "$work_directory" "$staging_directory"
    [ "$exit_status" = 0 ] || echo "The installation failed. Fix the error above, and run this again." >&2
}

check_system
umask 022
# Not /tmp, which Trixie keeps in memory.
work_directory=$(mktemp -d /var/tmp/yonder-install.XXXXXX)
trap clean_up EXIT
trap 'exit 1' HUP INT TERM
restore_backup # left by a power cut during an earlier upgrade
install_system_packages
build_environment
copy_realsense_module
activate_environment
