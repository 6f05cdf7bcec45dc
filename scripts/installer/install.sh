#!/bin/sh
# Installs the best `llama` binary of a release for this machine, as PREFIX/bin/llama.
#
# Every file is checked against the release's SHA256SUMS before it is run or read, and an earlier install
# is replaced only by a binary that has computed here. Nothing runs until the last line has been read, so a
# cut download of this script does nothing. install.ps1 is the same for Windows; change both together.

set -fu

usage() {
    cat <<'END'
usage: sh install.sh [OPTION...]

  --from URL_OR_DIR  a site, or a single release tree (default: the folder of this script)
  --prefix DIR       leaves DIR/bin/llama (default: ~/.local)
  --version V        one of the site's versions, or latest
  --product NAME     llama (the default), sdk, or another program of the release
  --backend NAME     take this one or none: cuda, rocm, vulkan, metal or cpu
  --key FILE         the publisher's OpenSSH public key; later installs are held to it too
  --uninstall        remove what this script installed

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

lower() { printf '%s' "$1" | tr '[:upper:]' '[:lower:]'; }

# An argument as a message may quote it. One that could be an address could hold a token.
quoted() { case $1 in *://* | *[?@]*) printf 'with an address' ;; *) printf '"%s"' "$1" ;; esac }

is_name() {
    case $1 in '' | [!A-Za-z0-9]* | *[!A-Za-z0-9._+-]*) return 1 ;; esac
}

read_arguments() {
    from='' prefix='' version='' product=llama only='' key='' uninstalling=''
    while [ $# -gt 0 ]; do
        option=${1%%=*}
        case $option in
        -h | --help) usage && exit 0 ;;
        --uninstall) uninstalling=yes && shift && continue ;;
        --from | --prefix | --version | --product | --backend | --key) ;;
        *) fail "unknown argument $(quoted "$1")" "--help lists the options" ;;
        esac
        case $1 in *=*) value=${1#*=} ;; *) value=${2-} && [ $# -gt 1 ] && shift ;; esac
        shift
        [ -n "$value" ] || fail "$option needs a value" "--help describes it"
        case $value in \~ | \~/*) value=${HOME-}${value#?} ;; esac
        case $option in
        --from) from=$value ;;
        --prefix) prefix=$value ;;
        --version) version=$value ;;
        --product) product=$(lower "$value") ;;
        --backend) only=$(lower "$value") ;;
        --key) key=$value ;;
        esac
    done
    is_name "$product" || fail "\"$product\" is no product" "use letters, digits and . _ + -"
    is_name "${version:-latest}" || fail "\"$version\" is no version" "use letters, digits and . _ + -"
    [ -n "$prefix${HOME-}" ] || fail "HOME is not set" "give --prefix DIR"
    prefix=${prefix:-$HOME/.local}
    case $prefix in /* | [A-Za-z]:*) ;; *) prefix=$PWD/$prefix ;; esac
    prefix=${prefix%/}
    state=$prefix/share/llama-install
    record=$state/$product.txt
}

find_origin() {
    if [ -z "$from" ]; then
        from=$(dirname -- "$0")
        if [ ! -f "$0" ] || [ ! -f "$from/install.txt" ]; then
            fail "no release is named, and none is beside this script" "give --from URL_OR_DIR"
        fi
        [ -z "$version" ] || from=$from/..
    fi
    from=${from#file://}
    getters=copy query='' is_host_unsure=''
    case $(lower "$from") in
    http://* | https://*)
        getters=$(for each in curl wget fetch; do has "$each" && echo "$each"; done)
        [ -n "$getters" ] || fail "found no program to download with" "install curl, wget or fetch"
        read_address
        ;;
    *)
        from=${from%/} shown=${from%/}
        [ -d "$from" ] || fail "--from $(quoted "$from") is no folder, and no http or https address" "correct --from"
        ;;
    esac
}

# Any part of an address but its host may be a token, so `shown` has no other. The query goes with each request.
read_address() {
    scheme=${from%%://*}:// rest=${from#*://}
    host=${rest%%[/?#]*}
    rest=${rest#"$host"} host=${host##*@}
    case ${host##*]} in
    *:*[!0-9]*) fail "the address in --from has no valid host" "in a password, write / as %2F, ? as %3F and # as %23" ;;
    esac
    case $rest in
    '' | /) shown=$scheme$host ;;
    # What seems to be the host may be the start of a login that holds a slash.
    *@*) shown=$scheme... is_host_unsure=yes ;;
    *) shown=$scheme$host/... ;;
    esac
    from=${from%%#*}
    case $from in *\?*) query=\?${from#*\?} from=${from%%\?*} ;; esac
    from=${from%/}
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
    # So does Git's shell, which Windows emulates on Arm.
    MINGW*-ARM64 | MSYS*-ARM64 | CYGWIN*-ARM64) os=windows exe=.exe arch=aarch64 ;;
    MINGW* | MSYS* | CYGWIN* | Windows_NT) os=windows exe=.exe ;;
    esac
    case $arch in
    arm64) arch=aarch64 ;;
    amd64) arch=x86_64 ;;
    esac
    target=$prefix/bin/$product$exe
    [ "$product" != sdk ] || target=$prefix/llama-sdk
    for hasher in sha256sum shasum sha256 ''; do has "$hasher" && break; done
    [ -n "$hasher" ] || fail "found no program to check files with" "install sha256sum, shasum or sha256"
}

# What this script remembers, in rows of words: PRODUCT.txt for each product, and key.txt and folders.txt.

digest() {
    case $hasher in
    shasum) shasum -a 256 ;;
    *) "$hasher" ;;
    esac | cut -c 1-64
}

# rows FILE WORDS: the rest of each row that begins with those words.
rows() { sed -n "s|^$2 ||p" "$1" 2>/dev/null; }

# The hash of a file, or of all the files of a folder.
fingerprint() {
    if [ -d "$1" ]; then
        (cd "$1" && find . -type f | LC_ALL=C sort | while read -r name; do digest <"$name"; done) | digest
    elif [ -f "$1" ]; then
        digest <"$1"
    fi
}

is_ours() { [ -e "$target" ] && rows "$record" installed | grep -q "^$(fingerprint "$target") $1"; }

# Remove the folders that this script made, once they hold nothing.
tidy() {
    set +f
    for file in "$state"/*; do
        case ${file##*/} in key.txt | folders.txt | '*') ;; *) return ;; esac
    done
    made=$(cat "$state/folders.txt" 2>/dev/null)
    rm -f "$state/key.txt" "$state/folders.txt"
    for folder in share/llama-install $made; do rmdir "$prefix/${folder#.}" 2>/dev/null; done
}

