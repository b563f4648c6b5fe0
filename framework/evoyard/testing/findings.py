"""What is checked, and what a check finds."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

from evoyard.errors import EvoyardError, explain


class FaultError(Exception):
    """A check has failed. The message says what to fix."""


class Note(str):
    """What a check returns if it passed, but with something to improve."""


def require(condition: Any, fix: str) -> None:
    """Fail the check unless a condition holds."""
    if not condition:
        raise FaultError(fix)


def agreement(calls: int, rounded: int) -> str:
    """Remark on a comparison with Python in which rounding changed some results."""
    if rounded * 100 <= calls:
        return f"on {calls:,} calls"
    return Note(
        f"but rounding to 32 bits changes {rounded:,} of {calls:,} calls. Count in integers what "
        "is compared with a threshold, and do not subtract large numbers"
    )


@dataclass(frozen=True)
class Subject:
    """A component under test, the table that gives it, and the plugins that offer it."""

    component: Any
    table: dict[str, Any]
    plugins: list[Any]

    def fresh(self) -> Any:
        """Return the component anew, from its table."""
        options = {key: value for key, value in self.table.items() if key != "name"}
        return type(self.component).model_validate(options)

    def config(self, *partners: Any, **settings: Any) -> dict[str, Any]:
        """Return a short run's config, with the component and with partner classes."""
        is_costly = getattr(self.component, "is_costly", False)
        short = {
            "plugins": self.plugins,
            "reporters": [],
            "evaluation": {
                "episodes": 1 if is_costly else 8,
                "validation_episodes": 2 if is_costly else 8,
                "test_episodes": 4 if is_costly else 200,
                "validate_every": 2,
            },
            "budget": {"iterations": 5},
        }
        config = short | {partner.kind: partner for partner in partners}
        if self.component.kind in ("task", "controller", "optimizer"):
            config[self.component.kind] = self.table
        return config | settings


Check = tuple[str, Callable[[], str | None]]
"""What should be so, and a function that finds out. It may return a remark."""


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    check: str
    status: Literal["passed", "failed", "note"]
    detail: str


@dataclass(frozen=True)
class Report:
    """The findings on one component. They stop at a failure, which the rest would echo."""

    kind: str
    name: str
    findings: list[Finding]

    @classmethod
    def of(cls, subject: Subject, checks: Iterable[Check]) -> "Report":
        """Run checks."""
        findings = []
        for title, function in checks:
            try:
                remark = function()
            except Exception as error:
                detail = (
                    str(error)
                    if isinstance(error, FaultError | EvoyardError)
                    else f"it raised {explain(error)}"
                )
                findings.append(Finding(title, "failed", detail))
                break
            findings.append(
                Finding(title, "note" if isinstance(remark, Note) else "passed", remark or "")
            )
        return cls(subject.component.kind, subject.component.name, findings)

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return all(finding.status != "failed" for finding in self.findings)

    def summary(self) -> dict[str, Any]:
        """Return plain data."""
        return asdict(self) | {"passed": self.passed}
