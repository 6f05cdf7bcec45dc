# Installs the best `llama` binary of a release for this machine, as PREFIX\bin\llama.exe.
#
# Every file is checked against the release's SHA256SUMS before it is run or read, and an earlier install
# is replaced only by a binary that has computed here. It needs no administrator, and only what Windows
# PowerShell 5.1 has. install.sh is the same for other systems; change both together.

$ErrorActionPreference = 'Stop'
$Usage = @'
usage: powershell -ExecutionPolicy Bypass -File install.ps1 [OPTION...]

  --from URL_OR_DIR  a site, or a single release tree (default: the folder of this script)
  --prefix DIR       leaves DIR\bin\llama.exe (default: ~\.local)
  --version V        one of the site's versions, or latest
  --product NAME     llama (the default), sdk, or another program of the release
  --backend NAME     take this one or none: vulkan or cpu
  --key FILE         the publisher's OpenSSH public key; later installs are held to it too
  --uninstall        remove what this script installed

It tries Vulkan, then the CPU. Set SKIP_VULKAN to 1 to leave that out.
A failure exits with status 111, and leaves an earlier install as it was.
'@
$Name = '^[A-Za-z0-9][A-Za-z0-9._+-]*$'
$Again = 'nothing was changed; try again'
# All that the functions share.
$S = @{ from = ''; prefix = ''; version = ''; product = 'llama'; backend = ''; key = ''; failed = @() }

function Say($Text) { [Console]::Error.WriteLine($Text) }

function Fail($Cause, $Remedy) { throw "error: $Cause`n  $Remedy" }

function Refuse($Why) { Fail "$($S.release) $Why" 'nothing was changed; tell its publisher' }

# An argument as a message may quote it. One that could be an address could hold a token.
function Quoted($Word) { if ($Word -match '//|[?@]') { 'with an address' } else { "`"$Word`"" } }

function Within($Folder, $Path) { [IO.Path]::Combine($Folder, $Path.Replace('/', [IO.Path]::DirectorySeparatorChar)) }

function Whole($Path) { $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path).TrimEnd('\', '/') }

function Exists($Path) { [IO.File]::Exists($Path) -or [IO.Directory]::Exists($Path) }

function Discard($Path) { if (Exists $Path) { Remove-Item -LiteralPath $Path -Recurse -Force } }

function Lines($Path) { if ([IO.File]::Exists($Path)) { [IO.File]::ReadAllLines($Path) } }

# The rest of each row that begins with those words.
function Rows($Lines, $Words) {
    foreach ($line in $Lines) { if ($line.StartsWith("$Words ", 'Ordinal')) { $line.Substring($Words.Length + 1) } }
}

function Read-Arguments($Words) {
    for ($at = 0; $at -lt $Words.Count; $at++) {
        $option, $value = "$($Words[$at])" -split '=', 2
        if ($option -match '^--?h(elp)?$') { $S.help = $true; return }
        if ($option -match '^--?uninstall$') { $S.uninstalling = $true; continue }
        if ($option -notmatch '^--?(from|prefix|version|product|backend|key)$') {
            Fail "unknown argument $(Quoted $Words[$at])" '--help lists the options'
        }
        if ($null -eq $value) { $value = "$($Words[++$at])" }
        # powershell -File splits a word such as --from=https://host at its first colon.
        elseif ("$($Words[$at + 1])" -match '^[/\\]') { $value += ":$($Words[++$at])" }
        if (-not $value) { Fail "$option needs a value" '--help describes it' }
        $S[$option.TrimStart('-')] = $value
    }
    $S.product, $S.backend = $S.product.ToLowerInvariant(), $S.backend.ToLowerInvariant()
    foreach ($kind in 'product', 'version') {
        if ($S[$kind] -and $S[$kind] -notmatch $Name) { Fail "`"$($S[$kind])`" is no $kind" 'use letters, digits and . _ + -' }
    }
    $S.prefix = if ($S.prefix) { Whole $S.prefix } else { Within $HOME '.local' }
    $S.bin, $S.state = (Within $S.prefix 'bin'), (Within $S.prefix 'share/llama-install')
    $S.record, $S.part = (Within $S.state "$($S.product).txt"), (Within $S.state "$($S.product).part")
    $S.target = if ($S.product -eq 'sdk') { Within $S.prefix 'llama-sdk' } else { Within $S.bin "$($S.product).exe" }
    # A PowerShell that Windows emulates on Arm calls itself AMD64.
    $S.arch = "$env:PROCESSOR_ARCHITECTURE".ToLowerInvariant() -replace '^(amd64|x86)$', 'x86_64'
    if ($S.arch -eq 'arm64' -or $env:PROCESSOR_IDENTIFIER -match '^ARM') { $S.arch = 'aarch64' }
}