uninstall() {
    [ -f "$record" ] || fail "this script has installed no $product in $prefix" "give the --prefix and --product of that install"
    if [ -e "$target" ] && ! is_ours ''; then
        fail "$target has changed since it was installed" "nothing was removed; remove it yourself, and run this again"
    fi
    rm -rf "$target" "$record" "$state/$product.part" || fail "cannot remove $target" "stop it, if it is running"
    tidy
    echo "removed $target"
    exit 0
}

# The work folder is beside the target: /tmp may forbid programs, and a rename within one folder is atomic.
make_work_folder() {
    made=$(for each in share bin .; do [ -d "$prefix/$each" ] || echo "$each"; done)
    work=$(mkdir -p "$prefix/bin" "$state" 2>&1 && mktemp -d "$prefix/bin/.llama-install.$$.XXXXXX" 2>&1) ||
        fail "cannot write to $prefix/bin: $work" "give --prefix a folder of your own"
    echo "$made" | grep . >>"$state/folders.txt"
    helpers=''
    # shellcheck disable=SC2086
    trap 'kill $helpers 2>/dev/null; rm -rf "$work"; tidy' EXIT
    trap 'exit 111' HUP INT TERM
    set +f
    for left in "$prefix"/bin/.llama-install.*.*; do
        owner=${left%.*}
        kill -0 "${owner##*.}" 2>/dev/null || rm -rf "$left"
    done
    set -f
    if [ -d "$target" ] && ! is_ours ''; then
        fail "$target is a folder that is not as this script left it" "move it away, or give another --prefix"
    fi
}

