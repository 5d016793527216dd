"""Made-up texts, and a site that analyses what it publishes."""

import random
from string import ascii_lowercase

from scarec.records import Article
from scarec.signals.text.analysis import Analyser
from scarec.testing import Site


def prose(topic, seed=0, length=120):
    """Texts on one topic share a vocabulary, and no phrases."""
    letters = random.Random(topic)
    vocabulary = ["".join(letters.choices(ascii_lowercase, k=7)) for _ in range(150)]
    return " ".join(random.Random(f"{topic} {seed}").choices(vocabulary, k=length))


def analysed(**fields):
    return Analyser().analyse([Article("a", **fields)])[0]


class TextSite(Site):
    def __init__(self, embed=None, **settings):
        super().__init__(**{f"SCAREC_CONTENT_{name.upper()}": str(value) for name, value in settings.items()})
        self.analyser = Analyser(embed)

    def put(self, *articles):
        super().put(*self.analyser.analyse(list(articles)))

    def cover(self, *topics, each=6):
        for topic in topics:
            for number in range(each):
                self.publish(f"{topic} {number}", text=prose(topic, number), category=topic)

    def similar(self, **query):
        """The scores of the articles that `content` chose, without those that fill the list."""
        return {id: score for id, score in self.scores(strategy="content", **query).items() if score}
