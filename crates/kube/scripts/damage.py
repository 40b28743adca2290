"""Makes one random mistake in a Kubernetes object."""

import copy
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple


class Place(NamedTuple):
    """A value in an object, with the map or list that holds it."""

    path: tuple[str | int, ...]
    parent: Any
    grandparent: Any

    @property
    def key(self) -> str | int:
        return self.path[-1]

    @property
    def value(self) -> Any:  # noqa: ANN401
        return self.parent[self.key]

    def set(self, value: object) -> None:
        self.parent[self.key] = value

    def is_under(self, *names: str) -> bool:
        return any(name in self.path for name in names)


def places(parent: object, path: tuple[str | int, ...] = (), grandparent: object = None) -> Iterator[Place]:
    keys = parent if isinstance(parent, dict) else range(len(parent)) if isinstance(parent, list) else []
    for key in keys:
        yield Place((*path, key), parent, grandparent)
        yield from places(parent[key], (*path, key), parent)


def misspelt(word: str, chance: random.Random) -> str:
    at = chance.randrange(len(word))
    return chance.choice([word[:at] + word[at + 1 :], word + "s", word.swapcase(), word[:at] + word[at] + word[at:]])


def rename(place: Place, name: str) -> None:
    place.parent[name] = place.parent.pop(place.key)


def move_out(place: Place, _: random.Random) -> None:
    place.grandparent[place.key] = place.parent.pop(place.key)


def move_in(place: Place, chance: random.Random) -> None:
    if maps := [value for key, value in place.parent.items() if isinstance(value, dict) and key != place.key]:
        chance.choice(maps)[place.key] = place.parent.pop(place.key)


def retype(place: Place, chance: random.Random) -> None:
    others = [7, True, "text", "7", 1.5, [place.value], {"name": place.value}]
    place.set(chance.choice([other for other in others if type(other) is not type(place.value)]))


def one_of(*values: object) -> Callable[[Place, random.Random], None]:
    return lambda place, chance: place.set(copy.deepcopy(chance.choice(values)))


def is_text(place: Place) -> bool:
    return isinstance(place.value, str) and place.value != ""


def is_field(place: Place) -> bool:
    return isinstance(place.key, str)


def is_label(place: Place) -> bool:
    return len(place.path) > 1 and place.path[-2] in ("labels", "matchLabels", "selector", "nodeSelector")


def is_entry(place: Place) -> bool:
    return is_label(place) or len(place.path) > 1 and place.path[-2] in ("annotations", "data", "stringData", "limits")


BAD_NAMES = ["Upper", "under_score", "-dash", "dash-", "a.b", "two words", "1st", "a/b", "a:b", "n" * 64, "n" * 254]

# Each kind of damage has a test for the places that it applies to, and the change that it makes.
DAMAGE: dict[str, tuple[Callable[[Place], bool], Callable[[Place, random.Random], object]]] = {
    "misspelt field": (is_field, lambda place, chance: rename(place, misspelt(place.key or "x", chance))),
    "field moved out": (lambda place: is_field(place) and isinstance(place.grandparent, dict), move_out),
    "field moved in": (is_field, move_in),
    "removed": (lambda place: True, lambda place, _: place.parent.pop(place.key)),
    "null": (lambda place: True, one_of(None)),
    "emptied": (lambda place: place.value is not None, lambda place, _: place.set(type(place.value)())),
    "wrong type": (lambda place: True, retype),
    "bad name": (lambda place: is_text(place) and str(place.key).lower().endswith("name"), one_of(*BAD_NAMES)),
    "bad text": (is_text, one_of(*BAD_NAMES, "../up", "/root", "*", "50%", "10.0.0.1", "http://host")),
    "misspelt value": (is_text, lambda place, chance: place.set(misspelt(place.value, chance))),
    "bad key": (is_entry, lambda place, chance: rename(place, chance.choice([*BAD_NAMES, "a/b/c", "A.b/c", ""]))),
    "bad label": (lambda place: is_label(place) and is_text(place), one_of("1.0+build", "v" * 64, "_x", "a b")),
    "other label": (lambda place: is_label(place) and is_text(place) and place.is_under("spec"), one_of("other")),
    "bad quantity": (
        lambda place: place.is_under("limits", "requests", "sizeLimit") and not isinstance(place.value, dict),
        one_of("1GB", "1 Gi", "1gi", "-1", "", "0", "900Ti", "1m", 0.5, "1e3", "1,5", "Mi", "1K"),
    ),
    "bad enum": (
        lambda place: is_text(place) and place.value.isalpha() and place.value[0].isupper(),
        lambda place, chance: place.set(chance.choice([place.value.lower(), "Other", "Never", "None", "Exists"])),
    ),
    "bad port": (
        lambda place: str(place.key).lower().endswith(("port", "number")),
        one_of(0, -1, 65536, "80", "a-very-long-port-name", "HTTP", 80),
    ),
    "bad number": (lambda place: type(place.value) is int, one_of(-1, 0, 2, 101, 100000, 2**31, 2**32 + 1)),
    "flipped": (lambda place: isinstance(place.value, bool), lambda place, _: place.set(not place.value)),
    "duplicate": (
        lambda place: isinstance(place.parent, list),
        lambda place, _: place.parent.append(copy.deepcopy(place.value)),
    ),
}


def damaged(original: dict[str, Any], chance: random.Random) -> tuple[str, dict[str, Any]] | None:
    """Returns what was done and the damaged copy, or None if the chosen damage changes nothing in this object."""
    name = chance.choice(list(DAMAGE))
    applies, change = DAMAGE[name]
    result = copy.deepcopy(original)
    candidates = [place for place in places(result) if applies(place)]
    if not candidates:
        return None
    place = chance.choice(candidates)
    change(place, chance)
    return None if result == original else (f"{name} at {'.'.join(map(str, place.path))}", result)
