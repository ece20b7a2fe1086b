# What the scripts that start throwaway servers share. Each defines `start`, and calls `dispatch`.

tools=${STOREWRIGHT_TEST_TOOLS:-/var/tmp/storewright-tools-$UID}
PATH=$PATH:/usr/sbin

fail() { echo "${0##*/}: $*" >&2; exit 1; }

as_root() { if ((UID == 0)); then "$@"; else sudo "$@"; fi; }

# The servers refuse to run as root.
unprivileged=()
((UID != 0)) || unprivileged=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

own_tools() {
  mkdir -p "$tools"
  [[ -O $tools ]] || fail "$tools belongs to another user; set STOREWRIGHT_TEST_TOOLS"
}

install_from_debian() {
  if ! dpkg -s "$@" >/dev/null 2>&1; then
    as_root apt-get -qq update >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "$@" >&2
  fi
}

# Makes the servers' folder, and their password.
prepare_dir() {
  mkdir -p "$dir"
  dir=$(cd "$dir" && pwd -P)
  [[ -z $(ls -A "$dir") ]] || fail "$dir is not empty"
  password=$(od -An -N12 -tx1 /dev/urandom | tr -d ' ')
  echo "$password" >"$dir/password"
  chmod 700 "$dir"
  ((UID != 0)) || chown nobody "$dir"
}

# Galera binds some of its ports only when a node rejoins. So these are below the range that Linux
# gives to outgoing connections, and each is noted so that it is not given twice.
free_port() {
  local port
  for port in $(shuf -i 10000-32767 -n 100); do
    ! grep -qsx "$port" "$dir/ports" || continue
    perl -MIO::Socket::INET -e 'exit !IO::Socket::INET->new(Listen => 1, LocalAddr => $ARGV[0])' "127.0.0.1:$port" || continue
    echo "$port" | tee -a "$dir/ports"
    return
  done
  fail "found no free port"
}

# launch NAME COMMAND…
launch() {
  "${unprivileged[@]}" "${@:2}" </dev/null >>"$dir/$1.log" 2>&1 &
  echo $! >"$dir/$1.pid"
}

# await NAME EXPECTED COMMAND…: waits until COMMAND prints what only our own server would.
await() {
  local name=$1 expected=$2
  for _ in {1..600}; do
    kill -0 "$(<"$dir/$name.pid")" 2>/dev/null || break
    [[ $("${@:3}" 2>/dev/null) != "$expected" ]] || return 0
    sleep 0.2
  done
  tail -n 30 "$dir/$name.log" >&2
  fail "$name did not start"
}

publish() { printf 'export STOREWRIGHT_TEST_%s=%q\n' "$1" "$2" >>"$dir/env"; }

# end_server PID_FILE
end_server() {
  local pid
  pid=$(<"$1")
  # The id may have passed to another process since.
  grep -qaF "$dir" "/proc/$pid/cmdline" 2>/dev/null || return 0
  # PostgreSQL's own children end only if it is told to quit.
  if [[ $1 == */postgres.pid ]]; then kill -QUIT "$pid"; else kill -KILL "$pid"; fi
  while grep -qaF "$dir" "/proc/$pid/cmdline" 2>/dev/null; do sleep 0.1; done
}

# A server's log goes with its folder, so this shows how any has ended.
show_the_dead() {
  local file
  for file in "$dir"/*.pid; do
    [[ ! -e $file ]] || kill -0 "$(<"$file")" 2>/dev/null || tail -v -n 60 "${file%.pid}.log" >&2
  done
}

stop() {
  [[ -e $dir/password ]] || fail "$dir holds no servers"
  dir=$(cd "$dir" && pwd -P)
  local file
  for file in "$dir"/*.pid; do
    [[ ! -e $file ]] || end_server "$file"
  done
  rm -rf "$dir"
}

dispatch() {
  case ${1-}:$# in
    start:2) dir=$2; start; echo "started; now run: source $dir/env" ;;
    stop:2) dir=$2; stop ;;
    run:1) fail "run needs a command" ;;
    run:*)
      dir=$(mktemp -d /tmp/storewright-servers.XXXXXX)
      trap '[[ ! -e $dir/password ]] || stop 2>/dev/null' EXIT
      start
      source "$dir/env"
      "${@:2}" || { local status=$?; show_the_dead; return $status; }
      ;;
    *) sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2; exit 2 ;;
  esac
}