# Downloads.

without_addresses() { sed 's|://[^ ]*|://...|g'; }

# The end of what the last program said. Of a long text, the errors: a backtrace may follow them.
complaint() {
    { { [ "$(grep -c . "$work/stderr")" -gt 3 ] && grep -Ei 'error|failed' "$work/stderr"; } || grep . "$work/stderr"; } |
        tail -n 3 | tr -d '\r' | tr '\n' ' ' | without_addresses | sed 's/ *$//'
}

bytes() { if [ -f "$1" ]; then echo $(($(wc -c <"$1"))); else echo 0; fi; }

check_room() {
    { printf '%65536s' '' >"$work/room"; } 2>/dev/null && return
    rm -f "$state/$product.part"
    fail "the disk of $prefix is full" "nothing was changed; free some space, or give another --prefix"
}

# watch PROCESS FILE SIZE: shows progress, and ends a download that stalls.
watch() {
    last='' still=0 seconds=0
    while sleep 1 2>/dev/null 3>&- && kill -0 "$1"; do
        now=$(bytes "$2") still=$((still + 1)) seconds=$((seconds + 1))
        [ "$now" = "$last" ] || last=$now still=0
        if [ "$still" -ge "${LLAMA_INSTALL_TIMEOUT:-60}" ]; then
            echo "no data for $still s" >"$work/stalled"
            kill "$1"
        elif [ -n "$3" ] && [ -t 3 ]; then
            printf '  %s%% of %s MB\r' $((now * 100 / $3)) $(($3 / 1000000)) >&3
        elif [ -n "$3" ] && [ $((seconds % 5)) = 2 ]; then
            printf '  %s%% of %s MB\n' $((now * 100 / $3)) $(($3 / 1000000)) >&3
        fi
    done
}

# download URL FILE SIZE: one attempt, which goes on from the bytes that FILE has.
download() {
    case $getter in
    curl) curl -fsSLg -C - --connect-timeout 30 -o "$2" "$1" & ;;
    # busybox's wget has no --version, and none of these options.
    wget) if wget --version >/dev/null 2>&1; then wget -nv -t 1 -c -O "$2" "$1" & else wget -q -c -O "$2" "$1" & fi ;;
    fetch) fetch -q -r -o "$2" "$1" & ;;
    esac </dev/null >"$work/stderr" 2>&1
    getting=$!
    watch "$getting" "$2" "$3" 3>&2 >/dev/null 2>&1 &
    helpers="$getting $!"
    wait "$getting" 2>/dev/null
    status=$?
    kill "${helpers#* }" 2>/dev/null
    helpers=''
    [ ! -f "$work/stalled" ] || mv "$work/stalled" "$work/stderr"
    return $status
}

is_missing() { grep -Eiq '(error:?|HTTP[/.0-9]*) 40[34]|Not Found|No such file' "$work/stderr"; }

# transfer PATH FILE [SIZE]. Each download program gets two attempts that bring nothing.
transfer() {
    if [ "$getters" = copy ]; then
        { cat <"$from/$1" >"$2"; } 2>"$work/stderr" && return
        [ -e "$from/$1" ] || echo 'No such file' >"$work/stderr"
    else
        for getter in $getters; do
            vain=0 most=$(bytes "$2")
            while [ $vain -lt 2 ]; do
                download "$from/$1$query" "$2" "${3-}" && return
                if is_missing; then return 1; fi
                check_room
                if [ "$(bytes "$2")" -gt "$most" ]; then most=$(bytes "$2"); else vain=$((vain + 1)); fi
                # A server that cannot resume must start again.
                if grep -Eiq 'range|resum|416' "$work/stderr"; then rm -f "$2"; fi
            done
        done
        # A download program names the host that it could not reach.
        [ -z "$is_host_unsure" ] || echo 'the download failed; in a password, write / as %2F' >"$work/stderr"
    fi
    check_room
    return 1
}

