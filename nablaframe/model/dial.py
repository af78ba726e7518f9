"""The architecture dial: a configuration that also says which parts stand in for GPT-2's."""

import math
from dataclasses import KW_ONLY, asdict, dataclass, fields
from typing import Any, Literal, final, get_args

from nablaframe.errors import Finding, UserError
from nablaframe.model.gpt import Config

NormKind = Literal["layer", "none", "element-wise"]
MLPKind = Literal["gelu", "bilinear"]


@final
@dataclass(frozen=True)
class Dial(Config):
    """It never equals a `Config`, so its runs, folders and compiled steps can't be taken for a plain model's."""

    _: KW_ONLY
    norm: NormKind = "layer"
    mlp: MLPKind = "gelu"
    density: float = 1.0
    """The share of each block matrix's weights that may be other than zero."""
    scale: float = 1.0
    """Multiplies the initial weights of the blocks' matrices."""

    def __post_init__(self) -> None:
        super().__post_init__()
        findings = [
            Finding(name, f"{getattr(self, name)!r} is not a part.", f"Give {' or '.join(map(repr, get_args(kind)))}.")
            for name, kind in (("norm", NormKind), ("mlp", MLPKind))
            if getattr(self, name) not in get_args(kind)
        ]
        if not (isinstance(self.density, int | float) and 0 < self.density <= 1):
            findings.append(Finding("density", f"{self.density!r} is not a share.", "Give one above 0, and at most 1."))
        if not (isinstance(self.scale, int | float) and 0 < self.scale < math.inf):
            findings.append(Finding("scale", f"{self.scale!r} is not a finite number above 0."))
        if findings:
            raise UserError(*findings)

    @classmethod
    def of(cls, config: Config, **changes: Any) -> "Dial":
        """The same model with these parts or sizes changed. With none, it says which parts any model has."""
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in changes if name not in known]:
            raise UserError.at(", ".join(unknown), "the dial has no such setting.", f"It has: {', '.join(known)}.")
        return cls(**asdict(config) | changes)


def config_from_json(record: Any, where: object) -> Config:
    """The inverse of `asdict`, for a `Config` or a `Dial`."""
    try:
        kind = Config if set(record) <= {field.name for field in fields(Config)} else Dial
        return kind(**record)
    except (TypeError, UserError) as error:
        raise UserError.at(where, f"it doesn't describe a model: {error}") from error


def require_plain(config: Config, user: str) -> None:
    """For code that restates GPT-2's arithmetic, or hands its weights to something that does."""
    if isinstance(config, Dial):
        parts = f"norm={config.norm!r}, mlp={config.mlp!r}, density={config.density}, scale={config.scale}"
        remedy = "Use a model whose configuration is a Config, or a meter that only reads and edits hook points."
        raise UserError.at(user, f"it is for plain GPT-2, and this model has a Dial ({parts}).", remedy)
