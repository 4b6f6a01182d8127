"""Write deliveries.csv: 400 made-up parcel deliveries from a city depot and a rural one."""

import csv
from pathlib import Path

import numpy as np

ROWS = 400

rng = np.random.default_rng(7)
city = rng.random(ROWS) < 0.6
distance = np.where(city, rng.gamma(9, 0.6, ROWS), rng.normal(24, 4, ROWS))
minutes = np.where(city, 9 + 3.2 * distance, 22 + 1.3 * distance) * rng.lognormal(0, 0.1, ROWS)
weight = rng.lognormal(0.7, 0.8, ROWS)

with Path(__file__).with_name("deliveries.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["distance_km", "minutes", "weight_kg", "depot"])
    depot = np.where(city, "city", "rural")
    writer.writerows(zip(distance.round(2), minutes.round(1), weight.round(2), depot, strict=True))
