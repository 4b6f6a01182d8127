"""Pictures of a model. Matplotlib is imported only when one is drawn."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from densitas.arrays import Floats
from densitas.columns import Description
from densitas.errors import InputError
from densitas.plots.layout import Layout
from densitas.reports import FitMetrics, PointMass

if TYPE_CHECKING:
    from densitas.inference.view import View

__all__ = ["Layout", "plot_candidates", "plot_density"]


def plot_density(
    view: "View", description: Description, masses: Sequence[PointMass], rows: Floats | None, layout: Layout
) -> bytes:
    """One panel, a corner plot or an overview, by the number of columns. `rows` are training rows to draw too."""
    from densitas.plots import densities, scene, style

    return style.picture(partial(densities.draw, scene=scene.scene_of(view, description, masses, rows, layout)), layout)


def plot_candidates(metrics: FitMetrics, layout: Layout) -> bytes:
    """The cross-validated candidates' scores."""
    from densitas.plots import candidates, style

    if metrics.cv is None:
        raise InputError("this model was not cross-validated, as every parameter was fixed; leave one to be searched")
    return style.picture(partial(candidates.draw, table=metrics.cv, final=metrics.log_likelihood), layout)
