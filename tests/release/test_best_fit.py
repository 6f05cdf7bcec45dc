import pytest

from llamake import cli
from release.stand_ins import the_catalog


@pytest.mark.parametrize("arch", ["aarch64", "x86_64"])
def test_every_possible_cpu_gets_a_preset_that_it_can_run_and_none_is_better(arch):
    lattice = the_catalog().lattices[arch]
    cpus = {frozenset()}
    for feature in lattice.features:
        closed = lattice.close([feature])
        cpus |= {cpu | closed for cpu in cpus}
    assert len(cpus) > len(lattice.points)
    for cpu in cpus:
        code = lattice.best_fit(lattice.decode(lattice.encode(cpu)))
        chosen = the_catalog()[f"{arch}-linux-cpu-{code}"].features
        assert chosen <= cpu
        assert not any(chosen < point <= cpu for point in lattice.points.values())


@pytest.mark.parametrize(
    ("code", "best"), [("ylkkk", "ylkkk"), ("ykkkk", "qkkkk"), ("klkkk", "kkkkk"), ("klxzk", "klxrk")]
)
def test_select_on_cpus_outside_the_lattice(capsys, code, best):
    assert cli.main(["select", "--arch", "x86_64", code]) == 0
    assert capsys.readouterr().out == f"{best}\n"
