import { path, post, put } from "./api.js";
import { articlePicker } from "./articles.js";
import { iconButton, toast } from "./blocks.js";
import { placementField } from "./choices.js";
import { moment } from "./format.js";
import { dialog, field, number, select, text, wide } from "./forms.js";
import { h } from "./dom.js";

export const ACTIONS = {
  pin: {
    label: "Pin",
    symbol: "pin",
    tone: "info",
    lead: "Holds an article in one slot, for every reader who has not read it.",
  },
  boost: {
    label: "Boost",
    symbol: "boost",
    tone: "good",
    lead: "Moves articles up the list, or down with a factor below 1.",
  },
  block: { label: "Block", symbol: "block", tone: "bad", lead: "Keeps articles out of lists. A block beats a pin." },
  cap: {
    label: "Cap",
    symbol: "layers",
    tone: "warn",
    lead: "Limits how many articles of one category a list may hold.",
  },
};
const DURATIONS = { "1h": "After an hour", "6h": "After 6 hours", "24h": "After a day", "7d": "After a week" };

function targetFields(rule, article) {
  const fields = {
    article: articlePicker("Article", article),
    category: wide(text("Category", { value: rule.category })),
    tag: wide(text("Tag", { value: rule.tag })),
  };
  const kinds = [
    ["article", "One article"],
    ["category", "A category"],
    ["tag", "A tag"],
  ];
  const reveal = () => Object.entries(fields).forEach(([name, node]) => (node.hidden = name !== kind.read()));
  const kind = wide(
    select("Applies to", kinds, { value: Object.keys(fields).find((name) => rule[name]), onchange: reveal }),
  );
  reveal();
  return { kind, ...fields };
}

function startField({ starts_at }) {
  const local = starts_at && new Date(starts_at).toLocaleString("sv").replace(" ", "T").slice(0, 16);
  const input = h("input", { type: "datetime-local", value: local });
  return field("Starts", input, "Empty means now.", () =>
    input.value ? new Date(input.value).toISOString() : undefined,
  );
}

function endField({ id, ends_at }) {
  const choices = [
    ...Object.entries(DURATIONS).map(([duration, label]) => [{ duration }, label]),
    [{}, "When it is deleted"],
  ];
  if (ends_at) choices.unshift([{ ends_at }, moment(ends_at)]);
  return select("Ends", choices, { value: choices.at(ends_at ? 0 : id ? -1 : 2)[0] });
}

/** Makes a rule, or changes one that has an `id`. Resolves to whether it was saved. */
export async function editRule(rule, article = rule.article && { id: rule.article, title: rule.title }) {
  const { label, lead } = ACTIONS[rule.action];
  const own = {
    pin: () => ({
      article: articlePicker("Article", article),
      slot: number("Slot", { value: rule.slot ?? 1, min: 1, required: true }),
    }),
    block: () => targetFields(rule, article),
    boost: () => ({
      ...targetFields(rule, article),
      factor: number("Factor", {
        value: rule.factor ?? 3,
        min: 0.1,
        max: 20,
        step: "any",
        required: true,
        hint: "3 moves place 12 to place 4.",
      }),
    }),
    cap: () => ({
      category: wide(text("Category", { value: rule.category, placeholder: "Each category" })),
      most: number("At most", { value: rule.most ?? 2, min: 1, required: true }),
    }),
  };
  const placement = await placementField("Everywhere", { value: rule.placement });
  const fields = {
    ...own[rule.action](),
    placement: rule.action === "block" ? wide(placement) : placement,
    starts_at: startField(rule),
    end: endField(rule),
    note: wide(text("Note", { value: rule.note, placeholder: "Why, for your colleagues" })),
  };
  async function submit({ kind, end, ...values }) {
    const target = kind && { article: undefined, category: undefined, tag: undefined, [kind]: values[kind] };
    const body = { action: rule.action, ...values, ...target, ...end };
    await (rule.id ? put(path`rules/${rule.id}`, body) : post("rules", body));
    toast(`${label} saved`);
  }
  return dialog({
    title: `${rule.id ? "Edit" : "New"} ${rule.action}`,
    lead,
    fields,
    action: `Save ${rule.action}`,
    submit,
  });
}

/** Pin, boost and block, to go beside an article. */
export const ruleButtons = (article, placement, done) =>
  ["pin", "boost", "block"].map((action) =>
    iconButton(
      ACTIONS[action].symbol,
      ACTIONS[action].label,
      async () => (await editRule({ action, placement }, article)) && done?.(),
    ),
  );

export function describeRule({ action, slot, factor, most, category }) {
  return {
    pin: `to slot ${slot}`,
    boost: `by a factor of ${factor}`,
    block: "from lists",
    cap: `at ${most} ${category ? "a list" : "each"}`,
  }[action];
}

export const ruleTarget = ({ title, article, category, tag }) =>
  title || article || (category && `Category ${category}`) || (tag && `Tag ${tag}`) || "Every category";
