#!/usr/bin/env bash
# Installs or upgrades perigate on 64-bit Raspberry Pi OS, Bookworm or Trixie. Keeps the gallery, keys and configuration.
#
#   sudo systemd/install.sh [--wheels DIR]
#
# With --wheels, pip takes everything from DIR, and needs no network.
set -euo pipefail
umask 022

here=$(cd "$(dirname "$0")" && pwd)
venv=/opt/perigate
fail() { echo "install.sh: $1" >&2; exit 2; }

if [ $# -eq 0 ]; then
  package=("$(dirname "$here")[door,view]")
elif [ $# -eq 2 ] && [ "$1" = --wheels ] && [ -d "$2" ]; then
  package=(--no-index --find-links "$2" "perigate[door,view]")
else
  fail "usage: install.sh [--wheels DIR]"
fi
[ "$(id -u)" -eq 0 ] || fail "run this with sudo"
[ "$(getconf LONG_BIT)" -eq 64 ] || fail "perigate needs the 64-bit system"

installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }
missing=()
for name in python3-venv python3-numpy python3-picamera2 python3-lgpio; do installed "$name" || missing+=("$name"); done
if [ ${#missing[@]} -gt 0 ]; then
  apt-get update -q || true
  for name in "${missing[@]}"; do
    DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "$name" || echo "install.sh: going on without $name" >&2
  done
fi
{ installed python3-venv && installed python3-numpy; } || fail "apt could not install python3-venv and python3-numpy"

for group in video gpio; do getent group "$group" >/dev/null || groupadd --system "$group"; done
for user in perigate perigate-door; do
  id "$user" >/dev/null 2>&1 || useradd --system --user-group --home-dir /nonexistent --shell /usr/sbin/nologin "$user"
done
usermod --append --groups video perigate
install -d -m 700 -o perigate -g perigate /var/lib/perigate /var/cache/perigate
install -d -m 750 -o perigate -g perigate /run/perigate
[ -e /etc/perigate/perigate.toml ] || install -D -m 640 "$here/perigate.toml" /etc/perigate/perigate.toml
# It may hold a camera's password. One that is there already is closed too.
chown root:perigate /etc/perigate/perigate.toml
chmod 640 /etc/perigate/perigate.toml

# picamera2 lives in the system's Python, and its compiled parts need the system's own numpy.
/usr/bin/python3 -m venv --system-site-packages "$venv"
numpy=$(/usr/bin/python3 -c 'import numpy; print(numpy.__version__)')
"$venv/bin/pip" install --quiet "numpy==$numpy" "${package[@]}"
# Two builds can share a version number.
"$venv/bin/pip" install --quiet --force-reinstall --no-deps "${package[@]}"

cat >/usr/local/bin/perigate <<WRAPPER
#!/bin/sh
# Runs perigate as the service's user, so that its files keep their owner.
[ "\$(id -u)" -eq 0 ] || exec sudo "\$0" "\$@"
# Faces must reach neither a core dump nor swap.
ulimit -c 0
ulimit -l unlimited 2>/dev/null
exec setpriv --reuid perigate --regid perigate --init-groups env NUMBA_CACHE_DIR=/var/cache/perigate $venv/bin/perigate "\$@"
WRAPPER
chmod 755 /usr/local/bin/perigate

echo "Compiling the kernels; this takes some minutes on a Pi."
find /var/cache/perigate -mindepth 1 -delete
(cd / && /usr/local/bin/perigate warm)

install -D -m 644 -t /etc/systemd/system "$here/perigate.service" "$here/perigate-door.service"
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl enable perigate.service
  systemctl restart --no-block perigate.service
  systemctl try-restart --no-block perigate-door.service
fi
echo "Installed. Next: perigate doctor"
