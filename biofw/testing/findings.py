"""What the checks found."""

import re
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from biofw.messages import cause

TITLES = {
    "output": "it gives finite values of the right shape",
    "inputs": "it leaves its inputs unchanged",
    "seed": "the same seed gives the same output",
    "batch": "a sample's output does not depend on its batch",
    "symmetric": "the kernel is symmetric",
    "definite": "the kernel is positive semi-definite",
    "pairs": "pair scores equal block scores",
    "saves": "once fitted, it saves and loads",
    "listing": "it lists samples that can be read",
    "folds": "its folds are well formed and fair",
    "file": "it is installed, and its settings and methods are valid",
    "data": "its data gives fair folds, and any fingerprint that it states",
    "metrics": "it gives its metrics, even where comparisons failed",
    "figure": "it gives a finite figure, in its unit",
    "reads": "it reads the kind of trials that it declares",
    "direction": "a better method gets a better figure",
    "order": "the order of the trials does not matter",
    "failures": "comparisons that failed stay in the denominator",
    "tally": "a tally gives the same figure",
    "repeatable": "it gives the same a second time",
}


class CheckError(Exception):
    """A check failed. The message says what to change."""


class NotCheckedError(Exception):
    """A check does not apply, or lacks something. The message says why."""


@dataclass(frozen=True)
class Finding:
    """The outcome of one check.

    Args:
        check: The check's name, such as "batch".
        status: Whether it passed, failed or was skipped.
        message: What to change, or why it was skipped.
        traceback: That of the component's own error, if it raised one.
    """

    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""
    traceback: str = ""


@dataclass(frozen=True)
class Report:
    """The findings on one component. Print it to read them.

    Args:
        kind: The component's kind.
        name: Its name.
        findings: One for each check that was made, in order.
    """

    kind: str
    name: str
    findings: Sequence[Finding]

    @property
    def failed(self) -> dict[str, str]:
        """What to change, for each check that failed."""
        return {
            finding.check: finding.message
            for finding in self.findings
            if finding.status == "failed"
        }

    @property
    def status(self) -> Literal["passed", "failed", "skipped"]:
        """The verdict: failed if any check did, skipped if none could be made, or else passed."""
        if self.failed:
            return "failed"
        return (
            "passed" if any(finding.status == "passed" for finding in self.findings) else "skipped"
        )

    def to_json(self) -> dict[str, Any]:
        """Return the report as JSON values, without the tracebacks."""
        checks = [asdict(each) for each in self.findings]
        for each in checks:
            del each["traceback"]
        return {"kind": self.kind, "name": self.name, "status": self.status, "checks": checks}

    def __str__(self) -> str:
        verdict = {"passed": "passes", "failed": "fails", "skipped": "was not checked"}
        lines = [f"The {self.kind} '{self.name}' {verdict[self.status]}."]
        for finding in self.findings:
            lines.append(f"  {finding.status:8} {TITLES[finding.check]}")
            lines += [f"{'':11}{finding.message}"] * bool(finding.message)
        return "\n".join(lines)


def findings_of(checks: Mapping[str, Callable[[], None]]) -> list[Finding]:
    """Make the checks in turn. The others all build on the first, so they need it to pass."""
    findings: list[Finding] = []
    for name, check in checks.items():
        try:
            check()
        except NotCheckedError as reason:
            findings.append(Finding(name, "skipped", str(reason)))
        except CheckError as error:
            findings.append(Finding(name, "failed", str(error)))
        except (Exception, SystemExit) as error:
            wrote = not findings and "inputs" in checks and re.search("read-?only", str(error))
            blamed = "inputs" if wrote else name
            findings.append(Finding(blamed, "failed", cause(error), traceback.format_exc()))
        else:
            findings.append(Finding(name, "passed"))
        if findings[0].status != "passed":
            break
    return findings
