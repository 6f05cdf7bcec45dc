#!/bin/sh
# Installs the best `llama` binary of a release for this machine, as PREFIX/bin/llama, with its licences.
#
# Every file is checked against the release's SHA256SUMS before it is run or read, and an earlier install
# is replaced only by a binary that has computed here. Nothing runs until the last line has been read, so a
# cut download of this script does nothing. install.ps1 is the same for Windows; change both together.

# Traps and `supervise` call functions by name, which shellcheck takes for unreachable code.
# shellcheck disable=SC2317

set -fu
# The script reads other programs' messages, and treats their output as bytes.
export LC_ALL=C

usage() {
    cat <<'END'
usage: sh install.sh [OPTION...]

  --from URL_OR_DIR  a site, or a single release tree (default: the folder of this script)
  --prefix DIR       leaves DIR/bin/llama (default: ~/.local)
  --version V        one of the site's versions, or latest
  --product NAME     llama (the default), sdk, or another program of the release
  --backend NAME     take this one or none: cuda, rocm, vulkan, metal or cpu
  --key FILE         the publisher's OpenSSH public key; later installs are held to it too
  --update           install the latest version of each product, from the site that it came from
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
    from='' prefix='' version='' product=llama only='' key='' uninstalling='' updating='' is_product_given=''
    skipped='' skipped_before=''
    while [ $# -gt 0 ]; do
        option=${1%%=*}
        case $option in
        -h | --help) usage && exit 0 ;;
        --uninstall | --update)
            [ "$1" = "$option" ] || fail "$option takes no value" "give it alone to ${option#--}, or leave it out"
            if [ "$option" = --update ]; then updating=yes; else uninstalling=yes; fi
            shift && continue
            ;;
        --from | --prefix | --version | --product | --backend | --key) ;;
        *) fail "unknown argument $(quoted "$1")" "--help lists the options" ;;
        esac
        case $1 in
        *=*) value=${1#*=} ;;
        *) case ${2---} in --*) value='' ;; *) value=$2 && shift ;; esac ;;
        esac
        shift
        [ -n "$value" ] || fail "$option needs a value" "--help describes it"
        case $value in \~ | \~/*) value=${HOME-}${value#?} ;; esac
        case $option in
        --from) from=$value ;;
        --prefix) prefix=$value ;;
        --version) version=$value ;;
        --product) product=$(lower "$value") is_product_given=yes ;;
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
    licences=$prefix/share/licenses/$product
    [ "$product" != sdk ] || licences=$prefix/share/licenses/llama-sdk
}

read_environment() {
    patience=${LLAMA_INSTALL_TIMEOUT:-60} trial_patience=${LLAMA_INSTALL_TRIAL_TIMEOUT:-1800}
    for seconds in "$patience" "$trial_patience"; do
        case $seconds in 0* | *[!0-9]*)
            fail "\"$seconds\" is no number of seconds" "correct LLAMA_INSTALL_TIMEOUT or LLAMA_INSTALL_TRIAL_TIMEOUT" ;;
        esac
    done
    # llama.cpp takes options from these variables, which would change the trial, or have it overwrite the user's log file.
    for name in $(env | sed -n 's/^\(LLAMA_ARG_[A-Z0-9_]*\)=.*/\1/p'); do unset "$name"; done
}

find_origin() {
    if [ -z "$from" ]; then
        from=$(dirname -- "$0")
        if [ ! -f "$0" ] || { [ ! -f "$from/install.txt" ] && [ ! -f "$from/latest" ]; }; then
            fail "no release is named, and none is beside this script" "give --from URL_OR_DIR"
        fi
        [ -z "$version" ] || [ ! -f "$from/install.txt" ] || from=$from/..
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

# What this script remembers, in rows of words: PRODUCT.txt and PRODUCT.site for each product, and key.txt and folders.txt.

digest() {
    case $hasher in
    shasum) shasum -a 256 ;;
    *) "$hasher" ;;
    esac | cut -c 1-64
}

# rows FILE WORDS: the rest of each row that begins with those words.
rows() { sed -n "s|^$2 ||p" "$1" 2>/dev/null; }

exists() { [ -e "$1" ] || [ -L "$1" ]; }

is_folder() { [ -d "$1" ] && [ ! -L "$1" ]; }

# The hash of a file; or that of a folder's list of names, each with its file's hash or its link's target.
fingerprint() {
    if [ -d "$1" ]; then
        (cd "$1" && find . | sort | while IFS= read -r name; do
            printf '%s ' "$name"
            if [ -L "$name" ]; then readlink "$name"; elif [ -f "$name" ]; then digest <"$name"; else echo /; fi
        done) | digest
    elif [ -f "$1" ]; then
        digest <"$1"
    fi
}

