from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import UNSET

from scarec.importers.feeds.entries import FeedError
from scarec.importers.feeds.parsing import read_feed
from scarec.signals.links import link_id
from scarec.times import HOUR, format_time, wall_clock
from tests.newsroom.feed_server import item, rss

SAMPLES = {path.stem: path.read_bytes() for path in sorted(Path(__file__).with_name("samples").iterdir())}


def articles(data):
    return [entry and entry.article for entry in read_feed(data, "https://news.example/feeds/all").entries]


@pytest.mark.parametrize("format", SAMPLES)
@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1", "UTF-16"])
def test_every_format_gives_the_same_article(format, encoding):
    data = SAMPLES[format].decode().replace("UTF-8", encoding).encode(encoding)
    listing = read_feed(data, "https://news.example/feed")
    article = listing.entries[0].article
    assert (listing.format, listing.title) == (format, "The Example Gazette")
    assert (article.id, article.title) == (link_id("https://news.example/local/harbour"), "Café & harbour reopen")
    assert (article.image, article.domain) == ("https://news.example/large.jpg", "news.example")
    assert (article.published_at, article.language, article.tags[0]) == ("2026-12-15T11:00:00Z", "en-GB", "Local")


def test_markup_becomes_words_and_what_a_feed_does_not_say_stays_unset():
    first, second = articles(SAMPLES["rss"])
    assert (first.text, first.category, first.author) == ("Boats are back. So are gulls.", "Local", "News desk")
    assert (second.title, second.url) == ("Why 1 < 2", "https://news.example/science/order")
    assert (second.image, second.category, second.published_at) == ("https://news.example/order.png", UNSET, UNSET)


@pytest.mark.parametrize(
    "entry",
    [
        "<title>T</title><link>javascript:alert(1)</link>",
        "<title>T</title><link>http://[broken</link>",
        "<title>T</title><guid>1001</guid>",
        "<title>T</title><guid>post-1001</guid>",
        "<link>https://news.example/untitled</link>",
    ],
)
def test_an_entry_with_no_title_or_web_link_is_skipped(entry):
    assert [bool(found) for found in articles(rss(f"<item>{entry}</item>", item("fine")))] == [False, True]


def test_a_sloppy_feed_is_read_all_the_same():
    (article,) = articles(b"\n " + rss(item("a?x=1&y=2", "Fish & chips&nbsp;now", "<pubDate>soon</pubDate>")))
    assert (article.title, article.url) == ("Fish & chips now", "https://news.example/a?x=1&y=2")


def test_only_a_time_with_a_zone_can_put_an_article_under_embargo():
    soon = format_time(wall_clock() // HOUR * HOUR + 3 * HOUR)
    found = articles(rss(*(item("a", more=f"<pubDate>{time}</pubDate>") for time in (soon, soon[:-1]))))
    assert [article.published_at for article in found] == [soon, UNSET]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "got nothing"),
        (b'{"items": []}', "got no XML"),
        (b'<html><head><link rel="alternate" type="application/rss+xml" href="/rss">', "https://news.example/rss"),
        (b'<!DOCTYPE rss [<!ENTITY a "aa">]>' + rss(item("&a;")), "entities"),
        ('<!DOCTYPE r [<!ENTITY a "aa">]><urlset>&a;</urlset>'.encode("utf-16"), "entities"),
        (b"<urlset><url><loc>https://news.example/a</loc></url></urlset>", "news sitemap"),
        (SAMPLES["sitemap"][:-40], "not well-formed"),
        (b'<rss version="2.0"><channel><title>Ne', "not well-formed"),
    ],
)
def test_what_is_no_feed_is_refused_with_the_cause(data, cause):
    with pytest.raises(FeedError, match=cause):
        articles(data)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(list(SAMPLES.values())), st.data())
def test_a_damaged_feed_gives_sound_articles_or_a_cause(sample, data):
    start = data.draw(st.integers(0, len(sample)))
    junk = data.draw(st.binary(max_size=4) | st.sampled_from([b"<", b"&#xD800;", b"&#9999999999;", b"]]>", b"<![x"]))
    with suppress(FeedError):
        for article in filter(None, articles(sample[:start] + junk + sample[start + data.draw(st.integers(0, 30)) :])):
            assert article.title.encode() and article.url.lower().startswith("http")


def test_a_page_has_one_id_however_its_address_is_spelled():
    same = ["https://news.example/é?b=2&a=1", "HTTP://WWW.News.Example:80/%C3%a9/?a=1&utm_medium=x&b=2&fbclid=1#top"]
    others = ["https://news.example/É?a=1&b=2", "https://news.example/é?a=1&b=3", "https://news.example:81/é?a=1&b=2"]
    legacy = ["https://news.example/%E9", "https://news.example/%E8"]
    assert len({*map(link_id, same)}) == 1 and len({*map(link_id, same + others + legacy)}) == 6
    assert link_id("javascript://news.example/%0Aalert(1)") is link_id("/a") is link_id("http://[x") is None
