import { get, items, path, post, put, remove } from "../parts/api.js";
import { addButton, badge, button, card, empty, header, iconButton, table } from "../parts/blocks.js";
import { colour, interval } from "../parts/charts.js";
import { GOALS, goalField, nameField, placementField, strategyField, strategyNames } from "../parts/choices.js";
import { h } from "../parts/dom.js";
import { ago, change, count, figure, percent, plural, seconds } from "../parts/format.js";
import { confirm, dialog, number, read, select, text, wide } from "../parts/forms.js";
import { live } from "../parts/live.js";

const VERDICTS = {
  control: ["Control"],
  better: ["Better", "good"],
  worse: ["Worse", "bad"],
  undecided: ["Too close to call", "warn"],
};
const verdict = (row) =>
  row.verdict === "undecided" && row.lift_low == null ? badge("Too early to tell") : badge(...VERDICTS[row.verdict]);
const MOST_VARIANTS = 8;
const OWN = "own";
const RATES = {
  clicks: ["rate", percent],
  seconds: ["seconds_rate", seconds],
  conversions: ["conversions_rate", (rate) => figure(rate == null ? rate : 1000 * rate)],
};

function variantsField(strategies) {
  const variants = [];
  const rows = h("div.stack");
  function add() {
    const name = variants.length ? "abcdefgh"[variants.length] : "control";
    const variant = {
      name: nameField({ value: name, hint: null }),
      strategy: strategyField([...strategies, OWN], { required: true, placeholder: null }),
      goal: goalField("Goal", "Unchanged"),
      weight: number("Weight", { value: 1, min: 1, required: true }),
    };
    variants.push(variant);
    rows.append(
      h("div.variant", { role: "group", "aria-label": `Variant ${variants.length}` }, Object.values(variant)),
    );
    more.hidden = variants.length === MOST_VARIANTS;
  }
  const more = button("Add a variant", add, { symbol: "plus", kind: "small" });
  const hint = h("small.muted", `To measure against your site's own list, give the control the strategy “${OWN}”.`);
  add();
  add();
  return Object.assign(h("div.stack.wide", rows, hint, h("div", more)), { read: () => variants.map(read) });
}

async function start() {
  const [placement, strategies] = await Promise.all([
    placementField("Lists with the default strategy"),
    strategyNames(),
  ]);
  return dialog({
    title: "New experiment",
    lead: "Each reader with an id stays in one variant. The first is the control, which the others are measured against.",
    fields: {
      id: nameField(),
      placement,
      variants: variantsField(strategies),
      goal: goalField("Decided by"),
      anonymous: select("Readers with no id", [
        [false, "Take no part"],
        [true, "Take part, by page view"],
      ]),
      note: wide(text("Note", { placeholder: "What you hope to learn" })),
    },
    action: "Start",
    submit: ({ id, ...experiment }) => put(path`experiments/${id}`, experiment),
  });
}

function results(rows, goal) {
  const rates = (row, name) => ["", "_low", "_high"].map((end) => row[RATES[name][0] + end]);
  const top = 1.1 * (Math.max(...rows.flatMap((row) => rates(row, goal))) || 1);
  const span = (low, high, format) => low != null && h("small", `${format(low)} to ${format(high)}`);
  const earnings = (name) => (row) => {
    const [[estimate, low, high], format] = [rates(row, name), RATES[name][1]];
    const lift = row[`${name}_lift`];
    return [h("b", format(estimate)), lift != null && ` (${change(lift)})`, span(low, high, format)];
  };
  const range = (row) =>
    rates(row, goal)[1] == null
      ? h("small", "Too few yet")
      : interval(...rates(row, goal), top, colour(rows.indexOf(row)));
  const made = (row) => (row.strategy === OWN ? "your own list" : row.strategy + (row.goal ? `, for ${row.goal}` : ""));
  const verdicts = [
    ["Variant", (row) => [h("b", row.variant), h("small", made(row))]],
    ["Readers", (row) => [count(row.readers), row.views > 0 && h("small", plural(row.views, "page view"))], "number"],
    ["Lists", (row) => count(row.served), "number"],
    [`${GOALS[goal]}, 95% interval`, range, "graphic"],
    [
      "Lift",
      (row) => row.verdict !== "control" && [h("b", change(row.lift)), span(row.lift_low, row.lift_high, change)],
      "number",
    ],
    ["Verdict", verdict, "number"],
  ];
  const figures = [
    ["Earned by", (row) => h("b", row.variant)],
    ["Clicks", (row) => [count(row.clicks), row.bounces > 0 && h("small", `${count(row.bounces)} bounced`)], "number"],
    ["Click-through", earnings("clicks"), "number"],
    ["Time per list", earnings("seconds"), "number"],
    ["Conversions per 1,000", earnings("conversions"), "number"],
    ["Value", (row) => figure(row.value), "number"],
  ];
  return [table(verdicts, rows), table(figures, rows)];
}

async function load() {
  const withResults = async (experiment) => {
    const { warnings, items: rows } = await get(path`experiments/${experiment.id}/results`);
    return { ...experiment, warnings, rows };
  };
  return Promise.all((await items("experiments")).map(withResults));
}

export default function experiments() {
  function experimentCard({ id, state, placement, goal, note, started_at, stopped_at, warnings, rows }) {
    const running = state === "running";
    const stop = () =>
      confirm(`Stop ${id}?`, "Its results stay, but it cannot be started again.", "Stop", () =>
        post(path`experiments/${id}/stop`),
      );
    const discard = () =>
      confirm(`Delete ${id}?`, "Its results go with it.", "Delete", () => remove(path`experiments/${id}`));
    const when = running ? `started ${ago(started_at)}` : `stopped ${ago(stopped_at)}`;
    return card(
      [id, " ", running ? badge("Running", "good.on-air") : badge("Stopped")],
      [
        `${placement ?? "Default lists"} · decided by ${GOALS[goal].toLowerCase()} · ${when}`,
        running
          ? button("Stop", region.after(stop), { kind: "small" })
          : iconButton("bin", "Delete", region.after(discard)),
      ],
      note && h("p.muted", note),
      warnings.map((warning) => h("p.notice.warn", warning)),
      results(rows, goal),
    );
  }

  const none = () =>
    h(
      "section.card",
      empty("flask", "No experiments yet", "Split readers between strategies and see which lists they follow more."),
    );
  const region = live(load, (all) => (all.length ? all.map(experimentCard) : none()), 3);
  return [
    header(
      "Experiments",
      "Strategies side by side, with verdicts that hold however often you look.",
      addButton("New experiment", region.after(start)),
    ),
    region,
  ];
}
