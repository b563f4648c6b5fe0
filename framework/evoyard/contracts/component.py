"""What all components have in common: a name, a docstring and typed options."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, field_validator

COMPILED_IN = "compiled in"
GIVEN = "_given"

Value = TypeVar("Value")
Fixed = Annotated[Value, COMPILED_IN]
"""An option that a schedule must not change."""
Size = Fixed[int]
"""An integer option that is compiled in, so that it can size arrays and loops."""


def folder_of(info: ValidationInfo) -> Path:
    """Return the folder to which the option being validated is relative."""
    return Path(info.context["folder_of"](info.field_name)) if info.context else Path()


def _find(path: Path, info: ValidationInfo) -> Path:
    found = (folder_of(info) / path.expanduser()).absolute()
    if not found.is_file():
        raise ValueError(f"there is no file {found}")
    return found


DataFile = Annotated[Path, AfterValidator(_find)]
"""A file that the component reads. It is relative to the config, and is copied into the run."""


def option(default: Any, description: str, **limits: Any) -> Any:
    """Declare an option. The limits are pydantic's, such as `ge` and `le`."""
    return Field(default, description=description, **limits)


class Options(BaseModel):
    """A table of a config. Annotated attributes are its keys, and other keys are refused."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        arbitrary_types_allowed=True,
        ignored_types=(object,),  # An attribute without an annotation is a constant.
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_as_number(cls, value: Any, info: ValidationInfo) -> Any:
        hint = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and not _mentions(hint, bool) and hint is not Any:
            raise ValueError("it does not take true or false")
        return value


class Component(Options):
    """Something that a config can name."""

    kind: ClassVar[str]
    name: ClassVar[str]
    requires: ClassVar[tuple[str, ...]] = ()
    """Optional packages that it imports, which a cluster's workers must have too."""
    earlier_defaults: ClassVar[dict[str, Any]] = {}
    """The values that newer options have in runs that were stored before those options existed."""

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(
            f"`self.{name}` cannot be set. Keep what changes in the state, and declare a constant "
            "as an option or a class attribute"
        )

    @property
    def label(self) -> str:
        """What messages call it."""
        return f"{self.kind.capitalize()} '{self.name}'"

    def __eq__(self, other: object) -> bool:
        # What was given counts too, so that a method under `functools.cache` tells copies apart.
        return (
            type(other) is type(self)
            and vars(self).get(GIVEN) is vars(other).get(GIVEN)
            and self.options() == other.options()
        )

    def given(self, **facts: Any) -> Self:
        """Return a copy with other options or further attributes, such as facts about the run.

        Whatever was worked out from the old ones, and kept on the component, is worked out anew.
        """
        kind, facts = type(self), vars(self).get(GIVEN, {}) | facts
        values = {name: getattr(self, name) for name in kind.model_fields} | facts
        informed = self.model_copy()
        vars(informed).clear()
        vars(informed).update(values, **{GIVEN: facts})
        object.__setattr__(informed, "__pydantic_private__", None)
        informed.model_post_init(None)
        return kind.model_validate(informed)  # On an instance, this runs only model validators.

    def is_adjustable(self, name: str) -> bool:
        """Say whether an option is a number that can change without recompiling."""
        field = type(self).model_fields.get(name)
        if field is None or type(getattr(self, name)) not in (int, float):
            return False
        return COMPILED_IN not in field.metadata and not _mentions(field.annotation, COMPILED_IN)

    def options(self) -> dict[str, Any]:
        """Return the table of a config that gives this component."""
        return {"name": self.name} | {key: getattr(self, key) for key in type(self).model_fields}

    def implements(self, method: str) -> bool:
        """Say whether the plugin, rather than a base class of the host's, defines a method."""
        return not getattr(type(self), method).__module__.startswith(__package__)

    def missing(self, member: str) -> NotImplementedError:
        """Return the error for something that a subclass has to define."""
        return NotImplementedError(f"{self.kind} '{self.name}' must define `{member}`")


def _mentions(hint: Any, wanted: Any) -> bool:
    return hint is wanted or any(_mentions(inner, wanted) for inner in get_args(hint))
