# The CPU on which qemu-user runs a Linux CPU preset that this machine cannot run itself.
#
# A preset takes the first model that has all of its features, so keep each list in order from the
# poorest CPU to the richest. A preset that no model covers is reported as not run.
#
#   cpu   the value of qemu's -cpu
#   has   the features of config/lattice.yaml that qemu then provides

# `enforce` makes a qemu that lacks a feature refuse to start. AVX needs qemu 7.2; qemu does not
# emulate AVX-VNNI, AVX-512 or AMX.
x86_64:
  - cpu: qemu64,-pni,-cx16,-lahf-lm,enforce
    has: []
  - cpu: Nehalem,+xsave,+avx,enforce
    has: [avx]
  - cpu: Nehalem,+xsave,+avx,+f16c,enforce
    has: [avx, f16c]
  - cpu: Nehalem,+xsave,+avx,+f16c,+fma,enforce
    has: [avx, f16c, fma]
  # With BMI1, MOVBE and LZCNT (abm), which the baseline x86_64_v3 includes.
  - cpu: Nehalem,+xsave,+avx,+f16c,+fma,+avx2,+bmi2,+bmi1,+movbe,+abm,enforce
    has: [avx, f16c, fma, avx2, bmi2]

# qemu can switch off only SVE and SME, so a model may have more than its preset. Vector lengths are
# in bytes; they differ so that ggml's kernels for 512, 256 and 128 bits all run.
aarch64:
  - cpu: cortex-a53
    has: []
  - cpu: cortex-a76
    has: [fp16, dotprod]
  - cpu: a64fx
    has: [fp16, sve]
  - cpu: max,pauth=off,sve=off,sme=off
    has: [fp16, dotprod, i8mm]
  # This one has SVE2 as well, which qemu cannot leave out.
  - cpu: max,pauth=off,sme=off,sve-default-vector-length=32
    has: [fp16, dotprod, i8mm, sve]
  - cpu: max,pauth=off,sme=off,sve-default-vector-length=16
    has: [fp16, dotprod, i8mm, sve, sve2]
  - cpu: max,pauth=off,sve-default-vector-length=16
    has: [fp16, dotprod, i8mm, sve, sve2, sme]
