"""Who is behind a call of the widget, as far as that can be told without keeping anything about them."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, lru_cache
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any, NamedTuple

from scarec.settings import Positive, SettingsError

# Crawlers that run scripts, and so reach the widget, still say what they are. Cubot makes telephones.
_CRAWLER = re.compile(
    r"(?<!cu)bot\b|bot/|crawl|spider|slurp|headless|phantomjs|lighthouse|pagespeed|preview|prerender|monitor|pingdom"
    r"|gtmetrix|ptst/|synthetic|archiver|externalhit|externalagent|google-|-google|googleother|-user\b|https?://"
)
_MAX_HOPS = 10


@dataclass(frozen=True)
class WidgetSettings:
    rate: Positive = 50  # calls a second from one address, for a key that has no rate of its own
    repeat_window: timedelta = timedelta(hours=1)  # within it, a visitor's further reads of an article are dropped
    reads_per_address: Positive = 10  # ... and no more reads of one article from one address are counted
    hold_for: timedelta = timedelta(minutes=15)  # how long a read waits for its page's article
    max_held: Positive = 20_000  # such reads, for each publisher
    proxies: str = "127.0.0.0/8,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,::1,fc00::/7"  # whose X-Forwarded-For is true
    context: str = "device,os,browser,referrer,language,region"

    def __post_init__(self) -> None:
        try:
            _networks(self.proxies)
        except ValueError as error:
            raise SettingsError(f"SCAREC_WIDGET_PROXIES: {error}") from None

    @cached_property
    def context_names(self) -> frozenset[str]:
        return frozenset(map(str.strip, self.context.split(",")))


class Address(NamedTuple):
    network: str  # one address, or for IPv6 the /64 that one household gets
    is_proxy: bool


def address_of(environ: Mapping[str, Any], proxies: str) -> Address:
    """The last hop that is no proxy of the portal's. Whatever stands before it, the visitor may have made up."""
    address = _parsed(environ.get("REMOTE_ADDR", ""), proxies) or Address("", True)
    for hop in environ.get("HTTP_X_FORWARDED_FOR", "").split(",")[: -_MAX_HOPS - 1 : -1]:
        if not address.is_proxy or not (earlier := _parsed(hop.strip()[:64], proxies)):
            break
        address = earlier
    return address


@lru_cache(1)
def _networks(proxies: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(network.strip(), strict=False) for network in proxies.split(",")]


def _parsed(text: str, proxies: str) -> Address | None:
    with_port = re.fullmatch(r"\[(.*)\](?::\d+)?|([\d.]+):\d+", text)
    try:
        address = ip_address((with_port[1] or with_port[2] or "") if with_port else text)
    except ValueError:
        return None
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return Address(address.packed[:8].hex(), any(address in network for network in _networks(proxies)))


@lru_cache(1024)
def is_crawler(user_agent: str) -> bool:
    return not user_agent.startswith(("Mozilla/", "Opera/")) or _CRAWLER.search(user_agent.lower()) is not None


@lru_cache(1024)
def allows_origin(origins: tuple[str, ...], origin: str) -> bool:
    """`https://*.news.example` stands for every host below that one."""
    for allowed in origins:
        default_port = ":443" if allowed.startswith("https") else ":80"
        pattern = re.escape(allowed.lower().removesuffix(default_port)).replace(r"\*", "[a-z0-9.-]+")
        if re.fullmatch(pattern, origin):
            return True
    return False


def login_secret(secret: bytes, publisher: str) -> str:
    return hmac.digest(secret, f"widget logins of {publisher}".encode(), "sha256").hex()


def is_signed(secret: str, user: str, signature: str) -> bool:
    return hmac.compare_digest(hmac.digest(secret.encode(), user.encode(), "sha256").hex(), signature.lower())
