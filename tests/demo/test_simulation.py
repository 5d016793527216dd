from collections import Counter
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from scarec.demo.audience import Audience, history
from scarec.demo.newspaper import TOPICS, Newspaper
from scarec.demo.pictures import picture
from scarec.times import HOUR

NOW = 1_800_000_000_000


def simulate(seed, visits=5):
    paper, audience = Newspaper(seed), Audience(50, seed)
    return paper, audience, history(paper, audience, NOW - 2 * HOUR, NOW, visits_a_minute=visits)


def test_a_seed_settles_the_stories_and_the_reads():
    (paper, _, reads), (same_paper, _, same_reads), (_, _, other_reads) = simulate(1), simulate(1), simulate(2)
    assert (paper.stories, reads) == (same_paper.stories, same_reads)
    assert reads != other_reads


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 2**32))
def test_reads_are_in_order_and_follow_publication(seed):
    paper, _, reads = simulate(seed)
    assert len(reads) > 500
    assert [read.at for read in reads] == sorted(read.at for read in reads)
    assert all(paper.stories[read.article].published_at <= read.at < NOW for read in reads)


def test_readers_mostly_read_what_they_like():
    paper, audience, reads = simulate(3, visits=20)
    tastes = {reader.id: reader.tastes for reader in audience.readers}
    liking = sum(tastes[read.user][paper.stories[read.article].topic] for read in reads) / len(reads)
    assert liking > 2.5 / len(TOPICS)


def test_readers_click_what_they_like_and_what_is_on_top():
    paper, audience = Newspaper(), Audience(1)
    [reader] = audience.readers
    stories = sorted((paper.publish(NOW, appeal=1) for _ in range(100)), key=lambda story: reader.tastes[story.topic])
    disliked, current, liked = stories[0], stories[50], stories[-1]
    slots = Counter(audience.click(reader, [liked, disliked, liked], current, NOW) for _ in range(5000))
    assert slots[1] > slots[3] > 5 * slots[2]


def test_every_story_is_filled_in_and_has_a_picture():
    paper = Newspaper()
    stories = [paper.publish(NOW) for _ in range(sum(len(topic.headlines) for topic in TOPICS))]
    assert len({story.title for story in stories}) == len(stories)
    for story in stories:
        assert "{" not in story.title + "".join(story.paragraphs)
        assert ElementTree.fromstring(picture(story)).tag.endswith("svg")