# The hash that SHA256SUMS gives for a path; fails if it has none.
listed() { sed -n "s|^\([0-9a-f]*\)  $1\$|\1|p" "$work/SHA256SUMS" | grep .; }

# get PATH FILE. A file that is missing or damaged ends the install: a slower backend would hide the fault.
get() {
    expected=$(listed "$1") || fail "$release/SHA256SUMS does not list $1" "is $release a whole release?"
    # What an earlier download left may be of another file.
    for begun in "$(bytes "$2")" 0; do
        [ "$(fingerprint "$2")" != "$expected" ] || return 0
        transfer "$within$1" "$2" "$(rows "$work/table" "size $1")" ||
            fail "cannot get $release/$1: $(complaint)" "nothing was changed; try again"
        [ "$(fingerprint "$2")" != "$expected" ] || return 0
        rm -f "$2"
        [ "$begun" != 0 ] || break
    done
    fail "$release/$1 is damaged: its hash is not that in SHA256SUMS" "nothing was changed; try again"
}

# unpack PATH FILE [KEPT]: a download to KEPT outlasts this run, so that the next one can resume it.
unpack() {
    packed=${3:-$work/packed}
    get "$1" "$packed"
    case $1 in
    *.zst) "$work/unzstd$exe" <"$packed" >"$2" 2>"$work/stderr" ;;
    *) cat <"$packed" >"$2" 2>"$work/stderr" ;;
    esac || { check_room && fail "cannot unpack $1: $(complaint)" "is $prefix/bin on a disk that forbids programs?"; }
    rm -f "$packed"
    chmod 755 "$2" || fail "cannot make $2 a program" "give another --prefix"
}

# The release, and its signature.

find_release() {
    [ "$(lower "$version")" != latest ] || version=''
    named=yes trouble=''
    if [ -n "$version" ]; then
        :
    elif transfer latest "$work/latest"; then
        # A host may answer with a page of its own for a file that it lacks.
        version=$(tr -cd '!-~' <"$work/latest")
        if is_name "$version"; then named=''; else version=''; fi
    elif ! is_missing; then
        trouble="cannot get $shown/latest: $(complaint)"
    fi
    within=${version:+$version/} release=$shown${version:+/$version}
    if ! transfer "${within}SHA256SUMS" "$work/SHA256SUMS"; then
        [ -z "$trouble" ] || fail "$trouble" "nothing was changed; try again"
        is_missing || fail "cannot get $release/SHA256SUMS: $(complaint)" "nothing was changed; try again"
        fail "found no release at $release, for want of SHA256SUMS" \
            "--from takes a site or a release tree, and --version one of a site's versions"
    fi
    check_signature
    get install.txt "$work/table"
    read -r format <"$work/table"
    [ "$format" = "format 1" ] || fail "this script is too old for $release" "use $release/install.sh"
}

refuse() { fail "$release $1" "nothing was changed; tell its publisher"; }