# is_recorded ROW PATH [HASH]: whether the path is just as this script left it, and came from the download with that hash.
is_recorded() { [ -e "$2" ] && [ ! -L "$2" ] && rows "$record" "$1" | grep -q "^$(fingerprint "$2") ${3-}"; }

# A record of format 1 knows a folder only by the contents of its files, and so cannot tell who made a link in it.
has_recorded_files() {
    is_folder "$target" || return 1
    contents=$( (cd "$target" && find . -type f | sort | while read -r name; do digest <"$name"; done) | digest)
    rows "$record" installed | grep -q "^$contents ${1-}"
}

is_ours() { is_recorded installed "$target" "${1-}" || has_recorded_files "${1-}"; }

# remember [ROW...]: a killed install leaves the old files or the new ones, so the record knows both.
remember() {
    if [ -n "$signer" ]; then
        printf 'key %s\nserial %s\n' "$signer" "${serial:-0}" >"$work/key.txt" && mv -f "$work/key.txt" "$state/key.txt"
    fi
    {
        echo 'format 2'
        printf '%s\n' "$@" >>"$work/new-rows"
        for kind in installed licences failed; do grep -h "^$kind " "$record" "$work/new-rows" 2>/dev/null | tail -n 20; done
    } >"$work/record" 2>/dev/null
    check_room
    mv -f "$work/record" "$record" || fail "cannot write $record" "give another --prefix"
    rm -f "$work/new-rows"
}

# What is the user's.

# name_to_keep PATH: sets `kept` to a free name beside that path.
name_to_keep() {
    kept=$1.before-install number=1
    while exists "$kept"; do number=$((number + 1)) kept=$1.before-install-$number; done
}

# keep PATH PROGRAM [OPTION...]: moves or copies something that this script did not write, before that is replaced.
keep() {
    theirs=$1
    shift
    name_to_keep "$theirs"
    "$@" "$theirs" "$kept" || fail "cannot keep $theirs as $kept" "move it away, or give another --prefix"
    say "$theirs is not as this script left it, so it is kept as $kept"
}

keep_their_program() { ! exists "$target" || is_ours || keep "$target" cp -pPR; }

refuse_their_folder() {
    [ ! -d "$target" ] || is_ours ||
        fail "$target is a folder that is not as this script left it" "move it away, or give another --prefix"
}

# Moves the installed SDK into the work folder under that name, in one step. Its links and empty folders stay if they may be the user's.
withdraw_sdk() {
    if ! is_recorded installed "$target" && [ -n "$(find "$target" ! -type f \( ! -type d -o -empty \))" ]; then
        name_to_keep "$target"
        cp -pPR "$target" "$work/links" && find "$work/links" -type f -exec rm -f {} + && mv "$work/links" "$kept" || return
        say "the earlier record does not say who made the links in $target, so they are kept in $kept"
    fi
    mv "$target" "$work/$1"
}

uninstall() {
    [ -n "$(rows "$record" installed)" ] ||
        fail "this script has installed no $product in ${prefix:-/}" "give the --prefix and --product of that install"
    take_turn
    if exists "$target" && ! is_ours; then
        fail "$target has changed since it was installed" "nothing was removed; remove it yourself, and run this again"
    fi
    if [ -d "$target" ]; then withdraw_sdk removed; else rm -f "$target"; fi ||
        fail "cannot remove $target" "stop it, if it is running"
    if is_recorded licences "$licences"; then
        mv "$licences" "$work/removed-licences"
    elif exists "$licences"; then
        say "$licences is not as this script left it, so it stays"
    fi
    rm -f "$record" "$state/$product.part" "$state/$product.site"
    echo "removed $target"
    exit 0
}

# One install at a time changes a prefix: the one that has the only work folder there, `.llama-install.PLACE.PROCESS.*`.
# That folder is beside the target, since /tmp may forbid programs, and a rename within one disk is atomic.

# end_helper PROCESS: ends a background job of this script. A gentler signal could run this script's traps in that job.
end_helper() { kill -9 "$1" && wait "$1"; } 2>/dev/null

# Removes a work folder. If its install ended between the two renames of an SDK, the earlier SDK goes back first.
clear_away() {
    if [ -d "$1/earlier" ] && ! exists "$prefix/llama-sdk"; then mv "$1/earlier" "$prefix/llama-sdk" || return; fi
    rm -rf "$1"
}

work_folders() { (cd "$prefix/bin" && set +f && for each in .llama-install.*.*; do [ ! -d "$each" ] || echo "$each"; done) 2>/dev/null; }

# A process number means something only in its own place: for one user, on one host, in one container. The folders of
# llamake 0.2.0 name no place.
has_ended_here() {
    case ${1%.*} in .llama-install | ".llama-install.$place") ;; *) return 1 ;; esac
    [ "${1##*.}" = $$ ] || ! kill -0 "${1##*.}" 2>/dev/null
}

