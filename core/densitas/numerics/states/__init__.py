"""Discrete columns, whose values are called states, modelled by a tree within each component of a mixture.

Each column has at most one parent. For component k, with the parent in state p,

    P(c | p, k) = transition[p, c] · factor[p, c, k]

The transitions are shared by all components, and the factors say how each one departs from them. Where a column and
its parent have few pairs of states, each pair has its own factor. Elsewhere the factor is lift[c, k]/normaliser[p, k].
"""
