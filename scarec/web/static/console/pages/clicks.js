import { items, save } from "../parts/api.js";
import { card, empty, header, iconButton, stat, table } from "../parts/blocks.js";
import { bar, colour, legend, timeChart } from "../parts/charts.js";
import { period, periodPicker, placementField } from "../parts/choices.js";
import { h } from "../parts/dom.js";
import { count, exactPercent, figure, percent, seconds, sum } from "../parts/format.js";
import { live } from "../parts/live.js";

const REPORT = "stats/click-through";
const BREAKDOWNS = { placement: "Placement", position: "Position", strategy: "Strategy", variant: "Variant" };

function breakdown(by, rows, query) {
  const best = Math.max(...rows.map(({ rate }) => rate ?? 0));
  const columns = [
    [BREAKDOWNS[by], (row) => h("b", row[by] ?? "None")],
    ["Served", ({ served }) => count(served), "number"],
    ["Seen", ({ seen }) => count(seen), "number"],
    ["Clicks", ({ clicks }) => count(clicks), "number"],
    ["Bounces", ({ bounces }) => count(bounces), "number"],
    ["Time per list", (row) => seconds(row.seconds / row.served), "number"],
    ["Conversions", ({ conversions }) => count(conversions), "number"],
    ["Rate", ({ rate }) => [h("b", percent(rate)), bar(rate / best, colour(1))], "number"],
  ];
  const csv = iconButton("download", "Download as CSV", () =>
    save(`click-through-by-${by}.csv`, REPORT, { ...query, by, format: "csv" }),
  );
  return card(`By ${by}`, csv, table(columns, rows));
}

/** From the first list on, and without the step that is still filling once there are others. */
function steps(all) {
  const since = all.slice(Math.max(0, all.findIndex(({ served }) => served) - 1));
  return since.length > 3 ? since.slice(0, -1) : since;
}

function draw({ query, time: allSteps, ...breakdowns }) {
  const time = steps(allSteps);
  const total = (name) => sum(breakdowns.placement.map((row) => row[name]));
  const [served, seen, clicks] = ["served", "seen", "clicks"].map(total);
  const [bounces, read, conversions] = ["bounces", "seconds", "conversions"].map(total);
  const clicked = sum(breakdowns.placement.map((row) => row.rate * row.served));
  if (!served && !clicks)
    return h(
      "section.card",
      empty("pointer", "No lists in this period", "Lists are counted as they are served, seen and clicked."),
    );
  const series = [
    { name: "Of lists seen", values: time.map(({ seen_rate }) => seen_rate) },
    { name: "Of lists served", values: time.map(({ rate }) => rate) },
  ];
  const style = { format: percent, axis: exactPercent, least: 0.01, filled: false };
  return [
    h(
      "div.stats",
      stat("Lists served", count(served), "sent to a page"),
      stat("Lists seen", count(seen), `${percent(seen / served)} came into view`),
      stat("Clicks", count(clicks), `${percent(clicked / seen)} of lists seen`),
      stat("Click-through", percent(clicked / served), "of lists served"),
      stat("Bounces", count(bounces), `${percent(bounces / (clicks + bounces))} left within seconds`),
      stat("Time per list", seconds(read / served), `${count(read / 60)} minutes read in all`),
      stat("Conversions", count(conversions), `${figure((1000 * conversions) / served)} in 1,000 lists`),
      stat("Value", figure(total("value")), "of those conversions"),
    ),
    card(
      "Click-through over time",
      legend(series),
      timeChart(
        "Click-through",
        time.map(({ at }) => at),
        series,
        style,
      ),
    ),
    ...Object.keys(BREAKDOWNS).map((by) => breakdown(by, breakdowns[by], query)),
  ];
}

export default async function clicks() {
  const placement = await placementField("All placements", { onchange: () => region.refresh() });
  placement.classList.add("inline");

  async function load() {
    const query = { period: period(), placement: placement.read() };
    const reports = ["time", ...Object.keys(BREAKDOWNS)].map(async (by) => [by, await items(REPORT, { ...query, by })]);
    return { query, ...Object.fromEntries(await Promise.all(reports)) };
  }

  const region = live(load, draw, 3);
  return [
    header("Click-through", "Which lists readers see and follow, and what comes of it.", placement, periodPicker(region.refresh)),
    region,
  ];
}
