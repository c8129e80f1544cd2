#!/usr/bin/env bash
# Installs the programs of cases.py on Debian 12, as root. Those that are no Debian packages go into
# the folder given. Debian starts the servers that it installs, so use a container or a spare machine.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"

packages=(chromium dbus-x11 default-jdk-headless erlang-base etcd-server featherpad htop lighttpd mariadb-server
  memcached mosquitto mousepad nginx-light perl php-cli postgresql-15 prometheus puma python3-venv ruby supervisor
  tomcat10 xdotool xvfb)
if ! dpkg-query --status "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi
if [ ! -x venv/bin/watchmedo ]; then
  /usr/bin/python3 -m venv venv
  venv/bin/pip install -q apscheduler gunicorn tornado uvicorn uvloop "watchdog[watchmedo]"
fi
[ -x node_modules/.bin/tsc ] || npm install --prefix . --no-audit --no-fund nodemon typescript@5 vite@6
[ -x etcd/bin/etcd ] || micromamba create -q -y -p "$PWD/etcd" -c conda-forge etcd
[ -x rbspy/bin/rbspy ] || micromamba create -q -y -p "$PWD/rbspy" -c conda-forge rbspy
if [ ! -x tokio/target/release/tokio_interval ]; then
  mkdir -p tokio/src
  cp "$here/../../fixtures/programs/tokio_interval.rs" tokio/src/main.rs
  printf '%s\n' '[package]' 'name = "tokio_interval"' 'edition = "2021"' '[workspace]' '[dependencies]' \
    'tokio = { version = "1", features = ["macros", "rt-multi-thread", "time"] }' >tokio/Cargo.toml
  cargo build -q --release --manifest-path tokio/Cargo.toml
fi
