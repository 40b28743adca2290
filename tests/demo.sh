# shellcheck shell=bash
# Helpers for scripts that send requests to the demo. Sourcing this file creates the folder $scratch,
# which is deleted when the script ends.

scratch=$(mktemp -d "${TMPDIR:-/tmp}/charthouse-XXXXXX")
server=""

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Serves the demo with the program $1 on a free port, and sets $url once it is ready.
start_demo() {
  local tries
  env -i PATH="$PATH" TMPDIR="$scratch" "$1" serve --demo --listen 127.0.0.1:0 2>"$scratch/log" &
  server=$!
  for ((tries = 0; tries < 600; tries++)); do
    sleep 0.2
    url=$(sed -n 's/.*listening on \(http:[/0-9.:]*\).*/\1/p' "$scratch/log")
    if [[ $url ]] && get /readyz >/dev/null 2>&1; then return; fi
    kill -0 "$server" 2>/dev/null || break
  done
  fail "$1 did not get ready: $(cat "$scratch/log")"
}

get() {
  curl --fail --silent --show-error --noproxy '*' --max-time 60 "$url$1"
}

stop_demo() {
  if [[ $server ]]; then
    kill "$server" 2>/dev/null || true
    wait "$server" || true
  fi
  server=""
}

clean_up() {
  stop_demo
  rm -rf "$scratch"
}
trap clean_up EXIT
