# Installs the best `llama` binary of a release for this machine, as PREFIX\bin\llama.exe, with its licences.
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
  --backend NAME     take this one or none: cuda, vulkan or cpu
  --key FILE         the publisher's OpenSSH public key; later installs are held to it too
  --update           install the latest version of each product, from the site that it came from
  --uninstall        remove what this script installed

It tries CUDA, Vulkan, then the CPU. Set SKIP_CUDA or SKIP_VULKAN to 1 to leave one out.
A failure exits with status 111, and leaves an earlier install as it was.
'@
$Name = '^[A-Za-z0-9][A-Za-z0-9._+-]*$'
$Again = 'nothing was changed; try again'
# All that the functions share.
$S = @{}
$Outcome = @{ hasFailed = $false }

function Say($Text) { [Console]::Error.WriteLine($Text) }

function Fail($Cause, $Remedy) { throw "error: $Cause`n  $Remedy" }

function Refuse($Why) { Fail "$($S.release) $Why" 'nothing was changed; tell its publisher' }

# An argument as a message may quote it. One that could be an address could hold a token.
function Quoted($Word) { if ($Word -match '//|[?@]') { 'with an address' } else { "`"$Word`"" } }

function Within($Folder, $Path) { [IO.Path]::Combine($Folder, $Path.Replace('/', [IO.Path]::DirectorySeparatorChar)) }

# A root keeps its separator: `D:` alone would mean the current folder of that drive.
function Whole($Path) {
    $full = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
    if ($full -eq [IO.Path]::GetPathRoot($full)) { $full } else { $full.TrimEnd('\', '/') }
}

function Exists($Path) { [IO.File]::Exists($Path) -or [IO.Directory]::Exists($Path) }

function Test-Link($Path) { (Exists $Path) -and [IO.File]::GetAttributes($Path).HasFlag([IO.FileAttributes]::ReparsePoint) }

function Discard($Path) { if (Exists $Path) { Remove-Item -LiteralPath $Path -Recurse -Force } }

function Lines($Path) { if ([IO.File]::Exists($Path)) { [IO.File]::ReadAllLines($Path) } }

# The rest of each row that begins with those words.
function Rows($Lines, $Words) {
    foreach ($line in $Lines) { if ($line.StartsWith("$Words ", 'Ordinal')) { $line.Substring($Words.Length + 1) } }
}

# The arguments as the user typed them. Under -File, PowerShell splits a word such as --from=https://host at its first
# colon. At a prompt it reads 1.10 as a number, whose own text only a cast gives back, and a,b as a list.
function Get-TypedWords($Given, $Invocation) {
    $line = [Environment]::GetCommandLineArgs()
    for ($at = 1; $PSCommandPath -and -not $Invocation.Line -and $at -lt $line.Count; $at++) {
        if (($line[$at] -replace '.*[\\/]') -eq [IO.Path]::GetFileName($PSCommandPath)) { return $line | Select-Object -Skip ($at + 1) }
    }
    for ($at = 0; $at -lt $Given.Count; $at++) { if ($Given[$at] -is [Array]) { $Given[$at] -join ',' } else { [string]$Given[$at] } }
}

function Seconds($Given, $Default) {
    if (-not $Given) { return $Default }
    if ($Given -notmatch '^[1-9][0-9]{0,5}$') {
        Fail "`"$Given`" is no number of seconds" 'correct LLAMA_INSTALL_TIMEOUT or LLAMA_INSTALL_TRIAL_TIMEOUT'
    }
    [int]$Given
}

