"""A locus from a TOML file."""

import math
import os
import tomllib
from pathlib import Path
from typing import Any

from ..errors import FormatError, KnotworkError, listing, suggestion
from ._locus import Locus, named

_OPTIONS = ("x_linked", "mutation", "liability", "genotyping_error", "tests", "measurements")
_SHORTHANDS = {"recessive": Locus.recessive, "dominant": Locus.dominant}
_DENSITIES = (
    "{normal = [mean, sd]}, {lognormal = [mean, sd]} of the logarithm, {gamma = [shape, scale]} "
    "or {fit = [values]}"
)


def read_locus(path: str | os.PathLike[str]) -> Locus:
    """See `Locus.read`."""
    try:
        return _locus(tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FormatError(
            f"{os.fspath(path)}: This is not TOML in UTF-8: {error}. A genotype needs quotes, as "
            'in "A/a" = 0.5.'
        ) from None
    except KnotworkError as error:
        raise FormatError(f"{os.fspath(path)}: {error}") from None


def _locus(keys: dict[str, Any]) -> Locus:
    keys.pop("name", None)  # For whoever reads the file.
    if "measurements" in keys:
        keys["measurements"] = {
            name: {
                genotype: _density(formula, f"The density of {name!r} for {genotype}")
                for genotype, formula in named(formulas, f"The measurement {name!r}").items()
            }
            for name, formulas in named(keys["measurements"], "measurements").items()
        }
    if "inheritance" not in keys:
        _check_keys(keys, ["frequencies", "penetrance"], [])
        return Locus(**keys)
    inheritance = str(keys.pop("inheritance")).lower()
    if inheritance not in _SHORTHANDS:
        raise KnotworkError(
            f"inheritance must be 'recessive' or 'dominant', not {inheritance!r}. For a locus on "
            "the X chromosome, add x_linked = true."
        )
    _check_keys(keys, ["frequency"], ["penetrance", "phenocopy", "alleles"])
    return _SHORTHANDS[inheritance](**keys)


def _check_keys(keys: dict[str, Any], needed: list[str], optional: list[str]) -> None:
    known = [*needed, *optional, *_OPTIONS]
    for key in keys:
        if key not in known:
            hint = suggestion(key, [*known, "inheritance"]) or f" The keys are {listing(known)}."
            if key in ("frequency", "phenocopy", "alleles"):
                hint = ' It goes with inheritance = "recessive" or "dominant".'
            raise KnotworkError(f"The key {key!r} has no meaning here.{hint}")
    if absent := [key for key in needed if key not in keys]:
        raise KnotworkError(f"The locus lacks {listing(absent)}.")


def _density(formula: Any, what: str) -> Any:
    from scipy import stats

    match list(formula.items()) if isinstance(formula, dict) else None:
        case [(kind, list(numbers))] if all(
            isinstance(number, int | float) and abs(number) < 1e300 for number in numbers
        ):
            match kind, numbers:
                case "normal", [mean, spread] if spread > 0:
                    return stats.norm(mean, spread)
                case "lognormal", [mean, spread] if spread > 0 and abs(mean) < 700:
                    return stats.lognorm(spread, scale=math.exp(mean))
                case "gamma", [shape, scale] if shape > 0 and scale > 0:
                    return stats.gamma(shape, scale=scale)
                case "fit", _:
                    from ..learning import fit_density

                    return fit_density(numbers)
    raise KnotworkError(f"{what} must be {_DENSITIES}, not {formula!r}.")
