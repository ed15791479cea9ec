# Shared by the scripts beside it, which run from the repository's root.

tools=$PWD/.tools/programs # where programs from conda-forge go
PATH=$PATH:$tools/bin

# require WHAT CHECK DEBIAN_PACKAGE CONDA_PACKAGE: installs WHAT unless the command CHECK finds it.
# DEBIAN_PACKAGE is empty for a program that Debian lacks.
require() {
  "$2" >/dev/null && return
  echo "Installing $1" >&2
  local conda
  conda=$(find_conda) || true
  if [[ $3 && $EUID == 0 ]] && type -P apt-get >/dev/null; then
    from_debian "$3"
  elif [[ $conda ]]; then
    from_conda_forge "$conda" "$tools" "$4"
  elif [[ $3 ]] && type -P sudo apt-get >/dev/null; then
    from_debian "$3" sudo
  fi
  "$2" >/dev/null && return
  echo "error: $1 is needed. Install it${3:+ (Debian: $3)}, or install micromamba and run this again." >&2
  exit 2
}

find_conda() {
  type -P micromamba || type -P mamba || type -P conda
}

from_debian() {
  ${2:-} apt-get update -qq
  ${2:-} env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$1" >/dev/null
}

# from_conda_forge CONDA FOLDER PACKAGES...
from_conda_forge() {
  local action=create
  [[ -d $2/conda-meta ]] && action=install
  "$1" "$action" --yes --quiet --prefix "$2" --override-channels --channel conda-forge "${@:3}" >/dev/null
}