# Any part of an address but its host may be a token, so `shown` has no other. The query goes with each request.
function Read-Address {
    $null = $S.from -match '^(\w+://)(?:[^/?#]*@)?([^/?#]*)(.*)'
    $scheme, $server, $rest = $Matches[1], $Matches[2], $Matches[3]
    if ($server -replace '.*\]' -match ':.*\D') {
        Fail 'the address in --from has no valid host' 'in a password, write / as %2F, ? as %3F and # as %23'
    }
    # What seems to be the host may be the start of a login that holds a slash.
    $S.unsure = $rest.Contains('@')
    $S.shown = if ($S.unsure) { "$scheme..." } elseif ($rest -in '', '/') { "$scheme$server" } else { "$scheme$server/..." }
    $address, $query = $S.from -replace '#.*' -split '\?', 2
    $S.from, $S.query = ($address -replace '/$'), "?$query".TrimEnd('?')
}

function Find-Origin {
    if (-not $S.from) {
        if (-not ($PSScriptRoot -and (Exists (Within $PSScriptRoot 'install.txt')))) {
            Fail 'no release is named, and none is beside this script' 'give --from URL_OR_DIR'
        }
        $S.from = if ($S.version) { [IO.Path]::GetDirectoryName($PSScriptRoot) } else { $PSScriptRoot }
    }
    $S.from = $S.from -replace '^file://(/(?=\w:))?'
    if ($S.remote = $S.from -match '^https?://') { Read-Address }
    elseif (Test-Path -LiteralPath $S.from -PathType Container) { $S.shown = $S.from = Whole $S.from }
    else { Fail "--from $(Quoted $S.from) is no folder, and no http or https address" 'correct --from' }
    # Windows PowerShell may offer only older versions of TLS.
    if ([int][Net.ServicePointManager]::SecurityProtocol) { [Net.ServicePointManager]::SecurityProtocol = 'Tls12' }
}

# What this script remembers, in rows of words: PRODUCT.txt for each product, and key.txt and folders.txt.

function Digest($Stream) {
    try { -join ([Security.Cryptography.SHA256]::Create().ComputeHash($Stream) | ForEach-Object { $_.ToString('x2') }) }
    finally { $Stream.Dispose() }
}

# The hash of a file, or of all the files of a folder.
function Fingerprint($Path) {
    if ([IO.File]::Exists($Path)) { return Digest ([IO.File]::OpenRead($Path)) }
    if (-not [IO.Directory]::Exists($Path)) { return '' }
    [string[]]$names = @([IO.Directory]::GetFiles($Path, '*', 'AllDirectories') -replace '\\', '/')
    [Array]::Sort($names, [StringComparer]::Ordinal)
    $text = -join ($names | ForEach-Object { "$(Fingerprint $_)`n" })
    Digest (New-Object IO.MemoryStream (, [Text.Encoding]::ASCII.GetBytes($text)))
}

function Test-Ours($Hash) {
    (Exists $S.target) -and (@(Rows (Lines $S.record) 'installed') -match "^$(Fingerprint $S.target) $Hash")
}

function Publish-File($New, $Path) {
    if ([IO.File]::Exists($Path)) { [IO.File]::Replace($New, $Path, [NullString]::Value) } else { [IO.File]::Move($New, $Path) }
}

