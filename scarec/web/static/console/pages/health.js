import { get, items } from "../parts/api.js";
import { card, empty, header, stat, table } from "../parts/blocks.js";
import { bar, colour } from "../parts/charts.js";
import { h } from "../parts/dom.js";
import { ago, count, seconds, size } from "../parts/format.js";
import { live } from "../parts/live.js";

const gauge = (label, used, most) =>
  h(
    "li",
    label,
    h("b", most ? `${size(used)} of ${size(most)}` : `${size(used)}, no limit`),
    bar(most && used / most, colour(used > 0.8 * most ? 0 : 1)),
  );

function draw([health, complaints]) {
  const columns = [
    ["Message", ({ message, code }) => [message ?? code, message && h("small", code)]],
    ["When", ({ at }) => ago(at), "number"],
  ];
  return [
    health.problems.length
      ? health.problems.map((problem) => h("p.notice.warn", problem))
      : h("p.notice.good", h("b", "All is well.")),
    h(
      "div.stats",
      stat("Lag of lists", seconds(health.stream_lag), "from a read to its effect"),
      stat("Lag of the archive", seconds(health.archive_lag), "reports and training read it"),
      stat("Live articles", count(health.live_articles), `of ${count(health.articles)} in the catalogue`),
      stat("Readers", count(health.readers), "with a history"),
    ),
    card(
      "Room",
      null,
      h(
        "ul.bars",
        gauge("Redis memory", health.redis_bytes, health.redis_max_bytes),
        gauge("Event log", health.log_bytes, health.log_max_bytes),
      ),
    ),
    card(
      "Complaints about answers",
      null,
      complaints.length
        ? table(columns, complaints)
        : empty("heart", "None lately", "What portals and platforms report as wrong is listed here."),
    ),
  ];
}

export default function health() {
  const load = () => Promise.all([get("stats/health"), items("errors")]);
  return [header("Health", "Whether the service keeps up, and how much room it has."), live(load, draw, 3)];
}