# An install in another place is known to be alive by the file `pulse` in its folder, which grows every second.
wait_for_others() {
    for other in $(work_folders); do
        owner=${other%.*} last='' still=0 removals=0
        while [ -d "$prefix/bin/$other" ]; do
            now=$(bytes "$prefix/bin/$other/pulse" 2>/dev/null) still=$((still + 1))
            [ "$now" = "$last" ] || last=$now still=0
            if has_ended_here "$owner" || [ "$still" -ge $((patience + 5)) ]; then
                # Another install may be removing the same folder, so only a lasting failure counts.
                [ $((removals += 1)) -le 5 ] ||
                    fail "cannot remove $prefix/bin/$other, which an earlier install left" "remove it yourself, and run this again"
                clear_away "$prefix/bin/$other" 2>/dev/null
            else
                [ -n "$has_waited" ] || say "waiting for another install into $prefix to end"
                has_waited=yes
            fi
            [ ! -d "$prefix/bin/$other" ] || sleep 1
        done
    done
}

# make_folders FOLDER...: makes these folders of the prefix, and adds those that are new to `made`.
make_folders() {
    for each in "$@"; do
        [ -d "$prefix/$each" ] || { mkdir -p "$prefix/$each" && made="$made $each"; } || return
    done
}

take_turn() {
    place=$({ uname -n; id -u; readlink /proc/self/ns/pid; } 2>/dev/null | digest | cut -c 1-12)
    made='' work='' has_waited='' pulse='' running='' watcher=''
    trap leave EXIT
    trap 'exit 111' HUP INT PIPE QUIT TERM
    while [ -z "$work" ]; do
        wait_for_others
        # An install that ends may remove the empty folders at just this moment.
        for _ in 1 2 3; do
            make_folders . bin 2>/dev/null
            mine=$(mktemp -d "$prefix/bin/.llama-install.$place.$$.XXXXXX" 2>&1) && work=$mine && break
        done
        [ -n "$work" ] || fail "cannot write to $prefix/bin: $mine" "give --prefix a folder of your own"
        # Of two installs that came at once, at least one sees the other's folder, and steps back.
        [ "$(work_folders)" = "${work##*/}" ] || { work='' && rmdir "$mine" && sleep 1; }
    done
    { while kill -0 $$ && echo >>"$work/pulse"; do sleep 1; done; } </dev/null >/dev/null 2>&1 &
    pulse=$!
    make_folders share share/llama-install share/licenses || fail "cannot write to $prefix/share" "give --prefix a folder of your own"
    for each in $made; do echo "$each"; done 2>/dev/null >>"$state/folders.txt"
}

# Ends the turn. If no product is left, the folders that this script made go too, unless they hold something.
leave() {
    trap '' HUP INT PIPE QUIT TERM
    for each in $running $watcher $pulse; do end_helper "$each"; done
    [ -d "$work" ] || return
    made="$made $(cat "$state/folders.txt" 2>/dev/null)"
    left=$(find "$state/." \( -name '*.txt' -o -name '*.part' \) ! -name key.txt ! -name folders.txt 2>/dev/null)
    [ -z "$left" ] || { clear_away "$work"; return; }
    for each in llama-update llama-update.cmd; do ! is_our_command "$each" || rm -f "$prefix/bin/$each"; done
    for each in key.txt folders.txt install.sh install.ps1 llama-update llama-update.cmd downloads; do rm -rf "${state:?}/$each"; done
    rmdir "$state" 2>/dev/null
    remove_made share/licenses share
    clear_away "$work"
    remove_made bin .
}

remove_made() {
    for each in "$@"; do
        for one in $made; do [ "$one" != "$each" ] || rmdir "$prefix/${each#.}" 2>/dev/null; done
    done
}

# supervise WATCHER [ARGUMENT...]: waits for the job that was just put in the background, while that function watches it.
supervise() {
    running=$!
    "$@" 3>&2 </dev/null >/dev/null 2>&1 &
    watcher=$!
    wait "$running" 2>/dev/null
    status=$?
    end_helper "$watcher"
    running='' watcher=''
    return $status
}