function Write-Rows($Path, $Rows) {
    [IO.File]::WriteAllText(($new = Within $S.work 'rows'), (@($Rows | Where-Object { $_ }) -join "`n") + "`n")
    Publish-File $new $Path
}

# A killed install leaves the old program or the new one, so the record knows both.
function Remember($Row) {
    if ($S.signer) { Write-Rows (Within $S.state 'key.txt') "key $($S.signer)", "serial $($S.serial)" }
    $kept = @(@(Lines $S.record) -match '^(installed|failed) ') + $S.failed | Select-Object -Last 20
    Write-Rows $S.record (@('format 1') + $kept + $Row)
}

# Remove the folders that this script made, once they hold nothing.
function Tidy {
    if (-not (Exists $S.state) -or ([IO.Directory]::GetFiles($S.state) -notmatch '[\\/](key|folders)\.txt$')) { return }
    $made = @(Lines (Within $S.state 'folders.txt'))
    Discard $S.state
    foreach ($folder in $made | ForEach-Object { Within $S.prefix $_.TrimStart('.') }) {
        if ((Exists $folder) -and -not [IO.Directory]::GetFileSystemEntries($folder)) { [IO.Directory]::Delete($folder) }
    }
}

function Uninstall {
    if (-not (Exists $S.record)) {
        Fail "this script has installed no $($S.product) in $($S.prefix)" 'give the --prefix and --product of that install'
    }
    if ((Exists $S.target) -and -not (Test-Ours '')) {
        Fail "$($S.target) has changed since it was installed" 'nothing was removed; remove it yourself, and run this again'
    }
    try { $S.target, $S.record, $S.part | ForEach-Object { Discard $_ } }
    catch { Fail "cannot remove $($S.target)" 'stop it, if it is running' }
    Tidy
    "removed $($S.target)"
}

# The work folder is beside the target, as a rename within one folder is atomic.
function New-WorkFolder {
    $made = @('share', 'bin', '.' | Where-Object { -not (Exists (Within $S.prefix $_)) })
    try {
        $null = [IO.Directory]::CreateDirectory($S.state)
        $S.work = [IO.Directory]::CreateDirectory((Within $S.bin ".llama-install.$PID.ps")).FullName
    }
    catch { Fail "cannot write to $($S.bin): $(Cause $_)" 'give --prefix a folder of your own' }
    [IO.File]::AppendAllText((Within $S.state 'folders.txt'), -join ($made | ForEach-Object { "$_`n" }))
    foreach ($left in [IO.Directory]::GetDirectories($S.bin, '.llama-install.*.ps')) {
        if (-not (Get-Process -Id $left.Split('.')[-2] -ErrorAction SilentlyContinue)) { Discard $left }
    }
    if ([IO.Directory]::Exists($S.target) -and -not (Test-Ours '')) {
        Fail "$($S.target) is a folder that is not as this script left it" 'move it away, or give another --prefix'
    }
}

# Downloads.

function Cause($Record) {
    $inner = $Record.Exception.GetBaseException()
    # Windows' two numbers for a full disk, and that of other systems.
    if ($inner -is [IO.IOException] -and ($inner.HResult -band 0xffff) -in 39, 112, 28) {
        Discard $S.part
        Fail "the disk of $($S.prefix) is full" 'nothing was changed; free some space, or give another --prefix'
    }
    $inner.Message -replace '://\S*', '://...'
}

function Bytes($Path) { if ([IO.File]::Exists($Path)) { (New-Object IO.FileInfo $Path).Length } else { 0 } }

