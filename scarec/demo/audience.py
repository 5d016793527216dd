"""Simulated readers. Each has tastes, which settle what they open, how long they stay and what they click in a list."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random

from scarec.demo.newspaper import PLACES, SECTIONS, TOPICS, Newspaper, Story
from scarec.records import Context, Impression
from scarec.times import DAY, MINUTE, SECOND

ON_THE_SITE = 150  # the latest stories, which readers can find by themselves
READS_ON = 0.6  # the chance that a visit goes on after a read
STAYS_ON_TOPIC = 0.45


@dataclass(frozen=True)
class Reader:
    id: str
    context: Context
    tastes: dict[str, float]  # by topic; they add up to 1


class FrontPage:
    """What readers can find at one moment, arranged so that drawing a story does not depend on how many there are."""

    def __init__(self, stories: Iterable[Story], now: int) -> None:
        self.stories: dict[str, list[Story]] = defaultdict(list)
        for story in stories:
            self.stories[story.topic].append(story)
        self.pulls = {topic: list(accumulate(s.pull(now) for s in on)) for topic, on in self.stories.items()}


class Audience:
    def __init__(self, size: int = 12_000, seed: int = 0) -> None:
        self.random = Random(seed)
        self.readers = [self._reader(number) for number in range(1, size + 1)]

    def visitor(self) -> Reader:
        """Low numbers are the regulars."""
        return self.readers[int(len(self.readers) * self.random.random() ** 1.5)]

    def browse(self, reader: Reader, page: FrontPage, after: Story | None = None) -> Story:
        """The story that a reader finds with no help from a list."""
        if after and after.topic in page.stories and self.random.random() < STAYS_ON_TOPIC:
            topic = after.topic
        else:
            weights = [reader.tastes[topic] * pulls[-1] for topic, pulls in page.pulls.items()]
            [topic] = self.random.choices(list(page.pulls), weights)
        return self.random.choices(page.stories[topic], cum_weights=page.pulls[topic])[0]

    def click(self, reader: Reader, offered: Sequence[Story | None], after: Story | None, now: int) -> int | None:
        """The slot that is clicked, from 1. Readers look down a list, less closely as they go."""
        for slot, story in enumerate(offered, 1):
            if story is None:  # not one of the paper's
                continue
            follows = after is not None and story.topic == after.topic
            interest = (reader.tastes[story.topic] + 0.25 * follows) * story.pull(now) ** 0.3
            if self.random.random() < min(0.5, 0.9 * interest) / slot**0.6:
                return slot
        return None

    def reading_seconds(self, reader: Reader, story: Story) -> float:
        return round(self.random.lognormvariate(3, 0.5) * (1 + 4 * reader.tastes[story.topic]), 1)

    def visit(self, page: FrontPage, at: int) -> Iterator[Impression]:
        reader = self.visitor()
        read: dict[str, Story] = {}
        story = self.browse(reader, page)
        while story.id not in read:
            read[story.id] = story
            yield Impression(story.id, reader.id, at, reader.context)
            if self.random.random() > READS_ON:
                return
            at += round(self.reading_seconds(reader, story) * SECOND)
            story = self.browse(reader, page, story)

    def _reader(self, number: int) -> Reader:
        pick = self.random
        place = pick.randrange(len(PLACES))
        # Where readers live says something of what they like, so that context is worth learning.
        favourite = SECTIONS[place % len(SECTIONS)] if pick.random() < 0.5 else pick.choice(SECTIONS)
        liking = {topic.name: pick.gammavariate(3 if topic.section == favourite else 0.3, 1) + 0.02 for topic in TOPICS}
        context = {
            "device": pick.choices(("phone", "desktop", "tablet"), (6, 3, 1))[0],
            "region": PLACES[place],
        }
        total = sum(liking.values())
        return Reader(f"reader-{number}", context, {topic: value / total for topic, value in liking.items()})


def history(
    paper: Newspaper,
    audience: Audience,
    since: int,
    until: int,
    *,
    visits_a_minute: float,
    story_every: int = 15 * MINUTE,
) -> list[Impression]:
    """Publishes stories and has them read, in time order. Traffic follows a day's swell, which peaks at `until`."""
    for age in range(len(TOPICS), 0, -1):
        paper.publish(since - age * story_every)
    reads: list[Impression] = []
    due = since
    for minute in range(since, until, MINUTE):
        while due <= minute:
            paper.publish(due)
            due += story_every
        page = FrontPage(paper.latest(ON_THE_SITE), minute)
        swell = 0.1 + 0.9 * math.cos(math.pi * (until - minute) / DAY) ** 6
        ripple = 1 + 0.12 * math.sin((until - minute) / (7 * MINUTE))
        for _ in range(int(visits_a_minute * swell * ripple + audience.random.random())):
            reads.extend(audience.visit(page, minute + audience.random.randrange(MINUTE)))
    return sorted((read for read in reads if (read.at or 0) < until), key=lambda read: read.at or 0)