check_signature() {
    signer=$(rows "$state/key.txt" key) serial=$(rows "$state/key.txt" serial)
    if [ -n "$key" ]; then
        given=$(tr -cd ' -~\n' 2>/dev/null <"$key" | sed -n 's|^ *\([a-z][a-z0-9@.-]*\)  *\(AAAA[A-Za-z0-9+/=]*\).*|\1 \2|p' | sed 1q)
        [ -n "$given" ] || fail "$key holds no OpenSSH public key" "give the publisher's .pub file"
        [ "$given" = "$signer" ] || signer=$given serial=0
    fi
    [ -n "$signer" ] || return 0
    has ssh-keygen || fail "checking a signature needs ssh-keygen" "install OpenSSH 8.1 or later"
    for name in release.txt release.txt.sig; do
        transfer "$within$name" "$work/$name" && continue
        is_missing || fail "cannot get $release/$name: $(complaint)" "nothing was changed; try again"
        refuse "is not signed"
    done
    echo "llamake $signer" >"$work/signers"
    ssh-keygen -Y verify -f "$work/signers" -I llamake -n llamake -s "$work/release.txt.sig" \
        <"$work/release.txt" >"$work/stderr" 2>&1 || refuse "is not signed by the publisher's key: $(complaint)"
    transfer "${within}manifest.json" "$work/manifest.json" ||
        fail "cannot get $release/manifest.json: $(complaint)" "nothing was changed; try again"
    for pair in sums:SHA256SUMS manifest:manifest.json; do
        [ "$(rows "$work/release.txt" "${pair%:*}")" = "$(digest <"$work/${pair#*:}")" ] ||
            refuse "has another ${pair#*:} than was signed"
    done
    signed=$(rows "$work/release.txt" version) found=$(rows "$work/release.txt" serial)
    [ "$signed" = "${version:-$signed}" ] || refuse "was signed as the version $signed"
    # A tree that a server offers in the place of a site has not been asked for by its name.
    [ "$getters" = copy ] || case $from in */"$signed") ;; *) [ -n "$version" ] || named='' ;; esac
    if [ "$(rows "$work/release.txt" state)" != released ]; then
        [ -n "$named" ] || refuse "is only staged, so it installs by --version alone"
    elif [ "$found" -ge "${serial:-0}" ]; then
        serial=$found
    elif [ -z "$named" ]; then
        refuse "is earlier than a release that was installed here, so it installs by --version alone"
    fi
}

# The choice of a binary. Each choose_* sets `config`, or else `why`.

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
    unpack "$arch/$os/featcode$exe" "$work/featcode$exe"
    unset FEATCODE_ARCH
    attempt featcode "$work/featcode$exe" || fail "$why" "does $prefix/bin forbid programs?"
    code=$said
    case $code in '' | *[!klmnopqrstuvwxyz]*) fail "featcode printed \"$code\"" "that is no feature code" ;; esac
    alphabet=klmnopqrstuvwxyz letters=$code bit=0 features=' '
    rows "$work/table" "bit $arch" >"$work/rows"
    while read -r implied; do
        if [ $((bit % 4)) = 0 ]; then
            earlier=${alphabet%%"${letters%"${letters#?}"}"*}
            letters=${letters#?}
        fi
        [ $((${#earlier} >> bit % 4 & 1)) = 0 ] || features="$features$implied "
        bit=$((bit + 1))
    done <"$work/rows"
}

# file_of PRODUCT: its path for the chosen config.
file_of() {
    case $1$exe in
    sdk) echo "$folder/$config/llama-sdk.tar.zst" ;;
    sdk.exe) echo "$folder/$config/llama-sdk.zip" ;;
    "llama$exe") echo "$folder/$config/llama-app$exe.zst" ;;
    *) echo "$folder/$config/$1$exe.zst" ;;
    esac
}

# The rows are best first, so the first that fits is the best fit.
choose_by_features() {
    read_cpu
    why="the release has no $product for it"
    rows "$work/table" "binary $group" >"$work/rows"
    while read -r config needed; do
        lacking=''
        for feature in $needed; do
            case $features in *" $feature "*) ;; *) lacking="$lacking $feature" ;; esac
        done
        if [ -n "$lacking" ]; then
            why="this CPU ($code) can run none of the release's binaries; for $config it lacks$lacking"
        elif listed "$(file_of "$product")" >/dev/null; then
            return 0
        fi
    done <"$work/rows"
    return 1
}

probe() {
    why="the release has no probe for it"
    listed "$folder/probe/probe$exe.zst" >/dev/null || return 1
    unpack "$folder/probe/probe$exe.zst" "$work/probe$exe"
    attempt "the probe" "$work/probe$exe" && cat "$work/stderr" >&2
}

# Sets `said` to `m3` for an M3. An unknown chip counts as the first.
chip() {
    said=$(lower "$(sysctl -n machdep.cpu.brand_string)" | sed -n 's/^apple \([am][0-9][0-9]*\).*/\1/p')
    said=${said:-m1}
}

