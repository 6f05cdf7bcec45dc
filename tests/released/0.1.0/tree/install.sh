#!/bin/sh
# Installs the best `llama` binary of a release for this machine, as PREFIX/bin/llama.
#
# Every file is checked against the release's SHA256SUMS before it is run or read, and an earlier install
# is replaced only by a binary that has started here. Nothing runs until the last line has been read, so a
# cut download of this script does nothing.

set -fu

usage() {
    cat <<'END'
usage: sh install.sh [--from URL_OR_DIR] [--prefix DIR] [--version V]

  --from     a site, or a single release tree (default: the folder of this script)
  --prefix   leaves DIR/bin/llama (default: ~/.local)
  --version  one of the site's versions (default: the one that its file `latest` names)

It tries CUDA, ROCm, Vulkan, then the CPU; on macOS, Metal. Set SKIP_CUDA, SKIP_ROCM or SKIP_VULKAN to 1
to leave one out. A failure exits with status 111, and leaves an earlier install as it was.
END
}

say() { printf '%s\n' "$*" >&2; }

# fail CAUSE REMEDY
fail() {
    printf 'error: %s\n  %s\n' "$1" "$2" >&2
    exit 111
}

has() { command -v "$1" >/dev/null 2>&1; }

read_arguments() {
    from='' prefix='' version=''
    while [ $# -gt 0 ]; do
        case $1 in
        -h | --help) usage && exit 0 ;;
        --from=* | --prefix=* | --version=*) option=${1%%=*} value=${1#*=} ;;
        --from | --prefix | --version) option=$1 value=${2-} && [ $# -gt 1 ] && shift ;;
        *) fail "unknown argument \"$1\"" "the options are --from, --prefix and --version" ;;
        esac
        shift
        [ -n "$value" ] || fail "$option needs a value" "sh install.sh --help describes it"
        case $value in \~ | \~/*) value=${HOME-}${value#?} ;; esac
        case $option in
        --from) from=$value ;;
        --prefix) prefix=$value ;;
        --version) version=$value ;;
        esac
    done
    if [ -z "$from" ]; then
        from=$(dirname -- "$0")
        if [ ! -f "$0" ] || [ ! -f "$from/install.txt" ]; then
            fail "no release is named, and none is beside this script" "give --from URL_OR_DIR"
        fi
    fi
    from=${from#file://}
    from=${from%/}
    [ -n "$prefix${HOME-}" ] || fail "HOME is not set" "give --prefix DIR"
    prefix=${prefix:-$HOME/.local}
    case $prefix in /* | [A-Za-z]:*) ;; *) prefix=$PWD/$prefix ;; esac
}

find_platform() {
    arch=$(uname -m) os=$(uname -s) exe=''
    case $os in
    Linux) os=linux ;;
    FreeBSD) os=freebsd ;;
    Darwin)
        os=macos
        # Under Rosetta, uname says x86_64.
        [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" != 1 ] || arch=aarch64
        ;;
    MINGW* | MSYS* | CYGWIN* | Windows_NT) os=windows exe=.exe ;;
    esac
    case $arch in
    arm64) arch=aarch64 ;;
    amd64) arch=x86_64 ;;
    esac
}

find_programs() {
    getter=copy
    case $from in
    [Hh][Tt][Tt][Pp]://* | [Hh][Tt][Tt][Pp][Ss]://*)
        for getter in curl wget fetch ''; do has "$getter" && break; done
        [ -n "$getter" ] || fail "found no program to download with" "install curl, wget or fetch"
        ;;
    *) [ -d "$from" ] || fail "$from is no folder, and no http or https address" "correct --from" ;;
    esac
    for hasher in sha256sum shasum sha256 ''; do has "$hasher" && break; done
    [ -n "$hasher" ] || fail "found no program to check files with" "install sha256sum, shasum or sha256"
}

# The work folder is beside the target: /tmp may forbid programs, and a rename within one folder is atomic.
make_work_folder() {
    work=$(mkdir -p "$prefix/bin" 2>&1 && mktemp -d "$prefix/bin/.llama-install.XXXXXX" 2>&1) ||
        fail "cannot write to $prefix/bin: $work" "give --prefix a folder of your own"
    trap 'rm -rf "$work"' EXIT
    trap 'exit 111' HUP INT TERM
    target=$prefix/bin/llama$exe
    [ ! -d "$target" ] || fail "$target is a folder" "move it away, or give another --prefix"
}

# The end of what the last program said.
complaint() { grep . "$work/stderr" | tail -n 3 | tr -d '\r' | tr '\n' ' ' | sed 's/ *$//'; }

# transfer URL_OR_PATH FILE
transfer() {
    case $getter in
    copy) cat <"$1" >"$2" ;;
    curl) curl -fsSLg --retry 2 --connect-timeout 30 --speed-limit 1 --speed-time 60 -o "$2" "$1" ;;
    wget)
        # Debian's busybox, whose wget has no --version, crashes on a time limit.
        if wget --version >/dev/null 2>&1; then wget -nv -T 60 -t 3 -O "$2" "$1"; else wget -q -O "$2" "$1"; fi
        ;;
    fetch) fetch -q -T 60 -o "$2" "$1" ;;
    esac
} 2>"$work/stderr"

digest() {
    case $hasher in
    shasum) shasum -a 256 ;;
    *) "$hasher" ;;
    esac <"$1" | cut -c 1-64
}

# The hash that SHA256SUMS gives for a path; fails if it has none.
listed() { sed -n "s|^\([0-9a-f]*\)  $1\$|\1|p" "$work/SHA256SUMS" | grep .; }

# get PATH FILE. A file that is missing or damaged ends the install: a slower backend would hide the fault.
get() {
    expected=$(listed "$1") || fail "$release/SHA256SUMS does not list $1" "is $release a whole release?"
    transfer "$release/$1" "$2" || fail "cannot get $release/$1: $(complaint)" "nothing was changed; try again"
    [ "$(digest "$2")" = "$expected" ] ||
        fail "$release/$1 is damaged: its hash is not that in SHA256SUMS" "nothing was changed; try again"
}

# get_program PATH FILE
get_program() {
    case $1 in
    *.zst)
        get "$1" "$work/packed"
        "$work/unzstd$exe" <"$work/packed" >"$2" 2>"$work/stderr" ||
            fail "cannot unpack $1: $(complaint)" "is $prefix/bin full, or on a disk that forbids programs?"
        ;;
    *) get "$1" "$2" ;;
    esac
    chmod 755 "$2" || fail "cannot make $2 a program" "give another --prefix"
}

is_version() {
    case $1 in '' | [!A-Za-z0-9]* | *[!A-Za-z0-9._+-]*) return 1 ;; esac
}

find_release() {
    [ "$version" != latest ] || version=''
    if [ -n "$version" ]; then
        is_version "$version" || fail "\"$version\" is no version" "use letters, digits and . _ + -"
    elif transfer "$from/latest" "$work/latest"; then
        # A host may answer with a page of its own for a file that it lacks.
        version=$(tr -cd '!-~' <"$work/latest")
        is_version "$version" || version=''
    fi
    release=$from${version:+/$version}
    transfer "$release/SHA256SUMS" "$work/SHA256SUMS" ||
        fail "found no release at $release, for want of SHA256SUMS: $(complaint)" \
            "--from takes a site or a release tree, and --version one of a site's versions"
    get install.txt "$work/table"
    read -r format <"$work/table"
    [ "$format" = "format 1" ] || fail "this script is too old for $release" "use $release/install.sh"
}

# rows KIND KEY: the rest of each such row of install.txt.
rows() { sed -n "s/^$1 $2 //p" "$work/table"; }

# attempt WHAT PROGRAM [ARGUMENT...]: sets `said` to its output, or else `why`. A driver may hang.
attempt() {
    what=$1
    shift
    if has timeout; then set -- timeout -s KILL 120 "$@"; fi
    said=$({ "$@" </dev/null >"$work/stdout"; } 2>"$work/stderr" && tr -d '\r' <"$work/stdout") && return
    why="$what ended with status $?: $(complaint)"
    why=${why%: }
    return 1
}

# Sets `code` and `features`. Each letter of a code is four bits; those past the table's are dropped.
read_cpu() {
    [ -z "$code" ] || return 0
    get_program "$arch/$os/featcode$exe" "$work/featcode$exe"
    unset FEATCODE_ARCH
    attempt featcode "$work/featcode$exe" || fail "$why" "does $prefix/bin forbid programs?"
    code=$said
    case $code in '' | *[!klmnopqrstuvwxyz]*) fail "featcode printed \"$code\"" "that is no feature code" ;; esac
    alphabet=klmnopqrstuvwxyz letters=$code bit=0 features=' '
    rows bit "$arch" >"$work/rows"
    while read -r implied; do
        if [ $((bit % 4)) = 0 ]; then
            earlier=${alphabet%%"${letters%"${letters#?}"}"*}
            letters=${letters#?}
        fi
        [ $((${#earlier} >> bit % 4 & 1)) = 0 ] || features="$features$implied "
        bit=$((bit + 1))
    done <"$work/rows"
}

# Each choose_* sets `config`, or else `why`.

# The rows are best first, so the first that fits is the best fit.
choose_by_features() {
    read_cpu
    rows binary "$group" >"$work/rows"
    while read -r config needed; do
        lacking=''
        for feature in $needed; do
            case $features in *" $feature "*) ;; *) lacking="$lacking $feature" ;; esac
        done
        [ -n "$lacking" ] || return 0
        why="this CPU ($code) can run none of the release's binaries; for $config it lacks$lacking"
    done <"$work/rows"
    return 1
}

probe() {
    why="the release has no probe for it"
    listed "$folder/probe/probe$exe.zst" >/dev/null || return 1
    get_program "$folder/probe/probe$exe.zst" "$work/probe$exe"
    attempt "the probe" "$work/probe$exe"
}

# Without a probe, the trial of the binary tells whether there is a GPU.
choose_vulkan() {
    if listed "$folder/probe/probe$exe.zst" >/dev/null; then probe || return 1; fi
    choose_by_features
}

# The very config that the probe named.
choose_probed() {
    why="the release has no binary for $said"
    for config in $configs; do
        [ "$config" != "$said" ] || return 0
    done
    return 1
}

# choose_highest PREFIX MOST: of the configs that are PREFIX and a number up to MOST.
choose_highest() {
    config='' least=0
    for candidate in $configs; do
        number=${candidate#"$1"}
        case $number in '' | *[!0-9]*) continue ;; esac
        if [ "$number" -ge "$least" ] && [ "$number" -le "$2" ]; then config=$candidate least=$number; fi
    done
    [ -n "$config" ]
}

# The probe knows every architecture of the matrix, and the release may have fewer. A GPU also runs an
# earlier one's code, unless that was compiled for one GPU alone, as ggml does for 12x.
choose_cuda() {
    probe || return 1
    choose_probed && return
    configs=$(printf '%s\n' "$configs" | grep -v '^12.$')
    capability=${said%%[!0-9]*}
    choose_highest '' "${capability:-0}"
}

# A chip runs the binaries of earlier ones. One that is no M chip gets the first one's.
choose_metal() {
    chip=$(sysctl -n machdep.cpu.brand_string)
    generation=$(printf '%s\n' "$chip" | sed -n 's/^Apple M\([0-9][0-9]*\).*/\1/p')
    why="the release has no binary for the $chip"
    choose_highest m "${generation:-1}"
}