function Read-Arguments($Words) {
    $S.Clear()
    $S.from = $S.prefix = $S.version = $S.product = $S.backend = $S.key = ''
    $S.failed, $S.made, $S.skipped = @(), @(), @()
    for ($at = 0; $at -lt $Words.Count; $at++) {
        $option, $value = $Words[$at] -split '=', 2
        if ($option -match '^--?h(elp)?$') { $S.help = $true; return }
        if ($option -match '^--?(uninstall|update)$') {
            $action = $Matches[1]
            if ($null -ne $value) { Fail "--$action takes no value" "give it alone to $action, or leave it out" }
            $S[$action] = $true
            continue
        }
        if ($option -notmatch '^--?(from|prefix|version|product|backend|key)$') {
            Fail "unknown argument $(Quoted $Words[$at])" '--help lists the options'
        }
        if ($null -eq $value -and $Words[$at + 1] -notlike '--*') { $value = $Words[++$at] }
        if (-not $value) { Fail "$option needs a value" '--help describes it' }
        $S[$option.TrimStart('-')] = $value
    }
    if (-not ($S.isProductGiven = [bool]$S.product)) { $S.product = 'llama' }
    $S.product, $S.backend = $S.product.ToLowerInvariant(), $S.backend.ToLowerInvariant()
    foreach ($kind in 'product', 'version') {
        if ($S[$kind] -and $S[$kind] -notmatch $Name) { Fail "`"$($S[$kind])`" is no $kind" 'use letters, digits and . _ + -' }
    }
    $S.prefix = if ($S.prefix) { Whole $S.prefix } else { Within $HOME '.local' }
    $S.bin, $S.state = (Within $S.prefix 'bin'), (Within $S.prefix 'share/llama-install')
    $S.record, $S.part = (Within $S.state "$($S.product).txt"), (Within $S.state "$($S.product).part")
    $S.site = Within $S.state "$($S.product).site"
    $S.target = if ($S.product -eq 'sdk') { Within $S.prefix 'llama-sdk' } else { Within $S.bin "$($S.product).exe" }
    $S.licences = Within $S.prefix "share/licenses/$($S.product -replace '^sdk$', 'llama-sdk')"
    $S.patience, $S.trialPatience = (Seconds $env:LLAMA_INSTALL_TIMEOUT 60), (Seconds $env:LLAMA_INSTALL_TRIAL_TIMEOUT 1800)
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
        $isInTree = $PSScriptRoot -and (Exists (Within $PSScriptRoot 'install.txt'))
        if (-not ($isInTree -or ($PSScriptRoot -and (Exists (Within $PSScriptRoot 'latest'))))) {
            Fail 'no release is named, and none is beside this script' 'give --from URL_OR_DIR'
        }
        $S.from = if ($S.version -and $isInTree) { [IO.Path]::GetDirectoryName($PSScriptRoot) } else { $PSScriptRoot }
    }
    $S.from = $S.from -replace '^file://(/(?=\w:))?'
    if ($S.remote = $S.from -match '^https?://') { Read-Address }
    elseif (Test-Path -LiteralPath $S.from -PathType Container) { $S.shown = $S.from = Whole $S.from }
    else { Fail "--from $(Quoted $S.from) is no folder, and no http or https address" 'correct --from' }
    # Windows PowerShell may offer only older versions of TLS.
    if ([int][Net.ServicePointManager]::SecurityProtocol) { [Net.ServicePointManager]::SecurityProtocol = 'Tls12' }
}

# What this script remembers, in rows of words: PRODUCT.txt and PRODUCT.site for each product, and key.txt and folders.txt.

function Digest($Stream) {
    try { -join ([Security.Cryptography.SHA256]::Create().ComputeHash($Stream) | ForEach-Object { $_.ToString('x2') }) }
    finally { $Stream.Dispose() }
}

function Digest-Lines($Lines) {
    Digest (New-Object IO.MemoryStream (, [Text.Encoding]::UTF8.GetBytes(-join ($Lines | ForEach-Object { "$_`n" }))))
}

# All that a folder holds, by names that begin with `.`, in order. Links are not followed.
function Names($Folder, $Name = '.') {
    [string[]]$names = @($Name)
    if ([IO.Directory]::Exists(($path = Within $Folder $Name)) -and -not (Test-Link $path)) {
        $names += @([IO.Directory]::GetFileSystemEntries($path) | ForEach-Object { Names $Folder "$Name/$([IO.Path]::GetFileName($_))" })
    }
    [Array]::Sort($names, [StringComparer]::Ordinal)
    $names
}

# The hash of a file; or that of a folder's list of names, each with its file's hash. Nothing for Windows holds a link.
function Fingerprint($Path) {
    if ([IO.File]::Exists($Path)) { return Digest ([IO.File]::OpenRead($Path)) }
    if (-not [IO.Directory]::Exists($Path)) { return '' }
    Digest-Lines (Names $Path | ForEach-Object {
        $entry = Within $Path $_
        "$_ $(if (Test-Link $entry) { 'link' } elseif ([IO.File]::Exists($entry)) { Fingerprint $entry } else { '/' })"
    })
}

# Whether the path is just as this script left it, and came from the download with that hash.
function Test-Recorded($Row, $Path, $Hash) {
    (Exists $Path) -and -not (Test-Link $Path) -and (@(Rows (Lines $S.record) $Row) -match "^$(Fingerprint $Path) $Hash")
}

# A record of format 1 knows a folder only by the contents of its files. A link or an empty folder in it is the user's.
function Test-RecordedFiles($Hash) {
    if (-not [IO.Directory]::Exists($S.target) -or (Test-Link $S.target)) { return $false }
    $hashes = @()
    foreach ($entry in Names $S.target | ForEach-Object { Within $S.target $_ }) {
        if (Test-Link $entry) { return $false }
        if ([IO.File]::Exists($entry)) { $hashes += Fingerprint $entry } elseif (-not [IO.Directory]::GetFileSystemEntries($entry)) { return $false }
    }
    [bool](@(Rows (Lines $S.record) 'installed') -match "^$(Digest-Lines $hashes) $Hash")
}

function Test-Ours($Hash) { (Test-Recorded 'installed' $S.target $Hash) -or (Test-RecordedFiles $Hash) }

function Publish-File($New, $Path) {
    if ([IO.File]::Exists($Path)) { [IO.File]::Replace($New, $Path, [NullString]::Value) } else { [IO.File]::Move($New, $Path) }
}

function Write-Rows($Path, $Rows) {
    [IO.File]::WriteAllText(($new = Within $S.work 'rows'), (@($Rows | Where-Object { $_ }) -join "`n") + "`n")
    Publish-File $new $Path
}

# A killed install leaves the old files or the new ones, so the record knows both.
function Remember($NewRows) {
    if ($S.signer) { Write-Rows (Within $S.state 'key.txt') "key $($S.signer)", "serial $($S.serial)" }
    $all = @(Lines $S.record) + $S.failed + $NewRows
    Write-Rows $S.record (@('format 2') + @('installed', 'licences', 'failed' | ForEach-Object { $all -match "^$_ " | Select-Object -Last 20 }))
}

# What is the user's.

# Moves aside something that this script did not write, before that is replaced.
function Keep($Path) {
    $kept = "$Path.before-install"
    for ($number = 2; Exists $kept; $number++) { $kept = "$Path.before-install-$number" }
    try { if ([IO.Directory]::Exists($Path)) { [IO.Directory]::Move($Path, $kept) } else { [IO.File]::Move($Path, $kept) } }
    catch { Fail "cannot keep $Path as $kept" 'move it away, or give another --prefix' }
    Say "$Path is not as this script left it, so it is kept as $kept"
}

function Deny-TheirFolder {
    if ([IO.Directory]::Exists($S.target) -and -not (Test-Ours)) {
        Fail "$($S.target) is a folder that is not as this script left it" 'move it away, or give another --prefix'
    }
}

function Uninstall {
    if (-not (Rows (Lines $S.record) 'installed')) {
        Fail "this script has installed no $($S.product) in $($S.prefix)" 'give the --prefix and --product of that install'
    }
    Enter-Turn
    if ((Exists $S.target) -and -not (Test-Ours)) {
        Fail "$($S.target) has changed since it was installed" 'nothing was removed; remove it yourself, and run this again'
    }
    try { if ([IO.Directory]::Exists($S.target)) { [IO.Directory]::Move($S.target, (Within $S.work 'removed')) } else { Discard $S.target } }
    catch { Fail "cannot remove $($S.target)" 'stop it, if it is running' }
    if (Test-Recorded 'licences' $S.licences) { [IO.Directory]::Move($S.licences, (Within $S.work 'removed-licences')) }
    elseif (Exists $S.licences) { Say "$($S.licences) is not as this script left it, so it stays" }
    $S.record, $S.part, $S.site | ForEach-Object { Discard $_ }
    "removed $($S.target)"
}

# One install at a time changes a prefix: the one that has the only work folder there, `.llama-install.PLACE.PROCESS.*`.
# That folder is beside the target, since a rename within one disk is atomic.

# Removes a work folder. If its install ended between the two renames of an SDK, the earlier SDK goes back first.
function Clear-Away($Work) {
    $earlier, $sdk = (Within $Work 'earlier'), (Within $S.prefix 'llama-sdk')
    if ((Exists $earlier) -and -not (Exists $sdk)) { [IO.Directory]::Move($earlier, $sdk) }
    Discard $Work
}

function Get-WorkFolders {
    try { [IO.Directory]::GetDirectories($S.bin) -match '[\\/]\.llama-install\.[^\\/]+\.[^\\/]+$' }
    catch [IO.DirectoryNotFoundException] { Write-Verbose 'nothing was installed here yet' }
}

# A process number means something only in its own place: on one host, for one kind of shell. An install in another
# place is known to be alive by the file `pulse` in its folder, which grows.
function Wait-Others($Place) {
    foreach ($other in Get-WorkFolders) {
        $last, $still, $removals = -1, 0, 0
        while (Exists $other) {
            $now = try { Bytes (Within $other 'pulse') } catch { 0 }
            if ($now -eq $last) { $still++ } else { $last, $still = $now, 0 }
            $isGone = $other -match "\.llama-install\.(?:$Place\.(\d+)\.\w+|(\d+)\.ps)$" -and
                (($owner = "$($Matches[1])$($Matches[2])") -eq $PID -or -not (Get-Process -Id $owner -ErrorAction SilentlyContinue))
            if ($isGone -or $still -ge $S.patience + 5) {
                # Another install may be removing the same folder, so only a lasting failure counts.
                if (++$removals -gt 5) { Fail "cannot remove $other, which an earlier install left" 'remove it yourself, and run this again' }
                try { Clear-Away $other } catch { Write-Verbose "$other is still there" }
            }
            elseif (-not $S.hasWaited) { Say "waiting for another install into $($S.prefix) to end"; $S.hasWaited = $true }
            if (Exists $other) { Start-Sleep 1 }
        }
    }
}

# Makes these folders of the prefix, and adds those that are new to `made`.
function New-Folders($Names) {
    foreach ($each in $Names) {
        if ([IO.Directory]::Exists(($folder = Within $S.prefix $each.TrimStart('.')))) { continue }
        $null = [IO.Directory]::CreateDirectory($folder)
        $S.made += $each
    }
}

function Enter-Turn {
    $place = (Digest-Lines "PowerShell on $([Environment]::MachineName)").Substring(0, 12)
    while (-not $S.work) {
        Wait-Others $place
        $mine = Within $S.bin ".llama-install.$place.$PID.ps$(Get-Random)"
        try { New-Folders '.', 'bin'; $null = [IO.Directory]::CreateDirectory($mine) }
        catch { Fail "cannot write to $($S.bin): $(Cause $_)" 'give --prefix a folder of your own' }
        # Of two installs that came at once, at least one sees the other's folder, and steps back.
        if (@(Get-WorkFolders).Count -eq 1) { $S.work = $mine }
        else { Discard $mine; Start-Sleep -Milliseconds (Get-Random -Minimum 100 -Maximum 1000) }
    }
    $beating = 'param($File) while ($true) { [IO.File]::AppendAllText($File, "`n"); Start-Sleep 1 }'
    $S.pulse = [PowerShell]::Create().AddScript($beating).AddArgument((Within $S.work 'pulse'))
    $null = $S.pulse.BeginInvoke()
    New-Folders 'share', 'share/llama-install', 'share/licenses'
    [IO.File]::AppendAllText((Within $S.state 'folders.txt'), -join ($S.made | ForEach-Object { "$_`n" }))
}

function Remove-Made($Names) {
    foreach ($each in $Names | Where-Object { $_ -in $S.made }) {
        try { [IO.Directory]::Delete((Within $S.prefix $each.TrimStart('.'))) } catch { Write-Verbose "$each holds something" }
    }
}

# If no product is left, the folders that this script made go too, unless they hold something.
function Exit-Turn {
    if ($S.pulse) { $S.pulse.Dispose() }
    if (-not (Exists $S.work)) { return }
    if ((Exists $S.state) -and ([IO.Directory]::GetFileSystemEntries($S.state) -match '\.(txt|part)$' -notmatch '[\\/](key|folders)\.txt$')) {
        return Clear-Away $S.work
    }
    $S.made += @(Lines (Within $S.state 'folders.txt'))
    'llama-update', 'llama-update.cmd' | Where-Object { Test-OurCommand $_ } | ForEach-Object { Discard (Within $S.bin $_) }
    -split 'key.txt folders.txt install.sh install.ps1 llama-update llama-update.cmd downloads' | ForEach-Object { Discard (Within $S.state $_) }
    try { [IO.Directory]::Delete($S.state) } catch { Write-Verbose 'it holds something' }
    Remove-Made 'share/licenses', 'share'
    Clear-Away $S.work
    Remove-Made 'bin', '.'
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
    $patience = $S.patience
    $request = [Net.WebRequest]::Create($Address)
    # Some hosts refuse a client that gives no name.
    $request.Timeout, $request.UserAgent = (1000 * $patience), 'llama-install'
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

# Says what the wait is for, and ends a program that takes too long, as a driver may hang. Returns why it did so, if it did.
function Wait-Program($Process, $What, $IsTrial) {
    $limit = if ($IsTrial) { $S.trialPatience } else { 120 }
    $reason = if ($IsTrial -and $S.device -ne 'CPU') { "; at a first start, the GPU's driver may compile the kernels, which can take minutes" }
    for ($seconds = 1; -not $Process.WaitForExit(1000); $seconds++) {
        if ($seconds % 60 -eq 3) { Say "  waiting up to $limit s for $What$reason" }
        if ($seconds -lt $limit) { continue }
        $Process.Kill()
        $Process.WaitForExit()
        return "$What did not end within $limit s$(if ($IsTrial) { '; LLAMA_INSTALL_TRIAL_TIMEOUT can give it longer' })"
    }
}

# Sets `said` to a program's output, or else `why`. PowerShell's own pipes would change the bytes.
function Attempt($What, $Program, $Words, $InputFile, $OutputFile) {
    $Words, $isTrial, $S.overdue = @($Words | Where-Object { $_ }), ($Program -eq $S.program), $null
    # The tests run on Linux, where a program for Windows needs another to run it.
    if ($env:LLAMA_INSTALL_RUNNER -and $Program.StartsWith($S.work)) { $Program, $Words = $env:LLAMA_INSTALL_RUNNER, (@($Program) + $Words) }
    $start = New-Object Diagnostics.ProcessStartInfo $Program, (($Words | ForEach-Object { "`"$_`"" }) -join ' ')
    $start.UseShellExecute, $start.WorkingDirectory = $false, $S.work
    $start.RedirectStandardInput = $start.RedirectStandardOutput = $start.RedirectStandardError = $true
    # llama.cpp takes options from these variables, which would change the trial, or have it overwrite the user's log file.
    foreach ($variable in @($start.EnvironmentVariables.Keys) -like 'LLAMA_ARG_*') { $start.EnvironmentVariables.Remove($variable) }
    $S.status, $S.said, $S.errors = 127, '', ''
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
            $S.overdue = Wait-Program $process $What $isTrial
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
    if ($S.overdue) { $S.why = $S.overdue }
    $S.status -eq 0
}

# A download to `Kept` outlasts this run, so that the next one can resume it.
# The other files are small and seldom change, so those from a server are saved for the next update.
function Unpack($Path, $Name, $Kept) {
    $saved = if ($S.remote -and -not $Kept) { Within $S.state "downloads/$($Path.Replace('/', '-'))" }
    if (-not $Kept) { $Kept = Within $S.work 'packed' }
    if ($saved -and (Exists $saved) -and (Fingerprint $saved) -eq $S.sums[$Path]) { [IO.File]::Copy($saved, $Kept, $true) }
    Get-File $Path $Kept
    if ($saved) {
        $null = [IO.Directory]::CreateDirectory((Within $S.state 'downloads'))
        [IO.File]::Copy($Kept, $saved, $true)
    }
    Discard ($file = Within $S.work $Name)
    if (-not $Path.EndsWith('.zst')) { [IO.File]::Move($Kept, $file) }
    elseif (-not (Attempt 'unzstd' (Within $S.work 'unzstd.exe') @() $Kept $file)) {
        Fail "cannot unpack ${Path}: $($S.why)" "is $($S.bin) on a disk that forbids programs?"
    }
    Discard $Kept
    $file
}

# The rows of the release's list of deltas. A list that is missing, or is not the signed one, counts as empty.
function Get-DeltaList {
    if (-not (Exists ($list = Within $S.work 'deltas'))) {
        $signed = Rows (Lines (Within $S.work 'release.txt')) 'deltas'
        $isUsable = ($signed -or -not $S.signer) -and (Transfer "$($S.within)deltas.txt" $list)
        if ($isUsable -and $S.signer -and (Fingerprint $list) -ne $signed) {
            Say "not using a delta: $($S.release) has another deltas.txt than was signed"
            $isUsable = $false
        }
        if (-not $isUsable -or @(Lines $list)[0] -ne 'format 1') { [IO.File]::WriteAllText($list, '') }
    }
    Lines $list
}

# Makes that download's program in the work folder, from the program of that name that is here, and returns its path.
# It returns nothing if there is no delta for the two, or if anything is amiss. The whole file then serves.
function Use-Delta($Path, $FileName) {
    $base = (Within $S.bin $FileName), (Within $S.state "downloads/$FileName") | Where-Object { [IO.File]::Exists($_) } | Select-Object -First 1
    $unzstd, $delta, $file = (Within $S.work 'unzstd.exe'), (Within $S.work 'delta'), (Within $S.work $FileName)
    if (-not $base) { return }
    if (-not [Text.Encoding]::ASCII.GetString([IO.File]::ReadAllBytes($unzstd)).Contains('--patch-from')) { return }
    $rows = @(Rows (Get-DeltaList) "delta $($S.sums[$Path]) $(Fingerprint $base)") -cmatch '^[0-9a-f]{64} [0-9a-f]{64} [1-9][0-9]{0,11}$'
    if (-not $rows) { return }
    $result, $hash, $size = -split $rows[0]
    # unzstd gets a copy, since it could not open a path with letters outside the system's code page.
    [IO.File]::Copy($base, ($copy = Within $S.work 'base'), $true)
    $fault = if (-not (Transfer "$($S.within)deltas/$hash.zst" $delta ([long]$size))) { "cannot get it: $($S.complaint)" }
    elseif ((Fingerprint $delta) -ne $hash) { 'it is damaged' }
    elseif (-not (Attempt 'unzstd' $unzstd @('--patch-from', 'base') $delta $file)) { $S.why }
    elseif ((Fingerprint $file) -ne $result) { 'it gives another program' }
    $copy, $delta | ForEach-Object { Discard $_ }
    if ($fault) {
        Say "not using a delta: $fault"
        return Discard $file
    }
    Say "made it from the earlier $FileName and a delta of $([Math]::Ceiling([long]$size / 1000)) kB"
    Discard $S.part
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
        # The first line that starts with a key counts. One in a comment may be a retired key.
        if ((@(Lines (Whole $S.key)) -join "`n") -cnotmatch '(?m)^[ \t]*([a-z][a-z0-9@.-]*)[ \t]+(AAAA[A-Za-z0-9+/=]*)') {
            Fail "$($S.key) holds no OpenSSH public key" "give the publisher's .pub file"
        }
        if (($given = "$($Matches[1]) $($Matches[2])") -cne $S.signer) { $S.signer, $S.serial = $given, 0 }
    }
    if (-not $S.signer) {
        if ((Transfer "$($S.within)release.txt.sig" ($signature = Within $S.work 'signature')) -and "$(Lines $signature)".Contains('SSH SIGNATURE')) {
            Say "the release is signed, but no signature was checked; to check it, give --key the publisher's public key"
        }
        return
    }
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
    if (-not (Attempt 'ssh-keygen' @($checker)[0].Path $words $statement)) {
        # Only these words are a verdict. Without them, ssh-keygen did not get as far as the signature.
        if ("$($S.said) $($S.errors)".Contains('Could not verify signature')) { Refuse "is not signed by the publisher's key: $($S.complaint)" }
        Fail "this machine's ssh-keygen cannot check signatures: $(($S.errors -split '\r?\n')[0])" 'nothing was changed; it takes a working OpenSSH 8.1 or later'
    }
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

# Sets `config`, or else `why`.
function Choose($Backend, $Question) {
    $S.probe = $null
    if ($S.sums[($probe = "$($S.folder)/probe/probe.exe.zst")]) {
        if (-not (Attempt 'the probe' ($S.probe = Unpack $probe 'probe.exe'))) { return $false }
        if ($S.errors) { Say $S.errors }
    }
    # Without a probe, the trial of the binary tells whether there is a GPU.
    if ($Question -ne 'probe') { return Select-ByFeatures }
    $S.why = 'the release has no probe for it'
    $S.probe -and (Select-ByAnswer $Backend $S.said)
}

# The rows are best first. Each has a config, and patterns of the answers at which it runs.
function Select-ByAnswer($Backend, $Answer) {
    $S.why = "the release has no binary for $Answer"
    foreach ($row in Rows $S.table "serves $Backend") {
        $S.config, $patterns = -split $row
        if (($patterns | Where-Object { $_ -and $Answer -clike $_ }) -and $S.sums[(File-Of $S.product)]) { return $true }
    }
    $false
}

# The rows are best first, so the first that fits is the best fit.
function Select-ByFeatures {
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
    $value, $S.why = [Environment]::GetEnvironmentVariable($variable), "$variable is set"
    if ($null -eq $value -and $Backend -in $S.skippedBefore) { $value, $S.why = 1, "$variable was set at the install; $variable=0 lifts that" }
    if ($S.device -eq 'CPU' -or $S.backend -or "$value" -in '', '0', 'no', 'off', 'false') { return $true }
    $S.skipped += $Backend
    $false
}

# The trial.

# Sets `brought` to what would be installed, and `program` to what can be run.
function Bring($Product) {
    $installed, $record = (Within $S.bin "$Product.exe"), (Lines (Within $S.state "$Product.txt"))
    # A program that is only to vouch for another may be installed already.
    if ($Product -ne $S.product -and (@(Rows $record 'installed') -match "^$(Fingerprint $installed) $($S.sums[(File-Of $Product)])")) {
        [IO.File]::Copy($installed, ($S.program = Within $S.work "$Product.exe"), $true)
    }
    else { $S.program = if ($Product -ne 'sdk') { Use-Delta (File-Of $Product) "$Product.exe" } }
    if (-not $S.program) { $S.program = Unpack (File-Of $Product) "$Product.exe" $S.part }
    $S.brought = $S.program
    if ($Product -ne 'sdk') { return }
    Add-Type -AssemblyName System.IO.Compression.FileSystem
    Discard ($S.brought = Within $S.work 'llama-sdk')
    [IO.Compression.ZipFile]::ExtractToDirectory($S.program, $S.work)
    $S.program = Within $S.brought 'lib/llamake-trial.exe'
}

# A GPU binary would use the CPU without a word, so it must list a device of its own backend.
function Test-Computes($Product, $Preset) {
    $usage = ''
    if ($Product -eq 'llama-cli') {
        # Its flags differ between sources. Some exit with an error after they have printed them.
        $null = Attempt $Preset $S.program '--help'
        $usage = "$($S.said)"
    }
    $lacking = @('--list-devices', '--single-turn' | Where-Object { $usage.Contains('--model') -and -not $usage.Contains($_) })
    # A program that cannot list its devices logs the backend of each operation instead, in five letters.
    $logs = $S.device -ne 'CPU' -and '--list-devices' -in $lacking
    if ($S.device -ne 'CPU' -and -not $logs) {
        if (-not (Attempt $Preset $S.program $(if ($Product -eq 'llama') { 'cli' }; '--list-devices'))) { return $false }
        $S.why = "$Preset found no device: $($S.complaint)".TrimEnd(':', ' ')
        if ($S.said -notmatch "(?m)^ *$($S.device)[0-9]*:") { return $false }
    }
    $words, ($model, $answer) = -split (Rows $S.table "product $Product"), (-split "$(Rows $S.table 'answer')")
    $words = @($words | Where-Object { $_ -notin $lacking })
    Discard ($tokens = Within $S.work 'tokens')
    if ($model) {
        $null = Unpack $model 'trial.gguf'
        # `llama completion` prints through a log thread, for which it may not wait. It does finish its file of tokens.
        if ($Product -in 'llama', 'llama-completion' -or $usage.Contains('--prompt-cache-all')) { $words += '--prompt-cache', 'tokens', '--prompt-cache-all' }
        $words += '-m', 'trial.gguf'
    }
    $before = $env:GGML_SCHED_DEBUG
    if ($logs) { $env:GGML_SCHED_DEBUG, $words = '2', ($words + '--verbose') }
    try { if (-not (Attempt "the trial of $Preset" $S.program $words)) { return $false } } finally { $env:GGML_SCHED_DEBUG = $before }
    $S.why = "$Preset found no device, and computed on the CPU"
    if ($logs -and $S.errors -notmatch "MUL_MAT\):[^[]*\[ *$($S.device -replace '^(.{5}).*', '$1')") { return $false }
    $S.why = "the trial of $Preset gave a wrong answer"
    # A token is four bytes. The first is its letter's code plus three, and the others are zero.
    $spelled = -join ("$answer".ToCharArray() | ForEach-Object { "$([char]([int]$_ + 3))`0`0`0" })
    $S.said.Contains("$answer") -or ((Exists $tokens) -and [Text.Encoding]::ASCII.GetString([IO.File]::ReadAllBytes($tokens)).Contains($spelled))
}

# A hash of what may decide whether a GPU computes: the probe's report, the system, the drivers, and their variables.
function Get-Machine {
    $null = Attempt 'the probe' $S.probe '--json'
    $variables = Get-ChildItem env: | Where-Object { $_.Name -match '^(GGML|CUDA|HIP|HSA|ROCR|VK|MESA|RADV)_' } | Sort-Object Name
    # This folder changes whenever a driver is installed.
    $drivers = [IO.Directory]::GetLastWriteTimeUtc("$env:SYSTEMROOT/System32/DriverStore/FileRepository").Ticks
    Digest-Lines (@(($S.said -replace '"free_bytes": *\d*'), [Environment]::OSVersion, $drivers) + @($variables | ForEach-Object { "$($_.Name)=$($_.Value)" }))
}

# A failure is remembered only if it says something lasting of this machine, and a probe can tell when the machine changes.
function Add-Failure($Hash) {
    if (-not $S.probe -or $S.overdue -or $S.errors -match 'out ?of ?(device|host)? ?memory|failed to allocate|busy') { return }
    $failure = $S.why
    $S.failed += "failed $Hash $(Get-Machine) $failure"
    $S.why = $failure
}

# A program that cannot run the trial is vouched for by one of the same preset that can.
function Test-Binary($Preset, $Backend, $Hash) {
    if (-not $S.backend -and $S.probe -and (Rows (Lines $S.record) "failed $Hash") -and
        ($before = Rows (Lines $S.record) "failed $Hash $(Get-Machine)" | Select-Object -Last 1)) {
        $S.why = "$before; that was at an earlier install, and --backend $Backend tries it again"
        return $false
    }
    Say "trying $Preset"
    $witness = $S.product, 'llama', 'sdk', 'llama-completion', 'llama-cli' |
        Where-Object { (Rows $S.table "product $_") -and $S.sums[(File-Of $_)] } | Select-Object -First 1
    if ($witness) {
        Bring $witness
        if (-not (Test-Computes $witness $Preset)) {
            Add-Failure $Hash
            return $false
        }
        if ($witness -eq $S.product) { return $true }
        # The next update needs that other program again, and can then make it by a delta.
        if ($witness -ne 'sdk' -and $S.remote -and -not (Exists (Within $S.bin "$witness.exe"))) {
            [IO.File]::Copy($S.brought, (Within $S.state "downloads/$witness.exe"), $true)
        }
    }
    else { Say "warning: the release has no program that can run its trial model, so the only test of $($S.product) is that it starts" }
    Bring $S.product
    # A program need not know --help, so only a crash counts.
    (Attempt $Preset $S.program '--help') -or $S.status -in 1..119
}

# The licences.

# Downloads the release's licences, unless they are installed already. Returns a row for the record if it did.
function Get-Licences {
    if (-not ($listed = @(Lines (Within $S.work 'SHA256SUMS')) -match '^[0-9a-f]{64}  licenses/')) { return }
    if (Test-Recorded 'licences' $S.licences ($list = Digest-Lines $listed)) { return }
    foreach ($path in $listed -replace '^\S+  ') {
        $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName(($file = Within $S.work $path)))
        Get-File $path $file
    }
    "licences $(Fingerprint (Within $S.work 'licenses')) $list"
}

function Publish-Licences {
    if (-not (Exists ($brought = Within $S.work 'licenses'))) { return }
    if (Test-Recorded 'licences' $S.licences) { [IO.Directory]::Move($S.licences, (Within $S.work 'earlier-licences')) }
    elseif (Exists $S.licences) { Keep $S.licences }
    [IO.Directory]::Move($brought, $S.licences)
}

# Updates. PREFIX\bin\llama-update.cmd runs a copy of this script, so an update runs no script that was not checked.

# The command is this script's own if it equals the copy that the script keeps of it.
function Test-OurCommand($FileName) {
    $command, $copy = (Within $S.bin $FileName), (Within $S.state $FileName)
    [IO.File]::Exists($copy) -and -not (Test-Link $command) -and (Fingerprint $command) -eq (Fingerprint $copy)
}

# The site of this release, unless its address has a login or a query. No file may hold those.
function Get-SiteToRemember {
    if ($S.remote -and "$($S.from)$($S.query)" -match '[@?]') { return }
    # A tree that was published under its folder's name is one version of the site above it.
    $statement = Within $S.work 'release.txt'
    $isVersion = -not $S.version -and ((Exists $statement) -or (Transfer 'release.txt' $statement)) -and
        "$(Rows (Lines $statement) 'version')" -ceq ($S.from -replace '.*[\\/]')
    if (-not $isVersion) { $S.from } elseif ($S.remote) { $S.from -replace '/[^/]*$' } else { [IO.Path]::GetDirectoryName($S.from) }
}

# Gets what a later update needs: the site's address, and the script that the command is to run.
function Get-Updater {
    $kept, $updater = (Within $S.state 'install.ps1'), (Within $S.work 'updater')
    $S.remembered = Get-SiteToRemember
    if (Rows $S.table 'installer') {
        $kept, $PSCommandPath | Where-Object { $_ -and (Fingerprint $_) -eq $S.sums['install.ps1'] } |
            ForEach-Object { [IO.File]::WriteAllBytes($updater, [IO.File]::ReadAllBytes($_)) }
        Get-File 'install.ps1' $updater
    }
    # The release's own script is too old to update.
    elseif ($PSCommandPath -and -not (Exists $kept)) { [IO.File]::WriteAllBytes($updater, [IO.File]::ReadAllBytes($PSCommandPath)) }
}

function Publish-Updater {
    Write-Rows $S.site (@('format 1', "from $($S.remembered)", "backend $($S.backend)", "skip $($S.skipped)") -notmatch '^\w+ $')
    $kept, $command = (Within $S.state 'install.ps1'), (Within $S.bin 'llama-update.cmd')
    if (Exists ($updater = Within $S.work 'updater')) { Publish-File $updater $kept }
    if (-not (Exists $kept)) { return Say "$($S.release) is too old to leave the command llama-update; to get it, run this script from a file" }
    $text = '@powershell -NoProfile -ExecutionPolicy Bypass -File "%~dp0..\share\llama-install\install.ps1" --update --prefix "%~dp0.." %*' + "`r`n"
    if (-not (Test-OurCommand 'llama-update.cmd')) {
        if (Exists $command) { Keep $command }
        Say "to update later, run $command"
        if (-not $S.remembered) { Say '  give it --from each time, since an address with a login or a query is not stored' }
    }
    # cmd.exe reads the command's file while it runs it, so that file is replaced only if it must be.
    elseif ([IO.File]::ReadAllText($command) -ceq $text) { return }
    foreach ($path in (Within $S.state 'llama-update.cmd'), $command) {
        [IO.File]::WriteAllText(($new = Within $S.work 'command'), $text)
        Publish-File $new $path
    }
}

function Get-ProductsToUpdate {
    $sites = if (Exists $S.state) { [IO.Directory]::GetFiles($S.state, '*.site') }
    $products = $sites | Where-Object { $_ -and (Rows (Lines ($_ -replace 'site$', 'txt')) 'installed') } |
        ForEach-Object { [IO.Path]::GetFileNameWithoutExtension($_) } | Sort-Object
    if (-not $products) { Fail "nothing in $($S.prefix) remembers its site" 'give the --prefix of the install, or install with --from' }
    $products
}

# An update keeps to the choices of the install, unless it is given others.
function Read-Site {
    if (-not ($rows = @(Lines $S.site))) { Fail "no $($S.product) in $($S.prefix) remembers its site" 'install it with --from, and without --update' }
    if ($rows[0] -ne 'format 1') { Fail "cannot read $($S.site)" 'install again with --from' }
    foreach ($choice in 'from', 'backend') { if (-not $S[$choice]) { $S[$choice] = "$(Rows $rows $choice)" } }
    $S.skippedBefore = -split "$(Rows $rows 'skip')"
    if (-not $S.from) { Fail "the address of $($S.product)'s site was not stored, since it has a login or a query" 'give it again in --from' }
}

function Finish($Preset, $Hash, $Title) {
    $licenceRow = Get-Licences
    Get-Updater
    # The user may have added something since this install began.
    Deny-TheirFolder
    $isTheirs = (Exists $S.target) -and -not (Test-Ours)
    Remember "installed $(Fingerprint $S.brought) $Hash $Preset $($S.version)", $licenceRow
    Publish-Licences
    if ($isTheirs) { Keep $S.target }
    try {
        if ([IO.Directory]::Exists($S.target)) { [IO.Directory]::Move($S.target, (Within $S.work 'earlier')) }
        if ($S.product -eq 'sdk') { [IO.Directory]::Move($S.brought, $S.target) } else { Publish-File $S.brought $S.target }
    }
    catch { Fail "cannot replace $($S.target)" 'stop it, if it is running' }
    "installed $Title as $($S.target)"
    Publish-Updater
    if ($S.product -eq 'sdk') { return }
    $folders = "$env:PATH".Split([IO.Path]::PathSeparator) -ne '' | ForEach-Object { $_.Trim('"').TrimEnd('\') }
    if ($S.bin -notin $folders) { Say "to run it as $($S.product), add $($S.bin) to PATH" }
    $first = $folders | ForEach-Object { "$_$([IO.Path]::DirectorySeparatorChar)$($S.product).exe" } | Where-Object { Exists $_ } | Select-Object -First 1
    if ($first -and (Fingerprint $first) -ne (Fingerprint $S.target)) { Say "warning: $($S.product) is $first, which comes earlier on PATH" }
}

function Install {
    if ($S.update) { Read-Site }
    Find-Origin
    Enter-Turn
    Deny-TheirFolder
    Find-Release
    if (-not $S.sums[($unzstd = "$($S.arch)/windows/unzstd.exe")]) {
        Fail "$($S.release) has nothing for $($S.arch)-windows" "$($S.release)/manifest.json lists its presets"
    }
    $offered = Rows $S.table 'product' | ForEach-Object { (-split $_)[0] }
    if ($S.product -notin $offered) { Fail "$($S.release) has no $($S.product)" "give --product one of: $offered" }
    $null, $tried = (Unpack $unzstd 'unzstd.exe'), @()
    foreach ($row in Rows $S.table 'backend') {
        $backend, $S.device, $question, $null = -split $row
        $S.group, $S.folder = "$($S.arch)-windows-$backend", "$($S.arch)/windows/$backend"
        if (-not (Rows $S.table "binary $($S.group)")) { continue }
        $tried += $backend
        if ($S.backend -notin '', $backend) { continue }
        if ((Test-Wanted $backend) -and (Choose $backend $question)) {
            $preset, $hash = "$($S.group)-$($S.config)", $S.sums[(File-Of $S.product)]
            $title = if ($S.version) { "$preset of $($S.version)" } else { $preset }
            if (Test-Ours $hash) {
                $licenceRow = Get-Licences
                Get-Updater
                Remember $licenceRow
                Publish-Licences
                Publish-Updater
                return "$($S.target) is up to date: $title"
            }
            if (Test-Binary $preset $backend $hash) { return Finish $preset $hash $title }
        }
        Say "not using ${backend}: $($S.why)"
    }
    if ($S.backend -and $S.backend -notin $tried) {
        Fail "$($S.release) has no backend $($S.backend) for $($S.arch)-windows" "give --backend one of: $tried"
    }
    Fail "no binary of $($S.release) works on this machine" 'nothing was changed; the lines above say why'
}

# One install, update or uninstall. An update that names no product starts one for each product.
function Invoke-Installer($Words) {
    try {
        try {
            Read-Arguments $Words
            if ($S.help) { $Usage }
            elseif ($S.uninstall) { Uninstall }
            elseif ($S.update -and -not $S.isProductGiven) {
                foreach ($each in @(Get-ProductsToUpdate)) { Invoke-Installer ($Words + @('--product', $each)) }
            }
            else { Install }
        }
        catch [IO.IOException], [UnauthorizedAccessException], [AggregateException] { Fail (Cause $_) $Again }
    }
    catch { Say $_.Exception.Message; $Outcome.hasFailed = $true }
    finally {
        if ($S.work) { Exit-Turn }
        $S.Clear()
    }
}

function Main($Words) {
    $encoding = [Console]::InputEncoding
    try {
        # Or else Windows PowerShell puts a byte order mark before a program's input.
        if ($encoding.GetPreamble()) { [Console]::InputEncoding = New-Object Text.UTF8Encoding $false }
        Invoke-Installer $Words
    }
    catch { Say $_.Exception.Message; exit 111 }
    finally { if ($encoding.GetPreamble()) { [Console]::InputEncoding = $encoding } }
    if ($Outcome.hasFailed) { exit 111 }
}

Main @(Get-TypedWords $args $MyInvocation)
