import { get, items } from "../parts/api.js";
import { story } from "../parts/articles.js";
import { badge, card, empty, header, stat } from "../parts/blocks.js";
import { bar, colour, legend, sparkline, timeChart } from "../parts/charts.js";
import { period, periodPicker } from "../parts/choices.js";
import { h } from "../parts/dom.js";
import { count, percent, plural, sum } from "../parts/format.js";
import { live } from "../parts/live.js";
import { ruleButtons } from "../parts/rule-form.js";

async function load() {
  const query = { period: period() };
  const [traffic, articles, placements, offered, { problems, live_articles, articles: known, archive_lag }] =
    await Promise.all([
      get("stats/traffic", query),
      items("stats/articles", { ...query, limit: 8 }),
      items("stats/click-through", { ...query, by: "placement" }),
      items("preview", { limit: 8 }),
      get("stats/health"),
    ]);
  return { traffic, articles, placements, offered, problems, live_articles, known, behind: archive_lag > 15 };
}

function trafficCard({ items: points, step }) {
  const whole = points.slice(0, -1); // the last step is still filling, and would read as a slump
  const shown = whole.some(({ reads }) => reads) ? whole : points;
  const series = [
    { name: "Reads", values: shown.map(({ reads }) => reads) },
    { name: "From recommendations", values: shown.map(({ clicks }) => clicks) },
  ];
  const unit = step >= 3600 ? plural(step / 3600, "hour") : plural(step / 60, "minute");
  return card(
    `Reads per ${unit.replace(/^1 /, "")}`,
    legend(series),
    timeChart(
      "Reads",
      shown.map(({ at }) => at),
      series,
    ),
  );
}

function mostRead(articles) {
  const row = (article) =>
    h(
      "li",
      story(article),
      h("div.measure", count(article.reads), bar(article.reads / articles[0].reads)),
      h("div.actions", ruleButtons(article)),
    );
  return card(
    "Most read",
    null,
    articles.length
      ? h("ol.ranking", articles.map(row))
      : empty("book", "No reads in this period", "They show here seconds after they happen."),
  );
}

function placementsCard(placements) {
  const best = Math.max(...placements.map(({ rate }) => rate ?? 0));
  const row = ({ placement, rate, served, clicks }) =>
    h(
      "li",
      h(
        "div",
        placement ?? "No placement",
        h("div", h("small", `${plural(clicks, "click")} in ${plural(served, "list")}`)),
      ),
      h("b", percent(rate)),
      bar(rate / best, colour(1)),
    );
  return card(
    "Click-through by placement",
    h("a", { href: "#/clicks" }, "Details"),
    placements.length
      ? h("ul.bars", placements.map(row))
      : empty("pointer", "No lists served yet", "Put the widget on a page to see how it does."),
  );
}

function offeredCard(offered) {
  const row = ({ reason, published_at, ...article }) => h("li", story(article, { note: reason }));
  return (
    offered.length > 0 &&
    card("Offered to a new reader", h("a", { href: "#/preview" }, "Preview"), h("ol.ranking", offered.map(row)))
  );
}

function firstSteps() {
  const step = (page, title, advice) =>
    h("li", h("div.story", h("div", h("a.title", { href: `#/${page}` }, title), h("small", advice))));
  return card(
    "Three steps to a first list",
    null,
    h(
      "ol.ranking",
      step("feeds", "Add your feed", "RSS, Atom or a news sitemap. Its articles arrive within seconds."),
      step("widget", "Put the widget on your pages", "Make a public key and paste two lines."),
      step("preview", "See what readers get", "Then pin, boost or block as you see fit."),
    ),
  );
}

function draw({ traffic, articles, placements, offered, problems, live_articles, known, behind }) {
  const total = (name) => sum(placements.map((row) => row[name]));
  const clicked = sum(placements.map(({ rate, served }) => rate * served));
  const trend = (name, index) =>
    sparkline(
      traffic.items.slice(0, -1).map((point) => point[name]),
      colour(index),
    );
  return [
    problems.map((problem) => h("p.notice.warn", problem)),
    behind && h("p.notice.info", "The archive is catching up, so the latest traffic is still missing here."),
    !known && firstSteps(),
    h(
      "div.stats",
      stat(
        "Reads",
        count(traffic.reads),
        `by ${plural(traffic.readers, "known reader")}`,
        traffic.reads > 0 && trend("reads", 0),
      ),
      stat(
        "Clicks in lists",
        count(total("clicks")),
        `${plural(total("served"), "list")} served`,
        total("clicks") > 0 && trend("clicks", 1),
      ),
      stat(
        "Click-through",
        percent(clicked / total("served")),
        total("seen") ? `${percent(clicked / total("seen"))} of lists that were seen` : "of lists served",
      ),
      stat("Live articles", count(live_articles), `of ${count(known)} in the catalogue`),
    ),
    h("div.columns.lead", trafficCard(traffic), placementsCard(placements)),
    h("div.columns.lead", mostRead(articles), offeredCard(offered)),
  ];
}

export default function overview() {
  const region = live(load, draw, 3);
  const onAir = badge("Live", "good.on-air");
  return [
    header("Overview", "What is being read, and what recommendations add.", onAir, periodPicker(region.refresh)),
    region,
  ];
}
