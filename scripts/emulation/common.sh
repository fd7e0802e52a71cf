# What scripts/wine and scripts/arm64 share: a Debian 13 in the cache, which holds the emulators
# and cross-compilers, and a wheel of llama-cpp-python for the other system.
set -Eeuo pipefail
trap 'exit 1' ERR

root=${XDG_CACHE_HOME:-$HOME/.cache}/ghostfill/emulation/root
llama=$(grep '^llama' constraints.txt)
llama_folder=/opt/llama-${llama#*==}
# Python that prints the name of the folder in which the set-up looks for a ready-made wheel.
build_name='from scripts.bootstrap import choose_build; print(choose_build()[1])'

fail() {
    echo "$*" >&2
    exit 1
}

# Runs a command in that Debian. The mounts are private, and end with the command.
debian() {
    unshare --mount sh -ec '
        mount -t proc proc "$0/proc"
        for each in dev sys; do mount --rbind "/$each" "$0/$each"; done
        for each in etc/hosts etc/resolv.conf etc/ssl/certs/ca-certificates.crt; do
            cp "/$each" "$0/$each"
        done
        exec chroot "$0" env -u XDG_CACHE_HOME -u TMPDIR -u PYTHONDONTWRITEBYTECODE \
            HOME=/root LC_ALL=C.UTF-8 XDG_RUNTIME_DIR=/tmp \
            PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"' "$root" "$@"
}

make_debian() {
    [ "$(id -u)" = 0 ] || fail "This needs root, for chroot. It installs into $root."
    [ "$(uname -sm)" = "Linux x86_64" ] || fail "This needs Linux on x86-64."
    if [ ! -e "$root/.made" ]; then
        command -v debootstrap >/dev/null || { apt-get update && apt-get install -y debootstrap; }
        rm -rf "$root"
        mkdir -p "$root"
        debootstrap --variant=minbase trixie "$root"
        touch "$root/.made"
    fi
    mkdir -p "$root/etc/ssl/certs"
    install_packages cmake ninja-build g++ python3-pip python3-wheel
}

install_packages() {
    debian dpkg --status "$@" >/dev/null 2>&1 && return
    debian apt-get update
    debian apt-get install -y --no-install-recommends "$@"
}

# Takes a name for the build, and CMake's options. As in the bundle, the back end is a module.
cross_compile_llama() {
    local build=$llama_folder/$1
    if [ ! -d "$root$llama_folder/source" ]; then
        debian env CMAKE_ARGS=-DLLAMA_BUILD=OFF sh -ec '
            mkdir -p "$0" && cd "$0"
            pip download --no-deps --no-binary llama-cpp-python "$1"
            pip wheel --no-deps --no-cache-dir ./*.tar.gz
            python3 -m wheel tags --remove --platform-tag any ./*.whl
            tar --extract --file ./*.tar.gz
            mv ./*/vendor/llama.cpp source' "$llama_folder" "$llama"
    fi
    debian cmake -S "$llama_folder/source" -B "$build" -GNinja -DCMAKE_BUILD_TYPE=Release \
        -DBUILD_SHARED_LIBS=ON -DGGML_BACKEND_DL=ON -DGGML_NATIVE=OFF -DGGML_OPENMP=OFF \
        -DCMAKE_PLATFORM_NO_VERSIONED_SONAME=ON -DLLAMA_BUILD_{COMMON,TESTS,TOOLS,EXAMPLES,APP}=OFF \
        "${@:2}" >/dev/null
    debian cmake --build "$build" --target llama ggml-cpu
}

# Takes the build's name, the wheel's platform tag, and the folder that gets the wheel.
pack_llama_wheel() {
    compgen -G "$root$3/*.whl" >/dev/null && return
    debian sh -ec '
        cd "$(mktemp -d)"
        python3 -m wheel unpack "$0"/*.whl
        libraries=$(echo ./*/llama_cpp)/lib
        mkdir -p "$libraries" "$3"
        cp "$0/$1"/bin/* "$libraries"
        python3 -m wheel pack ./*/
        python3 -m wheel tags --remove --platform-tag "$2" ./*.whl
        mv ./*.whl "$3"
        rm -r "$PWD"' "$llama_folder" "$@" >/dev/null
}

# Takes a folder in that Debian, and git's options. Uncommitted changes are copied too.
copy_checkout() {
    local copy=$root$1 tree
    git init --quiet "$copy"
    tree=$(
        export GIT_DIR=$copy/.git GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$copy/.git/source
        git add --all && git write-tree
    )
    git -C "$copy" "${@:2}" read-tree --reset -u "$tree"
}
