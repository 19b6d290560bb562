# Sourced from the top of the checkout: installs what building and testing need.

# need_packages NAME...: installs those of these Debian packages that are missing.
need_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "dev: this step needs what Debian calls: $*" >&2
    return
  fi
  local name missing=()
  for name in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
      missing+=("$name")
  done
  ((${#missing[@]} > 0)) || return 0

  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "dev: packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo "${as_root[@]}")
  fi
  echo "dev: installing ${missing[*]}" >&2
  # One source that cannot be reached should not stop what the others can give.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# is_at_least VERSION PROGRAM: whether the program is there, and of that version or a later one.
is_at_least() {
  local found
  found=$("$2" --version 2>/dev/null | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1) || true
  [[ -n $found ]] && printf '%s\n' "$1" "$found" | sort --check=quiet --version-sort
}

# need_toolchain [CMAKE_OPTION...]: finds a compiler and a CMake that are new enough, or says how to
# get them. A compiler that the caller chose is left for CMake to check.
need_toolchain() {
  command -v g++ >/dev/null && command -v cmake >/dev/null || need_packages g++ cmake
  local name advice=()
  if [[ -z ${CXX:-} && $* != *CMAKE_CXX_COMPILER* ]] && ! is_at_least 12 g++; then
    for name in g++-12 g++-13 g++-14; do
      if is_at_least 12 $name; then export CXX=$name; fi
    done
    [[ -n ${CXX:-} ]] || advice+=("GCC 12 or later: sudo apt-get install g++-12")
  fi
  is_at_least 3.25 cmake || advice+=(
    'CMake 3.25 or later: sudo apt-get install python3-pip && python3 -m pip install --user cmake && export PATH=~/.local/bin:$PATH')
  ((${#advice[@]} > 0)) || return 0
  printf 'dev: Perch needs %s\n' "${advice[@]}" >&2
  cat >&2 <<'END'
dev: Then run this again. A system as old as Ubuntu 22.04 also needs newer libraries than its own,
which docs/building.md lists. A container brings all of these at once:
  docker run --rm -v "$PWD":/perch -w /perch debian:13 ./dev demo
END
  exit 1
}

# Keeps the tools of tools/requirements.txt in .venv.
need_python_tools() {
  cmp -s tools/requirements.txt .venv/requirements.txt && return
  need_packages python3-venv python3-dev
  echo "dev: installing Python tools into .venv" >&2
  python3 -m venv .venv
  .venv/bin/python -m pip install -q --disable-pip-version-check -r tools/requirements.txt
  cp tools/requirements.txt .venv/requirements.txt
}
