# Shared by the scripts in this folder, which run from the project's root.

ARCH=$(uname -m)
if [ "$ARCH" = x86_64 ]; then
  OTHER_ARCH=aarch64 OTHER_DEBIAN=arm64
else
  OTHER_ARCH=x86_64 OTHER_DEBIAN=amd64
fi

step() { printf '\n== %s %s\n' "$(date +%T)" "$*"; }

# Runs two commands at once. The second's output is held back until the first has ended.
together() {
  local log second status=0
  log=$(mktemp)
  (eval "$2") > "$log" 2>&1 &
  second=$!
  (eval "$1") &
  wait $! || status=$?
  wait $second || status=$?
  cat "$log"
  rm "$log"
  return $status
}

# Runs a command with no network but loopback, since DDS would talk on every interface.
# Its shared memory is private too: Fast DDS names that by port, which other namespaces reuse.
isolated() {
  ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST \
    unshare --net --mount bash -c 'ip link set lo up && mount -t tmpfs shm /dev/shm && exec "$@"' isolated "$@"
}

# make_python FOLDER ARCH VERSION: installs conda-forge's Python as FOLDER/bin/python, emulated if need be.
make_python() {
  local folder=$1 arch=$2 version=$3 platform=linux-aarch64
  [ "$arch" = x86_64 ] && platform=linux-64
  rm -rf "$folder"
  CONDA_OVERRIDE_GLIBC=2.36 micromamba create --quiet --yes --prefix "$folder" --platform $platform \
    --override-channels --channel conda-forge --no-pyc "python=$version" pip > /dev/null
  [ "$arch" = "$ARCH" ] && return
  # With -0 the emulated Python takes this script for itself, so it can start subprocesses.
  rm "$folder/bin/python"
  printf '#!/bin/sh\nexec qemu-%s -L /usr/%s-linux-gnu -0 "%s/bin/python" "%s/bin/python%s" "$@"\n' \
    "$arch" "$arch" "$folder" "$folder" "$version" > "$folder/bin/python"
  chmod +x "$folder/bin/python"
}