# Waits a second, and fails once the supervised job has ended. That job must not outlive this script.
is_running_a_second_later() {
    sleep 1 3>&-
    kill -0 $$ || kill -9 "$running"
    kill -0 "$running"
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

# watch_download FILE SIZE: shows progress, and ends a download that stalls.
watch_download() {
    last='' still=0 seconds=0
    while is_running_a_second_later; do
        now=$(bytes "$1" 3>&-) still=$((still + 1)) seconds=$((seconds + 1))
        [ "$now" = "$last" ] || last=$now still=0
        if [ "$still" -ge "$patience" ]; then
            echo "no data for $still s" >"$work/stalled"
            kill "$running"
        elif [ -n "$2" ] && [ -t 3 ]; then
            printf '  %s%% of %s MB\r' $((now * 100 / $2)) $(($2 / 1000000)) >&3
        elif [ -n "$2" ] && [ $((seconds % 5)) = 2 ]; then
            printf '  %s%% of %s MB\n' $((now * 100 / $2)) $(($2 / 1000000)) >&3
        fi
    done
}

# download URL FILE SIZE: one attempt, which goes on from the bytes that FILE has.
download() {
    case $getter in
    curl) curl -fsSLg -C - --connect-timeout 30 -o "$2" "$1" & ;;
    # busybox's wget has no --version, and none of these options.
    wget) if wget --version >/dev/null 2>&1; then wget -nv -t 1 -c -O "$2" "$1" & else wget -q -c -O "$2" "$1" & fi ;;
    # Without -F, fetch passes over a file whose time is not the server's, and downloads all of it again into another.
    fetch) fetch -q -r -F -o "$2" "$1" & ;;
    esac </dev/null >"$work/stderr" 2>&1
    supervise watch_download "$2" "$3"
    [ ! -f "$work/stalled" ] || mv "$work/stalled" "$work/stderr"
    return $status
}

# download_said PATTERN: searches the download program's message. An address in it may hold any word or number.
download_said() { without_addresses <"$work/stderr" | grep -Eiq "$1"; }

is_missing() { download_said '(error:?|HTTP[/.0-9]*) 40[34]([^0-9]|$)| (Not Found|Forbidden)$|^No such file$'; }

cannot_resume() { download_said '(error:?|HTTP[/.0-9]*) 416([^0-9]|$)|Range Not Satisfiable|Cannot resume|longer than remote'; }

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
                if cannot_resume; then rm -f "$2"; fi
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
# The other files are small and seldom change, so those from a server are saved for the next update.
unpack() {
    packed=${3:-$work/packed} saved=''
    if [ -z "${3-}" ] && [ "$getters" != copy ]; then
        saved=$state/downloads/$(printf '%s' "$1" | tr / -)
        [ ! -f "$saved" ] || [ "$(fingerprint "$saved")" != "$(listed "$1")" ] || cp "$saved" "$packed"
    fi
    get "$1" "$packed"
    case $1 in
    *.zst) "$work/unzstd$exe" <"$packed" >"$2" 2>"$work/stderr" ;;
    *) cat <"$packed" >"$2" 2>"$work/stderr" ;;
    esac || { check_room && fail "cannot unpack $1: $(complaint)" "is $prefix/bin on a disk that forbids programs?"; }
    [ -z "$saved" ] || { mkdir -p "$state/downloads" && mv -f "$packed" "$saved"; }
    rm -f "$packed"
    chmod 755 "$2" || fail "cannot make $2 a program" "give another --prefix"
}

# Gets the release's list of deltas, once. A list that is missing, or is not the signed one, counts as empty.
get_delta_list() {
    [ ! -f "$work/deltas" ] || return 0
    signed_list=$(rows "$work/release.txt" deltas)
    if { [ -z "$signer" ] || [ -n "$signed_list" ]; } && transfer "${within}deltas.txt" "$work/deltas"; then
        if [ -n "$signer" ] && [ "$(digest <"$work/deltas")" != "$signed_list" ]; then
            say "not using a delta: $release has another deltas.txt than was signed"
        elif [ "$(sed 1q "$work/deltas")" = "format 1" ]; then
            return 0
        fi
    fi
    : >"$work/deltas"
}

