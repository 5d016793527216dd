import { get, items, path, post, put, remove } from "../parts/api.js";
import { addButton, badge, button, card, empty, header, iconButton, table } from "../parts/blocks.js";
import { colour, interval } from "../parts/charts.js";
import { nameField, placementField, strategyField, strategyNames } from "../parts/choices.js";
import { h } from "../parts/dom.js";
import { ago, change, count, percent } from "../parts/format.js";
import { confirm, dialog, number, read, text, wide } from "../parts/forms.js";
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

function variantsField(strategies) {
  const variants = [];
  const rows = h("div.stack");
  function add() {
    const name = variants.length ? "abcdefgh"[variants.length] : "control";
    const variant = {
      name: nameField({ value: name, hint: null }),
      strategy: strategyField(strategies, { required: true, placeholder: null }),
      weight: number("Weight", { value: 1, min: 1, required: true }),
    };
    variants.push(variant);
    rows.append(
      h("div.variant", { role: "group", "aria-label": `Variant ${variants.length}` }, Object.values(variant)),
    );
    more.hidden = variants.length === MOST_VARIANTS;
  }
  const more = button("Add a variant", add, { symbol: "plus", kind: "small" });
  add();
  add();
  return Object.assign(h("div.stack.wide", rows, h("div", more)), { read: () => variants.map(read) });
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
      note: wide(text("Note", { placeholder: "What you hope to learn" })),
    },
    action: "Start",
    submit: ({ id, ...experiment }) => put(path`experiments/${id}`, experiment),
  });
}

function results(rows) {
  const top = 1.1 * Math.max(...rows.map((row) => row.rate_high ?? row.rate ?? 0), 0.001);
  const span = (low, high, format) => low != null && h("small", `${format(low)} to ${format(high)}`);
  const range = (row) =>
    row.rate_low == null
      ? h("small", "Too few clicks yet")
      : interval(row.rate, Math.max(row.rate_low, 0), row.rate_high, top, colour(rows.indexOf(row)));
  return table(
    [
      ["Variant", (row) => [h("b", row.variant), h("small", row.strategy)]],
      ["Readers", (row) => count(row.readers), "number"],
      ["Lists", (row) => count(row.served), "number"],
      ["Clicks", (row) => count(row.clicks), "number"],
      ["Click-through", (row) => [h("b", percent(row.rate)), span(row.rate_low, row.rate_high, percent)], "number"],
      ["95% interval", range, "graphic"],
      [
        "Lift",
        (row) => row.verdict !== "control" && [h("b", change(row.lift)), span(row.lift_low, row.lift_high, change)],
        "number",
      ],
      ["Verdict", verdict, "number"],
    ],
    rows,
  );
}

async function load() {
  const withResults = async (experiment) => {
    const { warnings, items: rows } = await get(path`experiments/${experiment.id}/results`);
    return { ...experiment, warnings, rows };
  };
  return Promise.all((await items("experiments")).map(withResults));
}

export default function experiments() {
  function experimentCard({ id, state, placement, note, started_at, stopped_at, warnings, rows }) {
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
        `${placement ?? "Default lists"} · ${when}`,
        running
          ? button("Stop", region.after(stop), { kind: "small" })
          : iconButton("bin", "Delete", region.after(discard)),
      ],
      note && h("p.muted", note),
      warnings.map((warning) => h("p.notice.warn", warning)),
      results(rows),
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
      "Strategies side by side, with intervals worked out per reader.",
      addButton("New experiment", region.after(start)),
    ),
    region,
  ];
}
