"""Pictures of a model. Matplotlib is imported only when one is drawn."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from densitas.errors import InputError

if TYPE_CHECKING:
    from densitas.model import Model


def render(
    model: "Model",
    format: str = "png",
    kind: str = "density",
    columns: Sequence[str] | str | None = None,
    given: Mapping[str, float] | None = None,
    show_rows: bool = True,
) -> bytes:
    """A curve, contours or a corner plot, by the number of columns; or, for `kind="cv"`, the candidates' scores."""
    if format not in ("png", "svg"):
        raise InputError(f"format: must be png or svg, not {format!r}")
    if kind not in ("density", "cv"):
        raise InputError(f"kind: must be density or cv, not {kind!r}")
    from densitas.plots import candidates, densities, panels, style

    if kind == "density":
        scene = panels.scene(model, columns, given, show_rows)
        return style.picture(partial(densities.draw, scene=scene), format)
    if columns or given:
        raise InputError("columns and given apply to a plot of the density; leave them out with kind cv")
    if (metrics := model.metrics()).cv is None:
        raise InputError("this model was not cross-validated, as every parameter was fixed; leave one to be searched")
    return style.picture(partial(candidates.draw, table=metrics.cv, final=metrics.log_likelihood), format)