# The rows are best first. Each has a config, and patterns of the answers at which it runs.
choose_by_answer() {
    why="the release has no binary for $said"
    rows "$work/table" "serves $backend" >"$work/rows"
    while read -r config patterns; do
        for pattern in $patterns; do
            # shellcheck disable=SC2254
            case $said in $pattern) listed "$(file_of "$product")" >/dev/null && return 0 ;; esac
        done
    done <"$work/rows"
    return 1
}

choose() {
    case $question in
    probe) probe && choose_by_answer ;;
    chip) chip && choose_by_answer ;;
    *)
        # Without a probe, the trial of the binary tells whether there is a GPU.
        if listed "$folder/probe/probe$exe.zst" >/dev/null; then probe || return 1; fi
        choose_by_features
        ;;
    esac
}

wanted() {
    [ "$device" != CPU ] && [ -z "$only" ] || return 0
    # The name is cut down to letters and digits before the shell reads it.
    why=SKIP_$(printf '%s' "$backend" | tr '[:lower:]' '[:upper:]' | tr -cd '[:alnum:]_')
    eval "value=\${$why-}"
    why="$why is set"
    case $(lower "$value") in '' | 0 | no | off | false) ;; *) return 1 ;; esac
}

# The trial.

# bring PRODUCT: unpacks it. Sets `brought` to what would be installed, and `program` to what can be run.
bring() {
    brought=$work/$1$exe program=$work/$1$exe
    unpack "$(file_of "$1")" "$brought" "$state/$product.part"
    [ "$1" = sdk ] || return 0
    rm -rf "$work/llama-sdk"
    if [ -n "$exe" ]; then unzip -q "$brought" -d "$work"; else (cd "$work" && tar -xf sdk); fi 2>"$work/stderr" ||
        { check_room && fail "cannot unpack the SDK: $(complaint)" "it needs tar, or on Windows unzip"; }
    brought=$work/llama-sdk program=$work/llama-sdk/lib/llamake-trial$exe
}

# computes PRODUCT. A GPU binary would use the CPU without a word, so it must list a device of its own backend.
computes() {
    if [ "$device" != CPU ]; then
        if [ "$1" = llama ]; then listing='cli --list-devices'; else listing=--list-devices; fi
        # shellcheck disable=SC2086
        attempt "$group-$config" "$program" $listing || return 1
        if ! printf '%s\n' "$said" | grep -Eiq "^ *($backend|$device)[0-9]*:"; then
            why="$group-$config found no device: $(complaint)"
            why=${why%: }
            return 1
        fi
    fi
    [ -f "$work/trial.gguf" ] || unpack "${trial% *}" "$work/trial.gguf"
    # shellcheck disable=SC2046
    attempt "the trial of $group-$config" "$program" $(rows "$work/table" "product $1") -m "$work/trial.gguf" || return 1
    case $said in *"${trial#* }"*) return 0 ;; esac
    why="the trial of $group-$config gave a wrong answer"
    return 1
}

# A program that cannot run the trial is vouched for by one of the same preset that can.
try_binary() {
    hash=$(listed "$(file_of "$product")")
    if is_ours "$hash"; then
        remember
        echo "$target is up to date: $group-$config${version:+ of $version}"
        exit 0
    fi
    why="$(rows "$record" "failed $hash"); that was at the last install, and --backend $backend tries it again"
    [ -n "$only" ] || ! grep -q "^failed $hash " "$record" 2>/dev/null || return 1
    say "trying $group-$config"
    for witness in "$product" llama sdk llama-completion llama-cli ''; do
        [ -n "$(rows "$work/table" "product $witness")" ] && listed "$(file_of "$witness")" >/dev/null && break
    done
    if [ -n "$witness" ] && bring "$witness" && ! computes "$witness"; then
        [ "$device" = CPU ] || echo "failed $hash $why" >>"$work/failed"
        return 1
    fi
    [ "$witness" != "$product" ] || return 0
    [ -n "$witness" ] || say "warning: the release has no program that can run its trial model, so $product is only started"
    bring "$product"
    # A program need not know --help, so only a crash counts.
    attempt "$group-$config" "$program" --help || case $why in *" status 1"[2-9][0-9]*) return 1 ;; esac
}