# apply_delta PATH NAME: makes that download's program in the work folder, from the program of that name that is here.
# It fails if there is no delta for the two, or if anything is amiss. The whole file then serves.
apply_delta() {
    base=$prefix/bin/$2
    [ -f "$base" ] || base=$state/downloads/$2
    [ -f "$base" ] && grep -q -e --patch-from "$work/unzstd$exe" || return 1
    get_delta_list
    rows "$work/deltas" "delta $(listed "$1") $(fingerprint "$base")" |
        grep -E '^[0-9a-f]{64} [0-9a-f]{64} [1-9][0-9]{0,11}$' >"$work/row" || return 1
    read -r result delta delta_size <"$work/row"
    if ! transfer "${within}deltas/$delta.zst" "$work/delta" "$delta_size"; then
        fault="cannot get it: $(complaint)"
    elif [ "$(digest <"$work/delta")" != "$delta" ]; then
        fault='it is damaged'
    # unzstd gets a copy, since on Windows it could not open a path with letters outside the system's code page.
    elif ! (cd "$work" && cat "$base" >./base && "./unzstd$exe" --patch-from base <./delta >"$2") 2>"$work/stderr"; then
        fault=$(complaint)
    elif [ "$(digest <"$work/$2")" != "$result" ]; then
        fault='it gives another program'
    else
        say "made it from the earlier $2 and a delta of $(((delta_size + 999) / 1000)) kB"
        rm -f "$work/base" "$work/delta" "$state/$product.part"
        chmod 755 "$work/$2"
        return
    fi
    say "not using a delta: $fault"
    rm -f "$work/base" "$work/delta" "$work/$2"
    return 1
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
        given=$(tr '\t' ' ' 2>/dev/null <"$key" | tr -cd ' -~\n' | sed -n 's|^ *\([a-z][a-z0-9@.-]*\)  *\(AAAA[A-Za-z0-9+/=]*\).*|\1 \2|p' | sed 1q)
        [ -n "$given" ] || fail "$key holds no OpenSSH public key" "give the publisher's .pub file"
        [ "$given" = "$signer" ] || signer=$given serial=0
    fi
    if [ -z "$signer" ]; then
        if transfer "${within}release.txt.sig" "$work/signature" && grep -q 'SSH SIGNATURE' "$work/signature"; then
            say "the release is signed, but no signature was checked; to check it, give --key the publisher's public key"
        fi
        return 0
    fi
    has ssh-keygen || fail "checking a signature needs ssh-keygen" "install OpenSSH 8.1 or later"
    for name in release.txt release.txt.sig; do
        transfer "$within$name" "$work/$name" && continue
        is_missing || fail "cannot get $release/$name: $(complaint)" "nothing was changed; try again"
        refuse "is not signed"
    done
    echo "llamake $signer" >"$work/signers"
    if ! ssh-keygen -Y verify -f "$work/signers" -I llamake -n llamake -s "$work/release.txt.sig" \
        <"$work/release.txt" >"$work/stderr" 2>&1; then
        # Only these words are a verdict. Without them, ssh-keygen did not get as far as the signature.
        ! grep -q 'Could not verify signature' "$work/stderr" || refuse "is not signed by the publisher's key: $(complaint)"
        fail "this machine's ssh-keygen cannot check signatures: $(sed 1q "$work/stderr" | tr -d '\r')" \
            "nothing was changed; it takes a working OpenSSH 8.1 or later"
    fi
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

# watch_program WHAT SECONDS REASON: says what the wait is for, and ends a program that takes longer, as a driver may hang.
watch_program() {
    seconds=0
    while is_running_a_second_later; do
        seconds=$((seconds + 1))
        [ $((seconds % 60)) != 3 ] || echo "  waiting up to $2 s for $1$3" >&3
        if [ "$seconds" -ge "$2" ]; then : >"$work/overdue" && kill -9 "$running"; fi
    done
}

# attempt WHAT PROGRAM [ARGUMENT...]: sets `said` to its output, or else `why`.
attempt() {
    what=$1 limit=120 reason=''
    shift
    if [ "$1" = "${program-}" ]; then
        limit=$trial_patience
        [ "$device" = CPU ] || reason="; at a first start, the GPU's driver may compile the kernels, which can take minutes"
    fi
    rm -f "$work/overdue"
    { "$@" & } </dev/null >"$work/stdout" 2>"$work/stderr"
    supervise watch_program "$what" "$limit" "$reason" && said=$(tr -d '\r' <"$work/stdout") && return
    why="$what ended with status $status: $(complaint)"
    why=${why%: }
    if [ -f "$work/overdue" ]; then
        why="$what did not end within $limit s"
        [ "$1" != "${program-}" ] || why="$why; LLAMA_INSTALL_TRIAL_TIMEOUT can give it longer"
    elif [ "$os$status" = linux127 ] && loader=$(missing_loader "$1"); then
        why="$what needs glibc, and this system has no $loader"
    fi
    return 1
}

# The dynamic loader that a program names, if this system lacks it. The shell then says that the program itself is missing.
missing_loader() {
    loader=$(tr -c '!-~' '\n' <"$1" | grep -E '^/lib[^ ]*/ld-linux[^ ]*\.so\.[0-9]+$' | sed 1q)
    [ -n "$loader" ] && [ ! -e "$loader" ] && echo "$loader"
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
    rm -f "$work/probe$exe"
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
    case " $skipped_before " in *" $backend "*) value=remembered ;; *) value='' ;; esac
    eval "value=\${$why-$value}"
    if [ "$value" = remembered ]; then why="$why was set at the install; $why=0 lifts that"; else why="$why is set"; fi
    case $(lower "$value") in '' | 0 | no | off | false) ;; *) skipped="$skipped $backend" && return 1 ;; esac
}

# The trial.

