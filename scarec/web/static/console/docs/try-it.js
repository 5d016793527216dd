import { badge, snippet } from "../parts/blocks.js";
import { fill, h } from "../parts/dom.js";
import { field, text, wide } from "../parts/forms.js";
import { send } from "../parts/session.js";

const SHOWN = 50_000; // characters of an answer

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

function curl(method, url, body) {
  const data = body === undefined ? [] : ["-H 'Content-Type: application/json'", `--data-raw ${quoted(body)}`];
  return [`curl -X ${method} ${quoted(url)}`, '-H "Authorization: Bearer $SCAREC_ADMIN_KEY"', ...data].join(" \\\n  ");
}

async function readable(response) {
  const answer = await response.text();
  // Numbers are laid out from their source: an id of 17 digits would not survive as a float.
  const exact = (name, value, context) => (typeof value === "number" && context ? JSON.rawJSON(context.source) : value);
  const isJson = answer && response.headers.get("Content-Type")?.includes("json");
  const laidOut = isJson ? JSON.stringify(JSON.parse(answer, exact), null, 2) : answer;
  return laidOut.length > SHOWN ? `${laidOut.slice(0, SHOWN)}\n…` : laidOut;
}

/** A form that makes the call for real, with the key that opened the page. */
export function tryIt({ method, path, parameters, body }, schemas) {
  const inputs = parameters.map((parameter) => {
    const { type } = schemas.forms(parameter.schema)[0];
    const placeholder = type === "array" && "one, another";
    return { ...parameter, type, node: text(parameter.name, { required: parameter.required, placeholder }) };
  });
  const editor =
    body && h("textarea", { rows: 7, spellcheck: "false" }, JSON.stringify(schemas.example(body), null, 2));
  const outcome = h("div.stack", { "aria-live": "polite" });

  function request() {
    let address = path.slice(1);
    const query = {};
    for (const { name, type, node, in: place } of inputs) {
      const value = node.read();
      if (value === undefined) continue;
      if (place === "path") address = address.replace(`{${name}}`, encodeURIComponent(value));
      else query[name] = type === "array" ? value.split(",").map((part) => part.trim()) : value;
    }
    return [address, { query, body: editor?.value }];
  }

  async function onsubmit(event) {
    event.preventDefault();
    try {
      const started = performance.now();
      const response = await send(method, ...request());
      const took = `${Math.round(performance.now() - started)} ms`;
      const answer = await readable(response);
      const status = h(
        "p",
        badge(`${response.status} ${response.statusText}`, response.ok ? "good" : "bad"),
        " ",
        h("small", took),
      );
      fill(outcome, status, answer && snippet(answer), snippet(curl(method, response.url, editor?.value)));
    } catch (error) {
      fill(outcome, h("p.notice.bad", error.message));
    }
  }

  return h(
    "form.stack",
    { onsubmit },
    h("h3", "Try it"),
    h(
      "div.fields",
      inputs.map(({ node }) => node),
      editor && wide(field("Body", editor)),
    ),
    h(
      "div.actions",
      h("button.primary", "Send"),
      method !== "GET" && h("small", "This acts on the service's real data."),
    ),
    outcome,
  );
}
