import { call, get, path, post } from "../parts/api.js";
import { badge, button, card, facts, header, table } from "../parts/blocks.js";
import { bar, colour } from "../parts/charts.js";
import { h } from "../parts/dom.js";
import { ago, figure, moment, words } from "../parts/format.js";
import { confirm } from "../parts/forms.js";
import { live } from "../parts/live.js";

const PURPOSES = {
  ranker: "Weighs every signal to order the default list.",
  als: "Learns each reader's taste from what they read.",
  clusters: "Groups readers by device, region and time of day.",
  forest: "Scores new articles for each of those groups.",
  similarity: "Finds articles and readers that go together.",
};

const isBusy = (job) => ["queued", "running"].includes(job?.status);
const metrics = (version) => Object.entries(version.metrics).map(([name, value]) => [words(name), figure(value)]);
const order = ({ name }) => Object.keys(PURPOSES).indexOf(name);

/** What tells versions apart: whole numbers only count what went in. */
const scores = (version) =>
  Object.entries(version.metrics)
    .filter(([, value]) => !Number.isInteger(value))
    .slice(0, 3)
    .map(([name, value]) => `${words(name)} ${figure(value)}`)
    .join(", ");

function lastJob(job) {
  if (isBusy(job))
    return h("div", { role: "status" }, h("small", job.step || "Waiting for a worker"), bar(job.progress, colour(1)));
  return (
    job?.cause &&
    h(job.status === "failed" ? "p.notice.bad" : "p.notice.info", `The last training changed nothing: ${job.cause}`)
  );
}

export default function models() {
  function modelCard({ name, serving, rolled_back, problem, versions, last_job }) {
    const current = versions.find(({ version }) => version === serving);
    const rollBack = (version) =>
      confirm(
        `Have version ${version} of ${name} serve?`,
        "While a newer version is kept, the schedule leaves this model alone.",
        "Switch",
        () => call("POST", path`models/${name}/rollback`, { query: { version } }),
      );
    const choose = ({ version }) =>
      button(
        version < serving ? "Roll back" : "Use",
        region.after(() => rollBack(version)),
        { kind: "small" },
      );
    const columns = [
      [
        "Version",
        (row) => [h("b", `Version ${row.version}`), h("small", `${moment(row.trained_at)} · ${row.engine}`)],
        "short",
      ],
      ["Figures", (row) => h("small", scores(row))],
      ["", (row) => (row === current ? badge("Serving", "good") : choose(row)), "buttons"],
    ];
    const state =
      serving == null
        ? badge("Not trained")
        : rolled_back
          ? badge("Rolled back", "warn")
          : current && badge(`Trained ${ago(current.trained_at)}`, "good");
    const train = () => post(path`models/${name}/train`);
    return card(
      [name, " ", state],
      isBusy(last_job)
        ? badge("Training", "info.on-air")
        : button(serving == null ? "Train" : "Retrain", region.after(train), { symbol: "refresh", kind: "small" }),
      h("p.muted", PURPOSES[name]),
      problem && h("p.notice.bad", problem),
      lastJob(last_job),
      current && facts(metrics(current)),
      versions.length > 0 && table(columns, versions),
    );
  }

  const region = live(
    () => get("models"),
    ({ models }) => h("div.columns", models.sort((a, b) => order(a) - order(b)).map(modelCard)),
    2,
  );
  return [
    header("Models", "They retrain on a schedule. Lists keep flowing while they do, and when a training fails."),
    region,
  ];
}
