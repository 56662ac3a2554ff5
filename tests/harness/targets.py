"""A benchmark's figures, each printed beside its target."""


class Targets:
    def __init__(self) -> None:
        self.exit_status = 0

    def at_least(self, name: str, figure: float, target: float) -> None:
        self._report(name, figure, f">= {target:g}", figure >= target)

    def at_most(self, name: str, figure: float, target: float) -> None:
        self._report(name, figure, f"<= {target:g}", figure <= target)

    def _report(self, name: str, figure: float, target: str, met: bool) -> None:
        print(f"{name:56}{figure:9.3g}  {target:8}{'' if met else 'MISSED'}".rstrip(), flush=True)
        self.exit_status |= not met
