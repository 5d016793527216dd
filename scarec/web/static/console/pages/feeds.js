import { items, path, post, remove } from "../parts/api.js";
import { addButton, badge, empty, header, iconButton, table, toast } from "../parts/blocks.js";
import { h } from "../parts/dom.js";
import { ago, count } from "../parts/format.js";
import { confirm, dialog, text, wide } from "../parts/forms.js";
import { live } from "../parts/live.js";

const STATUSES = { ok: ["Working", "good"], waiting: ["Waiting", "info"], failed: ["Failed", "bad"] };

const add = () =>
  dialog({
    title: "Add a feed",
    lead: "RSS, Atom or a news sitemap.",
    fields: {
      url: wide(text("Address", { type: "url", required: true, placeholder: "https://example.com/rss.xml" })),
      category: text("Category", { hint: "For entries that name none." }),
      language: text("Language", { placeholder: "en", hint: "Likewise." }),
    },
    action: "Add",
    submit: (feed) => post("feeds", feed),
  });

const discard = ({ id }) =>
  confirm("Remove this feed?", "Its articles stay in the catalogue.", "Remove", () => remove(path`feeds/${id}`));

async function poll({ id }) {
  await post(path`feeds/${id}/poll`);
  toast("Polling now");
}

export default function feeds() {
  const columns = [
    [
      "Feed",
      (feed) => [
        h("b", feed.title || feed.url),
        feed.title && h("small", feed.url),
        feed.error && h("small.bad", feed.error),
      ],
    ],
    ["Status", (feed) => badge(...STATUSES[feed.status]), "short"],
    [
      "Articles",
      (feed) => [count(feed.articles), feed.skipped > 0 && h("small", `${count(feed.skipped)} skipped`)],
      "number",
    ],
    ["Polled", (feed) => ago(feed.polled_at), "number"],
    ["Changed", (feed) => ago(feed.changed_at), "number"],
    [
      "",
      (feed) => [
        iconButton("refresh", "Poll now", () => poll(feed)),
        iconButton(
          "bin",
          "Remove",
          region.after(() => discard(feed)),
        ),
      ],
      "buttons",
    ],
  ];
  const draw = (all) =>
    h(
      "section.card",
      all.length ? table(columns, all) : empty("feed", "No feeds yet", "Name a feed and the catalogue fills itself."),
    );
  const region = live(() => items("feeds"), draw, 2);
  return [
    header(
      "Feeds",
      "Polled every minute. An article that falls off its feed stays in the catalogue.",
      addButton("Add a feed", region.after(add)),
    ),
    region,
  ];
}
