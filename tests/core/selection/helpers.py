"""The training rows that a fit would work on."""

from densitas.columns import read_dataset
from densitas.fitting.checks import bounds_of, periods_of
from densitas.options import FitOptions
from densitas.selection.preparation import Preparation


def training_rows(data, masses_are_states=True, all_states=(), **options):
    parsed = FitOptions.parse(options)
    dataset = read_dataset(data, parsed, whole_table=masses_are_states, groups=parsed.cv.groups)
    bounds, periods = bounds_of(dataset.description, parsed), periods_of(dataset.description, parsed)
    transforms = parsed.transform != "none"
    preparation = Preparation(dataset, bounds, periods, transforms, transforms, 0.0, parsed.seed)
    return preparation.rows(masses_are_states, all_states)
