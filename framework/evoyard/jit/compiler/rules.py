"""The table of what operators and built-in functions mean in compiled code."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.core.errors import TypingError
from numba.core.typing.templates import Signature


class Emitted(Signature):
    """A rule's answer: the result's type, and `emit(context, builder, *values)` to compute it."""

    def __init__(self, result: Any, emit: Callable[..., Any]) -> None:
        super().__init__(result, (), None)
        self.emit = emit


class DialectError(TypingError):
    """Code that the dialect cannot compile. The message is for the code's author."""

    def __init__(self, cause: str, location: Any = None) -> None:
        # numba re-raises typing errors as text among its own, so ours is marked to be found again.
        super().__init__(f"\x02{cause}\x03", location)
        self.cause = cause


Rule = Callable[..., Emitted | None]
RuleFunction = TypeVar("RuleFunction", bound=Rule)
RULES: dict[Any, list[Rule]] = {}


def rule(*functions: Any) -> Callable[[RuleFunction], RuleFunction]:
    """Register a rule. It gets the arguments' types, and returns None if it does not apply."""

    def register(implementation: RuleFunction) -> RuleFunction:
        for function in functions:
            RULES.setdefault(function, []).append(implementation)
        return implementation

    return register