# bring PRODUCT: unpacks it. Sets `brought` to what would be installed, and `program` to what can be run.
bring() {
    brought=$work/$1$exe program=$work/$1$exe
    if [ "$1" != sdk ]; then
        # A program that is only to vouch for another may be installed already.
        if [ "$1" != "$product" ] &&
            rows "$state/$1.txt" installed | grep -q "^$(fingerprint "$prefix/bin/$1$exe") $(listed "$(file_of "$1")")"; then
            cp "$prefix/bin/$1$exe" "$brought" && return
        fi
        apply_delta "$(file_of "$1")" "$1$exe" && return
    fi
    unpack "$(file_of "$1")" "$brought" "$state/$product.part"
    [ "$1" = sdk ] || return 0
    rm -rf "$work/llama-sdk"
    if [ -n "$exe" ]; then unzip -q "$brought" -d "$work"; else (cd "$work" && tar -xf sdk); fi 2>"$work/stderr" ||
        { check_room && fail "cannot unpack the SDK: $(complaint)" "it needs tar, or on Windows unzip"; }
    brought=$work/llama-sdk program=$work/llama-sdk/lib/llamake-trial$exe
}

# lacks FLAG: whether the program printed its `flags`, and that one is not among them.
lacks() {
    case $flags in *"$1"*) return 1 ;; *--model*) return 0 ;; *) return 1 ;; esac
}

# computes PRODUCT. A GPU binary would use the CPU without a word, so it must list a device of its own backend.
computes() {
    flags=''
    if [ "$1" = llama-cli ]; then
        # Its flags differ between sources. Some exit with an error after they have printed them.
        attempt "$group-$config" "$program" --help || :
        flags=$(cat "$work/stdout")
    fi
    if [ "$device" != CPU ] && ! lacks --list-devices; then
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
    # `llama completion` prints through a log thread, for which it may not wait. It does finish its file of tokens.
    words=$(rows "$work/table" "product $1") tokens=$work/tokens
    ! lacks --single-turn || words=${words% --single-turn}
    case $1:$flags in
    llama: | llama-completion: | *--prompt-cache-all*) set -- --prompt-cache "$tokens" --prompt-cache-all ;;
    *) set -- ;;
    esac
    rm -f "$tokens"
    # A program that cannot list its devices logs the backend of each operation instead, in five letters.
    logs='' ended=yes
    if [ "$device" != CPU ] && lacks --list-devices; then export GGML_SCHED_DEBUG=2 && logs=--verbose; fi
    # shellcheck disable=SC2086
    attempt "the trial of $group-$config" "$program" $words $logs "$@" -m "$work/trial.gguf" || ended=''
    [ -z "$logs" ] || unset GGML_SCHED_DEBUG
    [ -n "$ended" ] || return 1
    if [ -n "$logs" ] && ! grep -q "MUL_MAT):[^[]*\[ *$(printf %.5s "$device")" "$work/stderr"; then
        why="$group-$config found no device, and computed on the CPU"
        return 1
    fi
    case $said in *"${trial#* }"*) return 0 ;; esac
    # A token is four bytes. The first is its letter's code plus three, and the others are zero.
    spelled=$(echo "${trial#* }" | tr '[:lower:]' 'd-}')
    [ -f "$tokens" ] && tr -d '\000' <"$tokens" | grep -Fq "$spelled" && return
    check_room
    why="the trial of $group-$config gave a wrong answer"
    return 1
}

# A hash of what may decide whether a GPU computes: the probe's report, the kernel, the drivers, and their variables.
describe_machine() {
    attempt "the probe" "$work/probe$exe" --json
    machine=$({
        sed 's/"free_bytes": *[0-9]*//g' "$work/stdout"
        uname -r
        cat /proc/driver/nvidia/version
        # These change whenever a library or a driver is installed.
        ls -dln /etc/ld.so.cache /var/run/ld-elf.so.hints "${SYSTEMROOT-}/System32/DriverStore/FileRepository"
        env | grep -E '^(LD_LIBRARY_PATH=|(GGML|CUDA|HIP|HSA|ROCR|VK|MESA|RADV)_)' | sort
    } 2>/dev/null | digest)
}

# A failure is remembered only if it says something lasting of this machine, and a probe can tell when the machine changes.
# Status 137 is that of a program that was killed, for want of time or memory.
note_failure() {
    [ -f "$work/probe$exe" ] && [ "$status" != 137 ] || return 0
    ! grep -Eiq 'out ?of ?(device|host)? ?memory|failed to allocate|busy' "$work/stderr" || return 0
    failure=$why
    describe_machine
    why=$failure
    printf '%s\n' "failed $hash $machine $why" >>"$work/new-rows"
}

