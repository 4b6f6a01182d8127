"""The service that one would write in five minutes, to compare against: FastAPI over scikit-learn's KDE."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.neighbors import KernelDensity

BANDWIDTH = 0.4


def table(rows: int, seed: int = 0) -> np.ndarray:
    """Five correlated columns, in three clusters."""
    shape, rng = np.random.default_rng(7), np.random.default_rng(seed)
    centres, mixing = shape.normal(0, 2, (3, 5)), np.eye(5) + shape.normal(0, 0.3, (5, 5))
    return centres[rng.integers(3, size=rows)] + rng.normal(size=(rows, 5)) @ mixing


class Query(BaseModel):
    points: list[list[float]]


def create_app() -> FastAPI:
    app, kde = FastAPI(), KernelDensity(bandwidth=BANDWIDTH).fit(table(5_000))

    @app.post("/density")
    def density(query: Query) -> dict[str, list[float]]:
        log_density = kde.score_samples(np.array(query.points))
        return {"log_density": log_density.tolist(), "density": np.exp(log_density).tolist()}

    return app
