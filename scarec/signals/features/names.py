"""How a module declares its features, and the reasons that they give a reader."""

from typing import NamedTuple


class Names(list[str]):
    def add(self, *names: str) -> int:
        """Declares features, and gives the row of the first for the module's kernel to fill."""
        self.extend(names)
        return len(self) - len(names)


class Above(NamedTuple):
    """Levels are on the scale of log2(1 + x), and a lift of 1 is x = 4."""

    feature: str
    level: float
    plus: str | None = None  # another feature, which is added to the level


class Below(Above):
    pass


class Reason:
    """It is given where all its conditions hold. The wording may hold {article} and {category}."""

    def __init__(self, wording: str, *conditions: Above) -> None:
        self.wording, self.conditions = wording, conditions
