import hmac
import re

from playwright.sync_api import expect

from tests.browser.portal import LIST, Wire
from tests.servers import eventually

TITLES = "scarec-list .title"
STORED = "({...localStorage, ...sessionStorage})"
CONSENTING = "<script>(window.scarec ||= []).push({consent: true})</script>" + LIST


def login(portal, user):
    signature = hmac.new(portal.call("GET", "widget/secret")["secret"].encode(), user.encode(), "sha256").hexdigest()
    return f'data-user="{user}" data-signature="{signature}"'


def unread(portal, user):
    return {item["id"] for item in portal.call("GET", "recommendations", user=user, limit=50)["items"]}


def test_without_consent_no_identifier_is_stored_or_sent(page, portal):
    portal.publish()
    page.context.add_cookies([{"name": "session", "value": "mine", "url": portal.service.url}])
    wire = Wire(page)
    page.goto(portal.write("/story/1", script=login(portal, "member-7")))
    expect(page.locator(TITLES)).to_have_count(4)
    page.evaluate("scarec.push({consent: 'false'})")
    wire.wait_for("seen")
    assert {name for body in wire.bodies for name in body} == {"url", "context", "events", "lists", "exclude"}
    assert not any("cookie" in request.all_headers() for request in wire.requests)
    assert page.evaluate(STORED) == {}
    assert [cookie["name"] for cookie in page.context.cookies()] == ["session"]


def test_with_consent_what_was_read_is_not_offered_again(page, portal):
    portal.publish()
    page.goto(portal.write("/story/1", CONSENTING))
    expect(page.locator(TITLES)).to_have_count(4)
    reader = page.evaluate("scarec.reader()")
    assert re.fullmatch("visitor:[0-9a-f]{32}", reader)
    eventually(lambda: "a1" not in unread(portal, reader))
    page.goto(portal.write("/", CONSENTING))
    expect(page.locator(TITLES)).to_have_text(["Story 2", "Story 3", "Story 4", "Story 5"])


def test_a_pending_banner_holds_the_first_calls_back(page, portal):
    portal.publish()
    wire = Wire(page)
    page.clock.install(time=0)
    page.clock.pause_at(1)
    page.goto(portal.write("/story/1", script='data-consent="pending"'))
    expect(page.locator("scarec-list")).to_have_attribute("data-state", "loading")
    assert wire.bodies == []
    page.evaluate("scarec.push({consent: true})")
    assert "visitor" in wire.wait_for("read")[0]

    page.reload()
    page.clock.run_for(2000)  # no answer this time, though an id is stored
    assert "visitor" not in wire.wait_for("read", 2)[1]


def test_withdrawing_consent_forgets_the_id(page, portal):
    portal.publish()
    wire = Wire(page)
    page.goto(portal.write("/story/1", CONSENTING))
    wire.wait_for("read")
    assert list(page.evaluate(STORED)) == ["scarec.visitor"]
    page.evaluate("scarec.push({consent: false, article: 'a2'})")
    assert "visitor" not in wire.wait_for("read", 2)[1]
    assert page.evaluate(STORED) == {}
    assert page.evaluate("scarec.reader()") is None


def test_a_login_takes_over_the_anonymous_history(page, portal):
    portal.publish()
    page.goto(portal.write("/story/1", CONSENTING))
    expect(page.locator(TITLES)).to_have_count(4)
    eventually(lambda: "a1" not in unread(portal, page.evaluate("scarec.reader()")))
    page.goto(portal.write("/", CONSENTING, script=login(portal, "member-7")))
    eventually(lambda: "a1" not in unread(portal, "member-7"))
    page.wait_for_function("localStorage.length === 0")