has_failed_here() {
    [ -z "$only" ] && [ -f "$work/probe$exe" ] && [ -n "$(rows "$record" "failed $hash")" ] || return 1
    describe_machine
    why=$(rows "$record" "failed $hash $machine" | tail -n 1)
    [ -n "$why" ] && why="$why; that was at an earlier install, and --backend $backend tries it again"
}

# A program that cannot run the trial is vouched for by one of the same preset that can.
try_binary() {
    hash=$(listed "$(file_of "$product")")
    if is_ours "$hash"; then
        bring_licences
        bring_updater
        remember "$licence_row"
        place_licences
        place_updater
        echo "$target is up to date: $group-$config${version:+ of $version}"
        exit 0
    fi
    ! has_failed_here || return 1
    say "trying $group-$config"
    for witness in "$product" llama sdk llama-completion llama-cli ''; do
        [ -n "$(rows "$work/table" "product $witness")" ] && listed "$(file_of "$witness")" >/dev/null && break
    done
    if [ -n "$witness" ] && bring "$witness" && ! computes "$witness"; then
        note_failure
        return 1
    fi
    [ "$witness" != "$product" ] || return 0
    [ -n "$witness" ] || say "warning: the release has no program that can run its trial model, so the only test of $product is that it starts"
    # The next update needs that other program again, and can then make it by a delta.
    if [ "${witness:-sdk}" != sdk ] && [ "$getters" != copy ] && [ ! -f "$prefix/bin/$witness$exe" ]; then
        mv -f "$brought" "$state/downloads/$witness$exe"
    fi
    bring "$product"
    # A program need not know --help, so only a crash counts.
    attempt "$group-$config" "$program" --help || [ "$status" -lt 120 ]
}

# The licences.

# Downloads the release's licences, unless they are installed already. Sets `licence_row` for the record.
bring_licences() {
    licence_row=''
    grep '^[0-9a-f]*  licenses/' "$work/SHA256SUMS" >"$work/licence-sums" || return 0
    list=$(digest <"$work/licence-sums")
    ! is_recorded licences "$licences" "$list" || return 0
    while read -r _ licence; do
        mkdir -p "$work/${licence%/*}"
        get "$licence" "$work/$licence"
    done <"$work/licence-sums"
    licence_row="licences $(fingerprint "$work/licenses") $list"
}

place_licences() {
    [ -n "$licence_row" ] || return 0
    if is_recorded licences "$licences"; then
        mv "$licences" "$work/earlier-licences" || fail "cannot replace $licences" "give --prefix a folder of your own"
    elif exists "$licences"; then
        keep "$licences" mv
    fi
    mv "$work/licenses" "$licences" || fail "cannot write $licences" "give --prefix a folder of your own"
}

# Updates. PREFIX/bin/llama-update runs a copy of this script, so an update runs no script that was not checked.

is_own_file() { [ -f "$0" ] && grep -q '^is_own_file()' "$0"; }

# The command is this script's own if it equals the copy that the script keeps of it.
is_our_command() {
    [ -f "$state/$1" ] && [ ! -L "$prefix/bin/$1" ] && [ "$(fingerprint "$prefix/bin/$1")" = "$(fingerprint "$state/$1")" ]
}

