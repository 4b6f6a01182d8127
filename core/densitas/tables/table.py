from collections.abc import Sequence


def find_name(name: str, names: Sequence[str]) -> int | None:
    if name in names:
        return names.index(name)
    matches = [index for index, other in enumerate(names) if other.casefold() == name.strip().casefold()]
    return matches[0] if len(matches) == 1 else None


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
