"""Every setting of an audit, and the study.toml that stores them."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from evenscan.errors import InputError, suggest
from evenscan.sources import require_path, split_name, unreadable

FORMAT_VERSION = 1
FLAGS = {"metrics": "metric", "predictions": "prediction", "regions": "region"}


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _source(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    name, path = split_name(value)
    return {"name": name, "path": str(path)}


Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
Size = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Source(_Strict):
    path: str
    name: str | None = None


class Settings(_Strict):
    """None, or an empty list, leaves the choice to evenscan."""

    results: Annotated[
        tuple[Annotated[Source, BeforeValidator(_source)], ...],
        BeforeValidator(_one_or_many),
        Field(min_length=1),
    ]
    title: str | None = None
    cases: str | None = None
    reference: str | None = None
    id: str | None = None
    case_pattern: str | None = None
    patient: str | None = None
    columns: Literal["regions", "models"] | None = None
    by: Names = ()
    adjust_for: Names = ()
    metrics: Names = ()
    truth: str | None = None
    predictions: Names = ()
    positive: str | None = None
    threshold: float | str | None = None
    tolerance: dict[str, Size] = {}
    min_group: int = Field(10, ge=2)
    only: Names = ()
    resamples: int = Field(2000, ge=10, le=100_000)
    seed: int = Field(0, ge=0, lt=2**63)
    regions: dict[str, tuple[int, ...] | Literal["any"]] = {}
    convention: str = "monai"
    nsd_tolerance: Size = 2.0
    values: dict[str, dict[str, str]] = {}

    def with_paths(self, change: Any) -> "Settings":
        """These settings with a function applied to each input's path."""
        update: dict[str, Any] = {
            key: change(path) for key in ("cases", "reference") if (path := getattr(self, key))
        }
        update["results"] = tuple(Source(path=change(s.path), name=s.name) for s in self.results)
        return self.model_copy(update=update)


def make_settings(values: Mapping[str, Any], *, file: object = "") -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as failure:
        error = failure.errors()[0]
        key = str(error["loc"][0])
        place = ".".join(map(str, error["loc"]))
        if error["type"] == "extra_forbidden":
            fix = suggest(str(error["loc"][-1]), Settings.model_fields)
            raise InputError(f"there is no setting '{place}'", file=file, fix=fix) from None
        name = place if file else f"--{FLAGS.get(key, key).replace('_', '-')}"
        problem = "is not set" if error["type"] == "missing" else f"is {error['input']!r}"
        raise InputError(f"{name} {problem}", file=file, fix=f"{error['msg']}.") from None


def check_format_version(found: object, newest: int, file: object) -> None:
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise InputError(
            f"has format_version {found!r}, and this evenscan reads up to {newest}",
            file=file,
            fix="Upgrade evenscan." if isinstance(found, int) else "Write it as a bare number.",
        )


def read_settings(path: Path) -> Settings:
    """Read a study.toml. Its relative paths start at its own folder."""
    require_path(path)
    try:
        data = path.read_bytes()
        wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
        try:
            text = data.decode("utf-16" if wide else "utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
        values = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except OSError as error:
        raise unreadable(path, error) from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"is not valid TOML: {error}",
            file=path,
            fix="Correct it there. A Windows path needs single quotes.",
        ) from None
    check_format_version(values.pop("format_version", FORMAT_VERSION), FORMAT_VERSION, path)
    values.pop("guesses", None)
    settings = make_settings(values, file=path)
    return settings.with_paths(lambda given: str(path.parent / Path(given).expanduser()))


def settings_as_toml(settings: Settings, guesses: Sequence[str]) -> str:
    values = settings.model_dump(mode="json", exclude_none=True)
    body = tomli_w.dumps({"format_version": FORMAT_VERSION, **values, "guesses": list(guesses)})
    return f"# To repeat this audit: evenscan audit study.toml --out DIR\n{body}"
