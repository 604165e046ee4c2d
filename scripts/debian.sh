#!/usr/bin/env bash
# Runs the Pi install script twice in a fresh Debian tree, from a folder of wheels, and checks that the gallery survives.
# On Trixie it also drives the real picamera2. Needs root, debootstrap, and perigate[demo] in the current Python.
#
#   scripts/debian.sh bookworm|trixie [TREE]
set -euo pipefail
cd "$(dirname "$0")/.."
suite=$1 tree=${2:-$(mktemp -d)}

[ -x "$tree/usr/bin/python3" ] || debootstrap --variant=minbase --include=python3-venv,python3-numpy "$suite" "$tree" >/dev/null
cp /etc/resolv.conf /etc/hosts "$tree/etc/"
mountpoint -q "$tree/proc" || mount -t proc proc "$tree/proc"
trap 'umount "$tree/proc"' EXIT
chmod 755 "$tree"
inside() { env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin chroot "$tree" "$@"; }

version=$(inside python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
numpy=$(inside python3 -c 'import numpy; print(numpy.__version__)')
platforms=()
for glibc in 17 24 26 27 28 34; do platforms+=(--platform "manylinux_2_${glibc}_$(uname -m)"); done
fetch() { python -m pip download -q --only-binary=:all: --python-version "$version" "${platforms[@]}" --platform "manylinux2014_$(uname -m)" -d "$tree/wheels" "$@"; }
python -m pip wheel -q --no-deps -w "$tree/wheels" .
fetch "$(echo "$tree"/wheels/perigate-*.whl)[door,view]" "numpy==$numpy"
cp -r systemd scripts "$tree/opt/"
mkdir -p "$tree/srv/frames"
python -c "
import sys, cv2
from perigate.simulation.photographs import astronaut
cv2.imwrite(sys.argv[1], cv2.resize(astronaut()[:288], (1280, 720)))" "$tree/srv/frames/0.jpg"

inside /opt/systemd/install.sh --wheels /wheels
inside perigate enroll 1995 /srv/frames
inside chmod 644 /etc/perigate/perigate.toml
inside /opt/systemd/install.sh --wheels /wheels
[ "$(inside stat -c %U:%G:%a /etc/perigate/perigate.toml)" = root:perigate:640 ]
inside perigate run --source /srv/frames --liveness off --json | grep '"person": "1995"'
# No service runs in the tree, which the doctor holds against it.
findings=$(inside perigate doctor --source /srv/frames) || true
for subject in models gallery camera permissions; do grep "^ok *$subject" <<<"$findings"; done

if [ "$suite" = trixie ]; then
  inside apt-get install -qy --no-install-recommends python3-libcamera libcamera-ipa python3-prctl libarchive13t64 >/dev/null
  needs=(piexif simplejpeg videodev2 av libarchive-c tqdm jsonschema OpenEXR)
  fetch "${needs[@]}"
  fetch --no-deps picamera2
  inside /opt/perigate/bin/pip install -q --no-index --find-links /wheels "${needs[@]}"
  inside /opt/perigate/bin/pip install -q --no-index --find-links /wheels --no-deps picamera2
  inside env LIBCAMERA_LOG_LEVELS='*:FATAL' /opt/perigate/bin/python /opt/scripts/virtual_camera.py /srv/frames
fi
echo "$suite: passed"