choose() {
    case $backend in
    metal) choose_metal ;;
    cuda) choose_cuda ;;
    rocm) probe && choose_probed ;;
    vulkan) choose_vulkan ;;
    cpu) choose_by_features ;;
    esac
}

# A GPU binary starts just as well without a GPU, so it must list a device of its own backend.
try_binary() {
    say "trying $group-$config"
    get_program "$folder/$config/llama-app$exe.zst" "$work/llama$exe"
    attempt "$group-$config" "$work/llama$exe" cli --list-devices || return 1
    [ "$backend" != cpu ] || return 0
    printf '%s\n' "$said" | grep -Eiq "^ *($backend|mtl)[0-9]*:" && return
    why="$group-$config found no device: $(complaint)"
    why=${why%: }
    return 1
}

wanted() {
    case $backend in
    cuda) why=SKIP_CUDA value=${SKIP_CUDA-} ;;
    rocm) why=SKIP_ROCM value=${SKIP_ROCM-} ;;
    vulkan) why=SKIP_VULKAN value=${SKIP_VULKAN-} ;;
    *) return 0 ;;
    esac
    why="$why is set"
    case $value in '' | 0 | [Nn][Oo] | [Oo][Ff][Ff] | [Ff][Aa][Ll][Ss][Ee]) ;; *) return 1 ;; esac
}

finish() {
    mv -f "$work/llama$exe" "$target" || fail "cannot replace $target" "stop it, if it is running"
    printf 'installed %s as %s\n' "$group-$config${version:+ of $version}" "$target"
    case :$PATH: in *":$prefix/bin:"*) ;; *) say "to run it as llama, add $prefix/bin to PATH" ;; esac
    exit 0
}

main() {
    read_arguments "$@"
    find_platform
    find_programs
    make_work_folder
    find_release
    listed "$arch/$os/unzstd$exe" >/dev/null ||
        fail "$release has nothing for $arch-$os" "$release/manifest.json lists its presets"
    get_program "$arch/$os/unzstd$exe" "$work/unzstd$exe"
    code=''
    for backend in metal cuda rocm vulkan cpu; do
        group=$arch-$os-$backend folder=$arch/$os/$backend
        configs=$(rows binary "$group" | cut -d ' ' -f 1)
        [ -n "$configs" ] || continue
        if wanted && choose && try_binary; then finish; fi
        say "not using $backend: $why"
    done
    fail "no binary of $release works on this machine" "nothing was changed; the lines above say why"
}

{ main "$@"; }
