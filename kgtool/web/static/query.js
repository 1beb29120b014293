import { $, element, latestOnly, request, showFailure } from "./page.js";

const ROWS_SHOWN = 1000;
const form = $("#query");
const results = $("#results");

const ask = latestOnly(async () => {
  const headers = { Accept: "application/sparql-results+json, text/turtle" };
  const response = await request("/sparql", { method: "POST", headers, body: new URLSearchParams(new FormData(form)) });
  return response.headers.get("Content-Type").includes("json") ? response.json() : response.text();
});

function table({ head, results: { bindings } }) {
  const made = document.createElement("table");
  made.createTHead().insertRow().append(...head.vars.map((name) => element("th", "", name)));
  const body = made.createTBody();
  for (const binding of bindings.slice(0, ROWS_SHOWN)) {
    const row = body.insertRow();
    for (const term of head.vars.map((name) => binding[name])) {
      const text = typeof term?.value === "object" ? JSON.stringify(term.value) : (term?.value ?? "");
      const language = term?.["xml:lang"] ? [element("span", "quiet", ` @${term["xml:lang"]}`)] : [];
      row.insertCell().append(element(term?.type === "literal" ? "span" : "code", "", text), ...language);
    }
  }
  const cut = bindings.length > ROWS_SHOWN ? `, of which the first ${ROWS_SHOWN.toLocaleString("en")} are shown` : "";
  return [element("p", "quiet", `${bindings.length.toLocaleString("en")} ${bindings.length === 1 ? "row" : "rows"}${cut}`), made];
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  results.hidden = false;
  results.replaceChildren(element("p", "empty busy", "Asking"));
  try {
    const answer = await ask();
    if (typeof answer === "string") results.replaceChildren(element("pre", "", answer || "No triples."));
    else if (answer) results.replaceChildren(...(answer.results ? table(answer) : [element("h2", "", answer.boolean ? "Yes" : "No")]));
  } catch (error) {
    showFailure(results, error);
  }
});
form.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());
$("#examples").addEventListener("change", ({ target }) => (form.query.value = target.value));