# One attempt, which goes on from the bytes that the file has.
function Download($Address, $Path, $Size) {
    $patience = if ($env:LLAMA_INSTALL_TIMEOUT) { [int]$env:LLAMA_INSTALL_TIMEOUT } else { 60 }
    $request = [Net.WebRequest]::Create($Address)
    $request.Timeout = 1000 * $patience
    if ($login = [Uri]::UnescapeDataString($request.RequestUri.UserInfo)) {
        $request.Headers['Authorization'] = 'Basic ' + [Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes($login))
    }
    if ($have = Bytes $Path) { $request.AddRange([long]$have) }
    $response, $file, $buffer, $shown = $request.GetResponse(), $null, (New-Object byte[] 65536), [DateTime]::Now.AddSeconds(2)
    try {
        $file = [IO.File]::Open($Path, $(if ($response.StatusCode -eq 'PartialContent') { 'Append' } else { 'Create' }))
        $body, $end = $response.GetResponseStream(), ($file.Position + $response.ContentLength)
        do {
            $reading = $body.ReadAsync($buffer, 0, $buffer.Length)
            if (-not $reading.Wait(1000 * $patience)) { throw "no data for $patience s" }
            $file.Write($buffer, 0, $reading.Result)
            if ($Size -and [DateTime]::Now -gt $shown) {
                Say "  $([Math]::Floor(100 * $file.Position / $Size))% of $([Math]::Floor($Size / 1e6)) MB"
                $shown = [DateTime]::Now.AddSeconds(5)
            }
        } while ($reading.Result)
        if ($file.Position -lt $end) { throw 'the connection broke' }
    }
    finally {
        $request.Abort()
        if ($file) { $file.Dispose() }
    }
}

# Returns whether it worked, and else sets `complaint` and `missing`. It stops after two attempts that bring nothing.
function Transfer($Path, $File, $Size) {
    $most = Bytes $File
    for ($vain = 0; $vain -lt 2) {
        try {
            if ($S.remote) { Download "$($S.from)/$Path$($S.query)" $File $Size }
            else { [IO.File]::WriteAllBytes($File, [IO.File]::ReadAllBytes((Within $S.from $Path))) }
            return $true
        }
        catch {
            $S.complaint, $status = (Cause $_), [int]$_.Exception.InnerException.Response.StatusCode
            # The error names the host that could not be reached.
            if ($S.unsure) { $S.complaint = 'the download failed; in a password, write / as %2F' }
            $S.missing = if ($S.remote) { $status -in 403, 404 } else { -not (Exists (Within $S.from $Path)) }
        }
        if ($S.missing) { break }
        if ((Bytes $File) -gt $most) { $most = Bytes $File } else { $vain++ }
        if ($status -eq 416) { Discard $File }
    }
    $false
}

# A file that is missing or damaged ends the install: a slower backend would hide the fault.
function Get-File($Path, $File) {
    if (-not ($expected = $S.sums[$Path])) {
        Fail "$($S.release)/SHA256SUMS does not list $Path" "is $($S.release) a whole release?"
    }
    # What an earlier download left may be of another file.
    foreach ($begun in (Bytes $File), 0) {
        if ((Fingerprint $File) -eq $expected) { return }
        if (-not (Transfer "$($S.within)$Path" $File ([long](Rows $S.table "size $Path")))) {
            Fail "cannot get $($S.release)/${Path}: $($S.complaint)" $Again
        }
        if ((Fingerprint $File) -eq $expected) { return }
        Discard $File
        if (-not $begun) { break }
    }
    Fail "$($S.release)/$Path is damaged: its hash is not that in SHA256SUMS" $Again
}