# remember [ROW]: a killed install leaves the old program or the new one, so the record knows both until it ends.
remember() {
    if [ -n "$signer" ]; then
        printf 'key %s\nserial %s\n' "$signer" "${serial:-0}" >"$work/key.txt" && mv -f "$work/key.txt" "$state/key.txt"
    fi
    { echo 'format 1' && grep -Eh '^(installed|failed) ' "$record" "$work/failed" | tail -n 20; echo "${1-}"; } 2>/dev/null | grep . >"$work/record"
    mv -f "$work/record" "$record" || { check_room && fail "cannot write $record" "give another --prefix"; }
}

# A release of llamake 0.1.0 has the rules of its backends in its own script, and not in its table.
hand_over() {
    [ "$product$only" = llama ] || fail "$release is too old for --product and --backend" "use SKIP_CUDA and the like"
    get install.sh "$work/install.sh"
    [ -z "$query" ] || fail "$release is too old for an address with a query" "download it, and give --from its folder"
    # That script's messages have the whole address.
    sh "$work/install.sh" --from "$from" --prefix "$prefix" ${version:+--version "$version"} </dev/null 2>"$work/stderr"
    status=$?
    without_addresses <"$work/stderr" >&2
    [ $status = 0 ] || exit $status
    remember "installed $(fingerprint "$target") -"
    exit 0
}

finish() {
    remember "installed $(fingerprint "$brought") $hash $group-$config $version"
    [ ! -d "$target" ] || mv "$target" "$work/earlier"
    mv -f "$brought" "$target" || fail "cannot replace $target" "stop it, if it is running"
    printf 'installed %s as %s\n' "$group-$config${version:+ of $version}" "$target"
    [ "$product" != sdk ] || exit 0
    case :$PATH: in *":$prefix/bin:"*) ;; *) say "to run it as $product, add $prefix/bin to PATH" ;; esac
    if first=$(command -v "$product$exe") && [ "$(fingerprint "$first")" != "$(fingerprint "$target")" ]; then
        say "warning: $product is $first, which comes earlier on PATH"
    fi
    exit 0
}

main() {
    read_arguments "$@"
    find_platform
    [ -z "$uninstalling" ] || uninstall
    find_origin
    make_work_folder
    find_release
    backends=$(rows "$work/table" backend | cut -d ' ' -f 1)
    [ -n "$backends" ] || hand_over
    listed "$arch/$os/unzstd$exe" >/dev/null ||
        fail "$release has nothing for $arch-$os" "$release/manifest.json lists its presets"
    offered=$(rows "$work/table" product | cut -d ' ' -f 1 | tr '\n' ' ')
    case " $offered" in *" $product "*) ;; *) fail "$release has no $product" "give --product one of: $offered" ;; esac
    unpack "$arch/$os/unzstd$exe" "$work/unzstd$exe"
    code='' tried='' trial=$(rows "$work/table" answer)
    for backend in $backends; do
        group=$arch-$os-$backend folder=$arch/$os/$backend
        [ -n "$(rows "$work/table" "binary $group")" ] || continue
        tried="$tried $backend"
        [ "${only:-$backend}" = "$backend" ] || continue
        facts=$(rows "$work/table" "backend $backend")
        device=${facts% *} question=${facts#* }
        if wanted && choose && try_binary; then finish; fi
        say "not using $backend: $why"
    done
    if [ -n "$only" ] && ! echo "$tried " | grep -Fq " $only "; then
        fail "$release has no backend $only for $arch-$os" "give --backend one of:$tried"
    fi
    fail "no binary of $release works on this machine" "nothing was changed; the lines above say why"
}

{ main "$@"; }
