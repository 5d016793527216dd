import { get } from "../parts/api.js";
import { articlePicker, story } from "../parts/articles.js";
import { badge, card, empty, header } from "../parts/blocks.js";
import { placementField, strategyField, strategyNames } from "../parts/choices.js";
import { h } from "../parts/dom.js";
import { read, text, toolbar } from "../parts/forms.js";
import { live } from "../parts/live.js";
import { ruleButtons } from "../parts/rule-form.js";

/** "device=phone, region=north" as query parameters. */
function contextQuery(pairs = "") {
  const split = pairs
    .split(",")
    .filter((pair) => pair.trim())
    .map((pair) => pair.split(/=(.*)/).map((part) => part.trim()));
  if (split.some(([name, value]) => !name || !value))
    throw new Error("Write the context as name=value, with commas between pairs.");
  return Object.fromEntries(split.map(([name, value]) => [`context.${name}`, value]));
}

export default async function preview({ user, placement: chosen }) {
  const [placement, strategies] = await Promise.all([placementField("None", { value: chosen }), strategyNames()]);
  const fields = {
    user: text("Reader", { value: user, placeholder: "Nobody we know" }),
    placement,
    strategy: strategyField(strategies),
    context: text("Context", { placeholder: "device=phone" }),
    article: articlePicker("While reading"),
  };
  let asked = read(fields);

  async function load() {
    const { context, ...query } = asked;
    const { id, ...list } = await get("preview", { ...query, ...contextQuery(context) });
    return list;
  }

  function draw({ items, strategy, variant, degraded }) {
    const row = (item) =>
      h(
        "li",
        story(item, { note: item.pinned && badge("Pinned", "info") }),
        h("span.reason", item.reason),
        h("div.actions", ruleButtons(item, asked.placement, region.refresh)),
      );
    return card(
      asked.user ? `The list for ${asked.user}` : "The list for a reader with no id",
      [badge(strategy), variant && badge(variant, "info"), degraded && badge("Degraded", "warn")],
      items.length
        ? h("ol.ranking", items.map(row))
        : empty("eye", "Nothing to show", "No live article passes the filters and rules."),
    );
  }

  const region = live(load, draw, 5);
  const show = (values) => {
    asked = values;
    region.refresh();
  };
  return [
    header(
      "Preview",
      "Any reader's list as it stands now, with the reason for each article. A preview is not counted.",
    ),
    toolbar(fields, "Show", show),
    region,
  ];
}
