// What the default list weighs, in sentences and bars.

import { bar, colour, legend } from "./charts.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { favoured, tells, themeName, times } from "./themes.js";

const NOTABLE = 1.3; // times as strong as with the built-in weights, or as weak

const strength = ({ factor }) => Math.log(factor);
const listed = (names) => new Intl.ListFormat("en-GB").format(names);

function lead(themes) {
  const clear = themes.filter(({ theme, favours }) => favoured(theme, favours));
  const [first, ...next] = clear.slice(0, 3).map(({ theme, favours }) => favoured(theme, favours));
  if (!first) return "";
  const opening = clear[0] === themes[0] ? "Above all, it favours" : "It favours";
  return `${opening} ${first}.${next.length ? ` Next it favours ${next.join(", and ")}.` : ""}`;
}

function teachers({ click_share, clicks, fitted_to, served_as_seen }) {
  const share = Math.round(100 * click_share);
  const counted = Math.round(clicks) ? `about ${plural(Math.round(clicks), "recent click")}` : "no recent click";
  return [
    share
      ? `${share > 50 ? "Clicks lead" : "Reads lead"}: with ${counted} in its lists, clicks decide ${share}% of a score and reads ${100 - share}%.`
      : `It goes by what is read on the site. It has counted ${counted} in its lists; clicks take over as they and the lists that were seen are reported.`,
    fitted_to.length
      ? `Its weights are fitted to this site's ${listed(fitted_to)}.`
      : "Its weights are the built-in ones, applied to this site's live counts.",
    share > 0 && fitted_to.join() === "reads" && "Those for clicks are still the built-in ones.",
    served_as_seen && "Where clicks are reported but no sightings, every served list counts as seen.",
  ]
    .filter(Boolean)
    .join(" ");
}

function lesson(theme) {
  const { built_in, favours } = theme;
  if (!tells(theme.factor)) return "It has learnt that this hardly matters here.";
  const direction = favoured(theme.theme, favours);
  const opening = direction ? `Favours ${direction}.` : "Works in no one direction.";
  if (tells(built_in.factor) && favours && built_in.favours && favours !== built_in.favours)
    return `${opening} The built-in weights do the opposite.`;
  const ratio = strength(theme) / strength(built_in);
  return `${opening}${ratio > NOTABLE ? " More than built in." : ratio < 1 / NOTABLE ? " Less than built in." : ""}`;
}

export function weights(found) {
  const { themes, lists, readers, fitted_to } = found;
  const shown = themes.filter(({ factor, built_in }) => tells(factor) || tells(built_in.factor));
  const idle = themes.filter((theme) => !shown.includes(theme)).map(({ theme }) => themeName(theme).toLowerCase());
  const top = Math.max(...shown.flatMap((theme) => [strength(theme), strength(theme.built_in)]));
  const compares = fitted_to.length > 0;
  const row = (theme) =>
    h(
      "li",
      h("span", h("b", `${themeName(theme.theme)}.`), " ", h("span.muted", lesson(theme))),
      h("span", h("b", times(theme.factor)), compares && h("span.muted", ` built in ${times(theme.built_in.factor)}`)),
      bar(strength(theme) / top),
      compares && bar(strength(theme.built_in) / top, colour(1)),
    );
  const summary = lead(themes.filter(({ factor }) => tells(factor)));
  return h(
    "div.weights",
    h("h3", "What it weighs"),
    summary && h("p.summary", summary),
    h("p", teachers(found)),
    compares && shown.length > 0 && legend([{ name: "Now" }, { name: "With the built-in weights" }]),
    shown.length > 0 && h("ul.bars", shown.map(row)),
    h(
      "small",
      lists
        ? [
            idle.length > 0 && `Next to no part in today's scores: ${listed(idle)}. `,
            `A figure is how far a score typically moves, up or down. Measured on ${plural(lists, "list")} that aim at clicks, ${count(readers)} of them for the latest readers with an id, and the rest on the most read pages.`,
          ]
        : "There are too few articles to measure it on yet.",
    ),
  );
}