# The row with this release's site, unless its address has a login or a query. No file may hold those.
site_row() {
    if [ "$getters" = copy ]; then
        site=$(CDPATH='' cd -- "$from" && pwd)
    else
        case $from$query in *[@?]*) return ;; *) site=$from ;; esac
    fi
    # A tree that was published under its folder's name is one version of the site above it.
    [ -n "$version" ] || [ "$(rows "$work/release.txt" version)" != "${site##*/}" ] || site=${site%/*}
    printf 'from %s\n' "$site"
}

# Writes what a later update needs into the work folder: PRODUCT.site, the command, and the script that it is to run.
bring_updater() {
    if [ -n "$(rows "$work/table" installer)" ]; then
        for each in "$state/install.sh" "$0"; do
            [ ! -f "$each" ] || [ "$(fingerprint "$each")" != "$(listed install.sh)" ] || cat "$each" >"$work/updater"
        done
        get install.sh "$work/updater"
    elif [ ! -f "$state/install.sh" ] && is_own_file; then
        # The release's own script is too old to update.
        cat "$0" >"$work/updater"
    fi
    [ -n "$version" ] || [ -f "$work/release.txt" ] || transfer release.txt "$work/release.txt"
    # The path of an address may be a token too, so only the user may read this file.
    : >"$work/site" && chmod 600 "$work/site"
    {
        echo 'format 1'
        site_row
        [ -z "$only" ] || echo "backend $only"
        [ -z "$skipped" ] || echo "skip$skipped"
    } >>"$work/site"
    escaped=$(printf '%s' "$prefix" | sed "s/'/'\\\\''/g")
    cat >"$work/llama-update" <<END
#!/bin/sh
# Updates all that llama's installer put in this prefix. It takes that installer's options; --help lists them.
prefix=\$(CDPATH='' cd -- "\$(dirname -- "\$0")/.." && pwd)
# A link to this file, or to its folder, hides the prefix.
[ -f "\$prefix/share/llama-install/install.sh" ] || prefix='$escaped'
exec sh "\$prefix/share/llama-install/install.sh" --update --prefix "\${prefix%/}/" "\$@"
END
    chmod 755 "$work/llama-update"
    cp "$work/llama-update" "$work/llama-update.copy"
    check_room
}

place_updater() {
    mv -f "$work/site" "$state/$product.site"
    [ ! -f "$work/updater" ] || mv -f "$work/updater" "$state/install.sh"
    if [ ! -f "$state/install.sh" ]; then
        say "$release is too old to leave the command llama-update; to get it, run this script from a file"
        return
    fi
    command=$prefix/bin/llama-update
    if ! is_our_command llama-update; then
        ! exists "$command" || keep "$command" mv
        say "to update later, run $command"
        grep -q '^from ' "$state/$product.site" ||
            say "  give it --from each time, since an address with a login or a query is not stored"
    fi
    mv -f "$work/llama-update.copy" "$state/llama-update"
    mv -f "$work/llama-update" "$command"
}

# update_each_product ARGUMENT...: runs this script once for each product that remembers its site.
update_each_product() {
    script=$state/install.sh ending=''
    ! is_own_file || script=$0
    for name in $( (cd "$state" && set +f && printf '%s\n' ./*.site) 2>/dev/null | sed 's|^\./||; s|\.site$||' | sort); do
        [ -n "$(rows "$state/$name.txt" installed)" ] || continue
        if sh "$script" "$@" --product "$name" </dev/null; then ending=${ending:-0}; else ending=111; fi
    done
    [ -n "$ending" ] || fail "nothing in ${prefix:-/} remembers its site" "give the --prefix of the install, or install with --from"
    exit "$ending"
}

# An update keeps to the choices of the install, unless it is given others.
recall_site() {
    memory=$state/$product.site
    [ -f "$memory" ] || fail "no $product in ${prefix:-/} remembers its site" "install it with --from, and without --update"
    [ "$(rows "$memory" format)" = 1 ] || fail "cannot read $memory" "update as the user who installed, or install again with --from"
    from=${from:-$(rows "$memory" from)} only=${only:-$(rows "$memory" backend)} skipped_before=$(rows "$memory" skip)
    [ -n "$from" ] || fail "the address of $product's site was not stored, since it has a login or a query" "give it again in --from"
}

# A release of llamake 0.1.0 has the rules of its backends in its own script, and not in its table.
hand_over() {
    [ "$product$only" = llama ] || fail "$release is too old for --product and --backend" "use SKIP_CUDA and the like"
    get install.sh "$work/install.sh"
    [ -z "$query" ] || fail "$release is too old for an address with a query" "download it, and give --from its folder"
    bring_licences
    bring_updater
    keep_their_program
    # That script's messages have the whole address.
    sh "$work/install.sh" --from "$from" --prefix "$prefix" ${version:+--version "$version"} </dev/null 2>"$work/stderr"
    status=$?
    without_addresses <"$work/stderr" >&2
    [ $status = 0 ] || exit $status
    remember "installed $(fingerprint "$target") -" "$licence_row"
    place_licences
    place_updater
    exit 0
}

finish() {
    bring_licences
    bring_updater
    # The user may have added something since this install began.
    refuse_their_folder
    keep_their_program
    remember "installed $(fingerprint "$brought") $hash $group-$config $version" "$licence_row"
    place_licences
    { if [ -d "$target" ]; then withdraw_sdk earlier; elif [ -d "$brought" ]; then rm -f "$target"; fi && mv -f "$brought" "$target"; } ||
        fail "cannot replace $target" "stop it, if it is running"
    printf 'installed %s as %s\n' "$group-$config${version:+ of $version}" "$target"
    place_updater
    [ "$product" != sdk ] || exit 0
    case :$PATH: in *":$prefix/bin:"*) ;; *) say "to run it as $product, add $prefix/bin to PATH" ;; esac
    if first=$(command -v "$product$exe") && [ "$(fingerprint "$first")" != "$(fingerprint "$target")" ]; then
        say "warning: $product is $first, which comes earlier on PATH"
    fi
    exit 0
}

main() {
    read_arguments "$@"
    read_environment
    find_platform
    [ -z "$uninstalling" ] || uninstall
    if [ -n "$updating" ]; then
        [ -n "$is_product_given" ] || update_each_product "$@"
        recall_site
    fi
    find_origin
    take_turn
    refuse_their_folder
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
