"""A small seascape for each story, in its section's colours."""

import math
from random import Random

from scarec.demo.newspaper import SECTIONS, Story

_HUES = dict(zip(SECTIONS, (205, 150, 25, 250, 335, 75), strict=True))


def picture(story: Story) -> str:
    pick = Random(story.id)
    hue = _HUES[story.section] + pick.randint(-18, 18)
    sky = pick.choice((88, 80, 72, 30))
    shapes = [
        f'<rect width="320" height="180" fill="hsl({hue + 20} 55% {sky}%)"/>',
        f'<circle cx="{pick.randint(40, 280)}" cy="{pick.randint(35, 75)}" r="{pick.randint(16, 38)}" '
        f'fill="hsl({pick.randint(15, 50)} 95% {pick.randint(66, 88)}%)"/>',
    ]
    for depth in range(4):
        colour = f"hsl({hue} 42% {64 - 13 * depth}%)"
        if depth == 1:
            shapes.append(f'<g fill="hsl({hue} 40% 26%)">{pick.choice((_roofs, _boats, _turbines))(pick)}</g>')
        shapes.append(f'<path d="{_wave(pick, 98 + 22 * depth, 16 if depth == 0 else 5)}" fill="{colour}"/>')
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 320 180">{"".join(shapes)}</svg>'


def _wave(pick: Random, level: int, height: int) -> str:
    phase, length = pick.uniform(0, 6), pick.uniform(22, 55)
    return (
        "M0 180"
        + "".join(f"L{x} {level + height * math.sin(phase + x / length):.1f}" for x in range(0, 321, 4))
        + "V180z"
    )


def _roofs(pick: Random) -> str:
    start = pick.randint(10, 150)
    return "".join(f'<path d="M{start + 22 * n} 130v-{pick.randint(28, 58)}l10-10 10 10V130z"/>' for n in range(7))


def _boats(pick: Random) -> str:
    boat = "m0 0h44l-7 16h-30zm21-3v-52l-21 52zm3 0v-42l18 42z"
    return "".join(f'<path d="M{x} 110{boat}"/>' for x in pick.sample(range(15, 270, 60), 2))


def _turbines(pick: Random) -> str:
    return "".join(
        f'<g transform="translate({x} {pick.randint(52, 76)})"><path d="M-1 0h2l2 80h-6z"/>'
        + "".join(f'<path transform="rotate({x + turn})" d="M-2 0l2-32 3 30z"/>' for turn in (0, 120, 240))
        + "</g>"
        for x in pick.sample(range(35, 300, 62), 3)
    )
