# What .ci/run and .ci/full share. Reading this file sets up a new Debian machine, which needs root.
set -euo pipefail
cd "$(dirname "$0")/.."
export CI=true DEBIAN_FRONTEND=noninteractive UV_NO_SYNC=1
unset PYTHONDONTWRITEBYTECODE
logs=$(mktemp -d)

NEWEST=5.3
OLDER=(4.2 4.5 5.2)
declare -A PYTHON_OF=([4.2]=3.11 [4.5]=3.11 [5.2]=3.13 [5.3]=3.13)

install_debian_packages() {
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends bubblewrap dbus-daemon debootstrap git gnome-keyring xdotool xvfb \
        libegl1 libgl1 libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1 > /dev/null
}

# make_environment NAME PYTHON ARGUMENTS...: .venv-NAME, with Axiom and the versions that the zips bundle.
make_environment() {
    python -m uv venv -q --clear -p "$2" ".venv-$1"
    python -m uv pip install -q -p ".venv-$1" --constraints cli/wheels.lock --editable . "${@:3}"
    ".venv-$1/bin/python" .ci/check_versions.py
}

wait_for_blender() {
    wait "$installing_blender" || { cat "$logs/blender"; exit 1; }
    export AXIOM_BLENDER
    AXIOM_BLENDER=$(cat "$logs/blender-path")
}

# test_on BPY ARGUMENTS...: the README's test command, on that version of bpy.
test_on() {
    UV_PROJECT_ENVIRONMENT=.venv-$1 python -m uv run -p "${PYTHON_OF[$1]}" pytest "${@:2}"
}

# part NAME COMMAND...: runs the command and notes its outcome for `sum_up`. A failure does not end the script.
part() {
    local started=$SECONDS outcome=ok
    echo "== $1"
    "${@:2}" || outcome=FAILED
    printf '%-6s %4d s  %s\n' "$outcome" $((SECONDS - started)) "$1" >> "$logs/outcomes"
}

sum_up() {
    echo "== $SECONDS s in all"
    cat "$logs/outcomes"
    ! grep -q ^FAILED "$logs/outcomes"
}

install_debian_packages &
installing_packages=$!
pip install -q uv
for version in "${OLDER[@]}" $NEWEST; do
    make_environment "$version" "${PYTHON_OF[$version]}" --group dev "bpy==$version.*"
done
wait "$installing_packages"
bash .ci/install-blender > "$logs/blender-path" 2> "$logs/blender" &
installing_blender=$!
