"""The distribution of the discrete columns in each component of a mixture. `numerics/states` has its form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from densitas.arrays import Floats, Ints
from densitas.numerics.states import messages
from densitas.numerics.states.tree import TRANSITIONS, Tree
from densitas.stored import Stored

_NS_PER_FACTOR = 0.4  # to multiply one column's factor into one component
_NS_PER_EDGE = 15  # to find it
# Of rows, for each marginal; or as much as its factors take, since wide trees have more distinct rows, each dearer.
_REMEMBERED_BYTES = 2 * 2**20


@dataclass(frozen=True, eq=False)
class StateTrees(Stored, kind="state_trees"):
    """Several trees over the same columns, each with its own run of components.

    A marginal or a conditional keeps the whole trees, and only says which columns are asked about and which are held.
    """

    layouts: Ints  # (trees, all columns, fields), as in `numerics.states.tree`
    starts: Ints  # (trees + 1,): tree t has components starts[t] to starts[t + 1]
    # Single precision halves the model's file. The factors are normalised again, in double precision, before use.
    transitions: NDArray[np.float32]
    factors: NDArray[np.float32]  # (factors, K)
    columns: Ints  # the trees' column for each state of the batch
    held: Ints  # for each of the trees' columns, the state that it is conditioned on, or −1

    @classmethod
    def of(cls, tree: Tree, factors: Floats) -> Self:
        """One tree, with `factors` for each of its components."""
        count, starts = len(tree.layout), np.array([0, factors.shape[1]])
        compact = tree.transitions.astype(np.float32), np.ascontiguousarray(factors, np.float32)
        return cls(tree.layout[None], starts, *compact, np.arange(count), np.full(count, -1))

    @classmethod
    def join(cls, parts: Sequence["StateTrees"]) -> Self:
        """The components of all `parts`, one part after another."""
        layouts, shift = [part.layouts.copy() for part in parts], 0
        for layout, part in zip(layouts, parts, strict=True):
            layout[..., TRANSITIONS] += shift
            shift += len(part.transitions)
        starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum()
        height = max(len(part.factors) for part in parts)
        factors = np.hstack([np.pad(part.factors, ((0, height - len(part.factors)), (0, 0))) for part in parts])
        transitions = np.concatenate([part.transitions for part in parts])
        return cls(np.concatenate(layouts), starts, transitions, factors, parts[0].columns, parts[0].held)

    @property
    def cost(self) -> float:
        """Rough nanoseconds of `add_log_probabilities` a row."""
        return float(len(self.held) * (_NS_PER_FACTOR * self.starts[-1] + _NS_PER_EDGE * len(self.layouts)))

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats, Floats, Ints]:
        transitions, factors = self.transitions.astype(np.float64), self.factors.astype(np.float64)
        for layout, first, last in zip(self.layouts, self.starts[:-1], self.starts[1:], strict=True):
            messages.normalise(layout, transitions, factors, first, last)
        return self.layouts, transitions, factors, self.starts

    def _derive(self, **changes: Ints) -> Self:
        """Another view of the same trees, which shares their normalised arrays."""
        derived = replace(self, **changes)  # type: ignore[arg-type]
        vars(derived)["_arrays"] = self._arrays
        return derived

    @cached_property
    def log_evidence(self) -> Floats:
        """(K,): the log-probability of the held states in each component."""
        out = np.zeros((1, self.starts[-1]))
        messages.add_log_probabilities(*self._arrays, self.held[None].copy(), out)
        return out.ravel()

    @cached_property
    def _is_whole(self) -> bool:
        return np.array_equal(self.columns, np.arange(len(self.held)))

    def _rows(self, states: Floats) -> Ints:
        """The batch's states as rows of all the trees' columns."""
        observed = np.fmax(states, -1).astype(np.int64)
        if self._is_whole:
            return observed
        rows = np.tile(self.held, (len(states), 1))
        rows[:, self.columns] = observed
        return rows

    def add_log_probabilities(self, states: Floats, out: Floats) -> None:
        """Add the log-probability of each row's observed states in each component to `out`, (n, K or more)."""
        rows = self._rows(states)
        if self._is_whole:
            messages.add_log_probabilities(*self._arrays, rows, out)
            return
        for row, terms in zip(rows, out[:, : self.starts[-1]], strict=True):
            terms += self._summed_out(row.tobytes())

    @cached_property
    def _summed_out(self) -> Callable[[bytes], Floats]:
        """From a row's bytes to its log-probability in each component, (K,).

        Summing out columns is dear, and the few columns that are left repeat, so recent rows are remembered.
        """
        arrays, log_evidence = self._arrays, self.log_evidence

        @lru_cache(max(_REMEMBERED_BYTES, self.factors.nbytes) // log_evidence.nbytes)
        def summed_out(row: bytes) -> Floats:
            values = -log_evidence[None]
            messages.add_log_probabilities(*arrays, np.frombuffer(row, np.int64)[None].copy(), values)
            return values.ravel()

        return summed_out

    def multiply_by_probabilities(self, states: Floats, out: Floats) -> None:
        """Multiply `out`, (n, K), by those probabilities themselves, which may underflow."""
        if self._is_whole:
            messages.multiply_by_probabilities(*self._arrays, self._rows(states), out)
            return
        logarithms = np.zeros(out.shape)
        self.add_log_probabilities(states, logarithms)
        out *= np.exp(logarithms)

    def posterior(self, states: Floats, column: int, resp: Floats) -> Floats:
        """(n, states): the probabilities in an unobserved column, given each row's responsibilities, (n, K or more)."""
        return messages.posterior(*self._arrays, self._rows(states), self.columns[column], resp)

    def surprises(self, states: Floats, resp: Floats) -> Floats:
        """−log P(each state | the rest of its row), given the rows' responsibilities. It is 0 where unobserved."""
        return np.log(messages.surprises(*self._arrays, self._rows(states), resp)[:, self.columns])

    def sample(self, components: Ints, rng: np.random.Generator) -> Floats:
        """A row of states from each of `components`, which ascend."""
        layouts, transitions, factors, starts = self._arrays
        rows = np.tile(self.held, (len(components), 1))
        uniforms, out, ends = rng.random(rows.shape), np.empty_like(rows), np.searchsorted(components, starts)
        for layout, part in zip(layouts, map(slice, ends[:-1], ends[1:]), strict=True):
            messages.draw(layout, transitions, factors, rows[part], components[part], uniforms[part], out[part])
        return out[:, self.columns].astype(np.float64)

    def marginal(self, keep: Ints) -> Self | None:
        """Over the batch's states numbered `keep`; None if there are none."""
        return self._derive(columns=self.columns[keep]) if len(keep) else None

    def conditional(self, given: Ints, values: Floats) -> tuple[Self | None, Floats]:
        """Over the other states, if any; and the log-probability of the `given` ones in each component."""
        held = self.held.copy()
        held[self.columns[given]] = values
        rest = self._derive(held=held, columns=np.delete(self.columns, given))
        return rest if len(rest.columns) else None, rest.log_evidence - self.log_evidence
