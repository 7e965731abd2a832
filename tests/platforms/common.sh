# What the checks in this folder share. PYTHON names the interpreter, and
# CMAKE_BUILD_PARALLEL_LEVEL caps the compilers that run at once.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
root=$PWD
python=${PYTHON:-python3}
# Nothing but the installed package may be imported.
unset PYTHONPATH
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Prints the lists at these dotted keys of pyproject.toml, one requirement a line.
requirements() {
  "$python" - "$@" <<'PYTHON'
import functools, sys, tomllib
with open("pyproject.toml", "rb") as file:
    tables = tomllib.load(file)
for key in sys.argv[1:]:
    print(*functools.reduce(dict.get, key.split("."), tables), sep="\n")
PYTHON
}

# Makes the virtual environment $1, and passes the other arguments to `pip install` there.
environment() {
  "$python" -m venv "$1"
  "$1/bin/pip" install --no-compile "${@:2}"
}

# Fetches Eigen, and sets the arrays `includes` and `sources` for the core without its bindings.
find_core() {
  "$python" -m pip install --no-deps --target "$scratch/eigen" \
    "$(requirements build-system.requires | grep eigen)"
  includes=(-Icpp -isystem "$scratch/eigen/cmeel.prefix/include/eigen3")
  mapfile -t sources < <(find cpp -name '*.cpp' -not -path 'cpp/bindings/*')
}

# Runs `boxenet reproduce` outside the checkout, with only the environment $1 on the path.
reproduce() {
  (cd "$scratch" && PATH=$1/bin boxenet reproduce --out figures)
  test "$(find "$scratch/figures" -name '*.png' -size +0 | wc -l)" = 5
}
