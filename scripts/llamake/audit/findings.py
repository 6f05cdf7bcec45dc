"""What the checks of one audit have found."""

from dataclasses import dataclass, field

from llamake.base.errors import LlamakeError


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    remedies: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def fault(self, cause: str, remedy: str) -> None:
        self.faults.append(cause)
        self.remedies.append(remedy)

    def conclude(self, name: str, preset: str) -> None:
        """Raise one error with every fault, if there is any."""
        if self.faults:
            lines = [*self.faults[1:], *dict.fromkeys(self.remedies)]
            raise LlamakeError(f"{name} fails the audit as {preset}: {self.faults[0]}", "\n".join(lines))
