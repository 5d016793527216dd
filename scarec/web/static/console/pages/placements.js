import { items, path, put, remove } from "../parts/api.js";
import { addButton, card, empty, facts, header, iconButton, snippet } from "../parts/blocks.js";
import { goalField, nameField, strategyField, strategyNames } from "../parts/choices.js";
import { h } from "../parts/dom.js";
import { words } from "../parts/format.js";
import { confirm, dialog, lines, number, select, text } from "../parts/forms.js";
import { live } from "../parts/live.js";

const FILTERS = {
  category: "Only these categories",
  tag: "Only these tags",
  domain: "Only these domains",
  language: "Only these languages",
};

async function edit(placement = {}) {
  const filters = Object.entries(FILTERS).map(([name, label]) => [
    name,
    lines(label, { value: placement[name] ?? [], placeholder: "One to a line" }),
  ]);
  const paywall = [
    [undefined, "Free and paid articles"],
    [false, "Free articles only"],
    [true, "Paid articles only"],
  ];
  const fields = {
    id: nameField({ value: placement.id, readonly: Boolean(placement.id) }),
    title: text("Title", { value: placement.title, hint: "What editors call it." }),
    strategy: strategyField(await strategyNames(), {
      value: placement.strategy,
      hint: "Or a blend: popular:3,recent:1",
    }),
    goal: goalField("Goal", "The default: clicks", { value: placement.goal, hint: "What the default strategy aims at." }),
    limit: number("Articles", { value: placement.limit ?? (placement.id ? null : 4), min: 1 }),
    ...Object.fromEntries(filters),
    paywalled: select("Paywall", paywall, { value: placement.paywalled }),
    max_age: text("No older than", { value: placement.max_age, placeholder: "48h" }),
  };
  async function submit(values) {
    const { id, ...body } = { ...placement, ...values }; // what the form has no field for is kept
    if (!placement.id && (await items("placements")).some((other) => other.id === id))
      throw new Error(`There is a placement named ${id} already.`);
    await put(path`placements/${id}`, body);
  }
  return dialog({ title: placement.id ? "Edit placement" : "New placement", fields, action: "Save", submit });
}

const discard = (id) =>
  confirm(`Delete ${id}?`, "Pages that still name it will show no list.", "Delete", () =>
    remove(path`placements/${id}`),
  );

export default function placements() {
  function placementCard(placement) {
    const { id, title, strategy, limit, ...rest } = placement;
    const given = Object.entries(rest).filter(
      ([, value]) => ![null, 0, "product"].includes(value) && value.length !== 0,
    );
    const preview = () => (location.hash = `#/preview?placement=${id}`);
    return card(
      title || id,
      h(
        "div",
        iconButton("eye", "Preview", preview),
        iconButton(
          "edit",
          "Edit",
          region.after(() => edit(placement)),
        ),
        iconButton(
          "bin",
          "Delete",
          region.after(() => discard(id)),
        ),
      ),
      facts([
        ["strategy", strategy ?? "the default"],
        ["articles", limit ?? 10],
        ...given.map(([name, value]) => [words(name), [value].flat().join(", ")]),
      ]),
      snippet(`<scarec-list placement="${id}"\n  style="display:block;height:280px"></scarec-list>`),
    );
  }

  const none = () =>
    h(
      "section.card",
      empty("layout", "No placements yet", "Name the spots on your pages, and change what they show from here."),
    );
  const region = live(
    () => items("placements"),
    (all) => (all.length ? h("div.columns", all.map(placementCard)) : none()),
  );
  return [
    header(
      "Placements",
      "A named spot on your pages, with its strategy, filters and length.",
      addButton("New placement", region.after(edit)),
    ),
    region,
  ];
}