# Sets `said` to a program's output, or else `why`. A driver may hang. PowerShell's own pipes would change the bytes.
function Attempt($What, $Program, $Words, $InputFile, $OutputFile) {
    $Words = @($Words | Where-Object { $_ })
    # The tests run on Linux, where a program for Windows needs another to run it.
    if ($env:LLAMA_INSTALL_RUNNER -and $Program.StartsWith($S.work)) { $Program, $Words = $env:LLAMA_INSTALL_RUNNER, (@($Program) + $Words) }
    $start = New-Object Diagnostics.ProcessStartInfo $Program, (($Words | ForEach-Object { "`"$_`"" }) -join ' ')
    $start.UseShellExecute, $start.WorkingDirectory = $false, $S.work
    $start.RedirectStandardInput = $start.RedirectStandardOutput = $start.RedirectStandardError = $true
    $S.status = 127
    try { $process = [Diagnostics.Process]::Start($start) } catch { $S.why = "$What did not start: $(Cause $_)"; return $false }
    $output = if ($OutputFile) { [IO.File]::Create($OutputFile) } else { New-Object IO.MemoryStream }
    try {
        $copying, $errors = $process.StandardOutput.BaseStream.CopyToAsync($output), $process.StandardError.ReadToEndAsync()
        if ($InputFile) {
            $bytes = [IO.File]::ReadAllBytes($InputFile)
            $writing = $process.StandardInput.BaseStream.WriteAsync($bytes, 0, $bytes.Length)
            $null = [Threading.Tasks.Task]::WaitAny([Threading.Tasks.Task[]]($writing, $copying), 120000)
        }
        if (-not $copying.IsFaulted) {
            try { $process.StandardInput.BaseStream.Close() } catch { Write-Verbose 'it has ended already' }
            if (-not $process.WaitForExit(120000)) { $process.Kill(); $process.WaitForExit() }
        }
        $null = $copying.Wait(10000)
        $S.said = if ($OutputFile) { '' } else { [Text.Encoding]::UTF8.GetString($output.ToArray()).Trim() }
    }
    finally { $output.Dispose() }
    $S.errors = if ($errors.Wait(10000)) { $errors.Result.Trim() } else { '' }
    $lines = @($S.errors -split '\r?\n' -ne '')
    # Of a long text, the errors: a backtrace may follow them.
    if ($lines.Count -gt 3 -and $lines -match 'error|failed') { $lines = $lines -match 'error|failed' }
    $S.complaint = ($lines | Select-Object -Last 3) -join ' '
    $S.status, $S.why = $process.ExitCode, "$What ended with status $($process.ExitCode): $($S.complaint)".TrimEnd(':', ' ')
    $S.status -eq 0
}

# A download to `Kept` outlasts this run, so that the next one can resume it.
function Unpack($Path, $Name, $Kept = (Within $S.work 'packed')) {
    Get-File $Path $Kept
    Discard ($file = Within $S.work $Name)
    if (-not $Path.EndsWith('.zst')) { [IO.File]::Move($Kept, $file) }
    elseif (-not (Attempt 'unzstd' (Within $S.work 'unzstd.exe') @() $Kept $file)) {
        Fail "cannot unpack ${Path}: $($S.why)" "is $($S.bin) on a disk that forbids programs?"
    }
    Discard $Kept
    $file
}

# The release, and its signature.

function Find-Release {
    if ($S.version -eq 'latest') { $S.version = '' }
    $S.named, $trouble, $latest, $sums = $true, '', (Within $S.work 'latest'), (Within $S.work 'SHA256SUMS')
    if (-not $S.version) {
        if (Transfer 'latest' $latest) {
            # A host may answer with a page of its own for a file that it lacks.
            if (($text = [IO.File]::ReadAllText($latest).Trim()) -match $Name) { $S.version, $S.named = $text, $false }
        }
        elseif (-not $S.missing) { $trouble = "cannot get $($S.shown)/latest: $($S.complaint)" }
    }
    $S.within, $S.release = "$($S.version)/".TrimStart('/'), "$($S.shown)/$($S.version)".TrimEnd('/')
    if (-not (Transfer "$($S.within)SHA256SUMS" $sums)) {
        if ($trouble) { Fail $trouble $Again }
        if (-not $S.missing) { Fail "cannot get $($S.release)/SHA256SUMS: $($S.complaint)" $Again }
        Fail "found no release at $($S.release), for want of SHA256SUMS" "--from takes a site or a release tree, and --version one of a site's versions"
    }
    $S.sums = @{}
    foreach ($line in Lines $sums) { if ($line -match '^([0-9a-f]{64})  (.+)$') { $S.sums[$Matches[2]] = $Matches[1] } }
    Test-Signature
    Get-File 'install.txt' ($table = Within $S.work 'table')
    $S.table = @(Lines $table)
    if ($S.table[0] -ne 'format 1') { Fail "this script is too old for $($S.release)" "use $($S.release)/install.ps1" }
    # A release of llamake 0.1.0 has these facts in its own install.sh, and no trial model.
    if (-not (Rows $S.table 'backend')) { $S.table += 'backend vulkan Vulkan none', 'backend cpu CPU none', 'product llama cli --list-devices' }
}

function Test-Signature {
    $known = Lines (Within $S.state 'key.txt')
    $S.signer, $S.serial = (Rows $known 'key'), [long](Rows $known 'serial')
    if ($S.key) {
        if ("$(Lines (Whole $S.key))" -notmatch '([a-z][a-z0-9@.-]*) +(AAAA[A-Za-z0-9+/=]*)') {
            Fail "$($S.key) holds no OpenSSH public key" "give the publisher's .pub file"
        }
        if (($given = "$($Matches[1]) $($Matches[2])") -cne $S.signer) { $S.signer, $S.serial = $given, 0 }
    }
    if (-not $S.signer) { return }
    if (-not ($checker = Get-Command 'ssh-keygen' -CommandType Application -ErrorAction SilentlyContinue)) {
        Fail 'checking a signature needs ssh-keygen' 'install OpenSSH 8.1 or later'
    }
    foreach ($file in 'release.txt', 'release.txt.sig', 'manifest.json') {
        if (Transfer "$($S.within)$file" (Within $S.work $file)) { continue }
        if (-not $S.missing -or $file -eq 'manifest.json') { Fail "cannot get $($S.release)/${file}: $($S.complaint)" $Again }
        Refuse 'is not signed'
    }
    [IO.File]::WriteAllText((Within $S.work 'signers'), "llamake $($S.signer)`n")
    $statement, $words = (Within $S.work 'release.txt'), (-split '-Y verify -f signers -I llamake -n llamake -s release.txt.sig')
    if (-not (Attempt 'ssh-keygen' @($checker)[0].Path $words $statement)) { Refuse "is not signed by the publisher's key: $($S.complaint)" }
    $rows = Lines $statement
    foreach ($pair in ('sums', 'SHA256SUMS'), ('manifest', 'manifest.json')) {
        if ((Rows $rows $pair[0]) -ne (Fingerprint (Within $S.work $pair[1]))) { Refuse "has another $($pair[1]) than was signed" }
    }
    $signed, $found = (Rows $rows 'version'), [long](Rows $rows 'serial')
    if ($S.version -and $S.version -cne $signed) { Refuse "was signed as the version $signed" }
    # A tree that a server offers in the place of a site has not been asked for by its name.
    if ($S.remote -and -not $S.version -and -not $S.from.EndsWith("/$signed")) { $S.named = $false }
    if ((Rows $rows 'state') -ne 'released') {
        if (-not $S.named) { Refuse 'is only staged, so it installs by --version alone' }
    }
    elseif ($found -ge $S.serial) { $S.serial = $found }
    elseif (-not $S.named) { Refuse 'is earlier than a release that was installed here, so it installs by --version alone' }
}

# The choice of a binary.

# Each letter of a code is four bits; those past the table's are dropped.
function Read-Cpu {
    $env:FEATCODE_ARCH = $null
    if (-not (Attempt 'featcode' (Unpack "$($S.arch)/windows/featcode.exe" 'featcode.exe'))) { Fail $S.why "does $($S.bin) forbid programs?" }
    if (($S.code = $S.said) -cnotmatch '^[k-z]+$') { Fail "featcode printed `"$($S.code)`"" 'that is no feature code' }
    $bit = 0
    $S.features = foreach ($implied in Rows $S.table "bit $($S.arch)") {
        if (($bit -shr 2) -lt $S.code.Length -and ([int]$S.code[$bit -shr 2] - [int][char]'k') -band (1 -shl $bit % 4)) { -split $implied }
        $bit++
    }
}

function File-Of($Product) {
    $file = @{ sdk = 'llama-sdk.zip'; llama = 'llama-app.exe.zst' }[$Product]
    "$($S.folder)/$($S.config)/$(if ($file) { $file } else { "$Product.exe.zst" })"
}

# Sets `config`, or else `why`. The rows are best first, so the first that fits is the best fit.
function Choose {
    # Without a probe, the trial of the binary tells whether there is a GPU.
    if ($S.sums[($probe = "$($S.folder)/probe/probe.exe.zst")]) {
        if (-not (Attempt 'the probe' (Unpack $probe 'probe.exe'))) { return $false }
        if ($S.errors) { Say $S.errors }
    }
    if (-not $S.code) { Read-Cpu }
    $S.why = "the release has no $($S.product) for it"
    foreach ($row in Rows $S.table "binary $($S.group)") {
        $S.config, $needed = -split $row
        if ($lacking = $needed | Where-Object { $_ -and $_ -notin $S.features }) {
            $S.why = "this CPU ($($S.code)) can run none of the release's binaries; for $($S.config) it lacks $lacking"
        }
        elseif ($S.sums[(File-Of $S.product)]) { return $true }
    }
    $false
}

function Test-Wanted($Backend) {
    $variable = "SKIP_$($Backend.ToUpperInvariant())"
    $S.why = "$variable is set"
    $S.device -eq 'CPU' -or $S.backend -or "$([Environment]::GetEnvironmentVariable($variable))" -in '', '0', 'no', 'off', 'false'
}

# The trial.

# Sets `brought` to what would be installed, and `program` to what can be run.
function Bring($Product) {
    $S.brought = $S.program = Unpack (File-Of $Product) "$Product.exe" $S.part
    if ($Product -ne 'sdk') { return }
    Add-Type -AssemblyName System.IO.Compression.FileSystem
    Discard ($S.brought = Within $S.work 'llama-sdk')
    [IO.Compression.ZipFile]::ExtractToDirectory($S.program, $S.work)
    $S.program = Within $S.brought 'lib/llamake-trial.exe'
}

# A GPU binary would use the CPU without a word, so it must list a device of its own backend.
function Test-Computes($Product, $Preset) {
    if ($S.device -ne 'CPU') {
        if (-not (Attempt $Preset $S.program $(if ($Product -eq 'llama') { 'cli' }; '--list-devices'))) { return $false }
        $S.why = "$Preset found no device: $($S.complaint)".TrimEnd(':', ' ')
        if ($S.said -notmatch "(?m)^ *$($S.device)[0-9]*:") { return $false }
    }
    $words, ($model, $answer) = -split (Rows $S.table "product $Product"), (-split "$(Rows $S.table 'answer')")
    if ($model) { $null = Unpack $model 'trial.gguf'; $words += '-m', 'trial.gguf' }
    if (-not (Attempt "the trial of $Preset" $S.program $words)) { return $false }
    $S.why = "the trial of $Preset gave a wrong answer"
    $S.said.Contains("$answer")
}

# A program that cannot run the trial is vouched for by one of the same preset that can.
function Test-Binary($Preset, $Backend, $Hash) {
    if (-not $S.backend -and ($before = Rows (Lines $S.record) "failed $Hash")) {
        $S.why = "$before; that was at the last install, and --backend $Backend tries it again"
        return $false
    }
    Say "trying $Preset"
    $witness = $S.product, 'llama', 'sdk', 'llama-completion', 'llama-cli' |
        Where-Object { (Rows $S.table "product $_") -and $S.sums[(File-Of $_)] } | Select-Object -First 1
    if ($witness) {
        Bring $witness
        if (-not (Test-Computes $witness $Preset)) {
            if ($S.device -ne 'CPU') { $S.failed += "failed $Hash $($S.why)" }
            return $false
        }
        if ($witness -eq $S.product) { return $true }
    }
    else { Say "warning: the release has no program that can run its trial model, so $($S.product) is only started" }
    Bring $S.product
    # A program need not know --help, so only a crash counts.
    (Attempt $Preset $S.program '--help') -or $S.status -in 1..119
}

function Finish($Preset, $Hash, $Title) {
    Remember "installed $(Fingerprint $S.brought) $Hash $Preset $($S.version)"
    try {
        if ([IO.Directory]::Exists($S.target)) { [IO.Directory]::Move($S.target, (Within $S.work 'earlier')) }
        if ($S.product -eq 'sdk') { [IO.Directory]::Move($S.brought, $S.target) } else { Publish-File $S.brought $S.target }
    }
    catch { Fail "cannot replace $($S.target)" 'stop it, if it is running' }
    "installed $Title as $($S.target)"
    if ($S.product -eq 'sdk') { return }
    $folders = "$env:PATH".Split([IO.Path]::PathSeparator) -ne '' | ForEach-Object { $_.Trim('"').TrimEnd('\') }
    if ($S.bin -notin $folders) { Say "to run it as $($S.product), add $($S.bin) to PATH" }
    $first = $folders | ForEach-Object { "$_$([IO.Path]::DirectorySeparatorChar)$($S.product).exe" } | Where-Object { Exists $_ } | Select-Object -First 1
    if ($first -and (Fingerprint $first) -ne (Fingerprint $S.target)) { Say "warning: $($S.product) is $first, which comes earlier on PATH" }
}

function Install {
    Find-Origin
    New-WorkFolder
    Find-Release
    if (-not $S.sums[($unzstd = "$($S.arch)/windows/unzstd.exe")]) {
        Fail "$($S.release) has nothing for $($S.arch)-windows" "$($S.release)/manifest.json lists its presets"
    }
    $offered = Rows $S.table 'product' | ForEach-Object { (-split $_)[0] }
    if ($S.product -notin $offered) { Fail "$($S.release) has no $($S.product)" "give --product one of: $offered" }
    $null, $tried = (Unpack $unzstd 'unzstd.exe'), @()
    foreach ($row in Rows $S.table 'backend') {
        $backend, $S.device, $null = -split $row
        $S.group, $S.folder = "$($S.arch)-windows-$backend", "$($S.arch)/windows/$backend"
        if (-not (Rows $S.table "binary $($S.group)")) { continue }
        $tried += $backend
        if ($S.backend -notin '', $backend) { continue }
        if ((Test-Wanted $backend) -and (Choose)) {
            $preset, $hash = "$($S.group)-$($S.config)", $S.sums[(File-Of $S.product)]
            $title = if ($S.version) { "$preset of $($S.version)" } else { $preset }
            if (Test-Ours $hash) { Remember; return "$($S.target) is up to date: $title" }
            if (Test-Binary $preset $backend $hash) { return Finish $preset $hash $title }
        }
        Say "not using ${backend}: $($S.why)"
    }
    if ($S.backend -and $S.backend -notin $tried) {
        Fail "$($S.release) has no backend $($S.backend) for $($S.arch)-windows" "give --backend one of: $tried"
    }
    Fail "no binary of $($S.release) works on this machine" 'nothing was changed; the lines above say why'
}

function Main($Words) {
    $encoding = [Console]::InputEncoding
    try {
        # Or else Windows PowerShell puts a byte order mark before a program's input.
        if ($encoding.GetPreamble()) { [Console]::InputEncoding = New-Object Text.UTF8Encoding $false }
        try {
            Read-Arguments $Words
            if ($S.help) { $Usage } elseif ($S.uninstalling) { Uninstall } else { Install }
        }
        catch [IO.IOException], [UnauthorizedAccessException], [AggregateException] { Fail (Cause $_) $Again }
    }
    catch { Say $_.Exception.Message; exit 111 }
    finally {
        if ($encoding.GetPreamble()) { [Console]::InputEncoding = $encoding }
        if ($S.work) { Discard $S.work; Tidy }
    }
}

Main @($args)
