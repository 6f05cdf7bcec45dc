# What `tls: true` stands for: the release that the default llama.cpp asks for.
# Its first fetch pins the tag's commit in llamake.lock.
git: https://boringssl.googlesource.com/boringssl
rev: 0.20261105.0
