"""The Lantern Bay Courier, a newspaper that does not exist. A seed and a number settle each of its stories."""

from dataclasses import dataclass
from importlib.resources import files
from itertools import cycle
from random import Random

import msgspec
from msgspec import Struct

from scarec.records import ArticleUpdate
from scarec.times import HOUR

NAME = "The Lantern Bay Courier"
HALF_LIFE = 2 * HOUR  # of a story's pull on readers


class Topic(Struct, frozen=True):
    section: str
    name: str
    terms: tuple[str, ...]
    headlines: tuple[str, ...]


class _Material(Struct, frozen=True):
    places: tuple[str, ...]
    days: tuple[str, ...]
    sentences: tuple[str, ...]
    topics: tuple[Topic, ...]


_MATERIAL = msgspec.toml.decode((files("scarec.demo") / "stories.toml").read_bytes(), type=_Material)
TOPICS = _MATERIAL.topics
SECTIONS = tuple(dict.fromkeys(topic.section for topic in TOPICS))
PLACES = _MATERIAL.places


@dataclass(frozen=True)
class Story:
    id: str
    section: str
    topic: str
    title: str
    paragraphs: tuple[str, ...]
    published_at: int
    appeal: float  # around 1; hidden from the recommender, which has to learn it from reads

    def pull(self, now: int) -> float:
        return float(self.appeal * 0.5 ** ((now - self.published_at) / HALF_LIFE))

    def article(self, site: str) -> ArticleUpdate:
        return ArticleUpdate(
            self.id,
            title=self.title,
            text="\n\n".join(self.paragraphs),
            url=f"{site}/stories/{self.id}",
            image=f"{site}/pictures/{self.id}",
            category=self.section,
            tags=(self.topic,),
            language="en",
            published_at=self.published_at,
        )


class Newspaper:
    def __init__(self, seed: int = 0) -> None:
        self.stories: dict[str, Story] = {}  # oldest first
        self._random = Random(seed)
        headlines = [(topic, headline) for topic in TOPICS for headline in topic.headlines]
        self._headlines = cycle(self._random.sample(headlines, len(headlines)))

    def publish(self, at: int, appeal: float | None = None) -> Story:
        topic, headline = next(self._headlines)
        sentences = [self._fill(sentence, topic) for sentence in self._random.sample(_MATERIAL.sentences, 9)]
        story = Story(
            id=f"{topic.name}-{len(self.stories) + 1}",
            section=topic.section,
            topic=topic.name,
            title=self._fill(headline, topic),
            paragraphs=tuple(" ".join(sentences[start : start + 3]) for start in (0, 3, 6)),
            published_at=at,
            appeal=appeal or self._random.lognormvariate(0, 0.6),
        )
        self.stories[story.id] = story
        return story

    def latest(self, count: int, section: str | None = None) -> list[Story]:
        stories = list(self.stories.values())  # a copy, as another thread may be publishing
        return [story for story in reversed(stories) if section in (None, story.section)][:count]

    def _fill(self, template: str, topic: Topic) -> str:
        pick = self._random
        a, b = pick.sample(topic.terms, 2)
        return template.format(
            a=a, b=b, place=pick.choice(PLACES), day=pick.choice(_MATERIAL.days), n=pick.randint(7, 24)
        )
