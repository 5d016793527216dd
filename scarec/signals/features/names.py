"""How a module declares its features, and the reasons that they give a reader."""

from typing import Literal, NamedTuple

# What features speak of, as an editor is told.
Theme = Literal["popularity", "freshness", "sequence", "section", "taste", "text", "context", "appeal", "fatigue"]


class Names(list[str]):
    def __init__(self, theme: Theme | None = None) -> None:
        self._theme, self.themes = theme, list[Theme | None]()

    def add(self, *names: str, theme: Theme | None = None) -> int:
        """Declares features, and gives the row of the first for the module's kernel to fill."""
        self.extend(names)
        self.themes += [theme or self._theme] * len(names)
        return len(self) - len(names)


class Above(NamedTuple):
    """Levels are on the scale of log2(1 + x), where a lift of 1 is x = 4; in `lifts.py`, of log2(lift)."""

    feature: str
    level: float
    plus: str | None = None  # another feature, which is added to the level


class Below(Above):
    pass


class Reason:
    """It is given where all its conditions hold. The wording may hold {article} and {category}."""

    def __init__(self, wording: str, *conditions: Above) -> None:
        self.wording, self.conditions = wording, conditions
