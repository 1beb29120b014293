import { $, complain, download, element, latestOnly, many, request, showFailure } from "./page.js";

const ROWS_SHOWN = 1000;
const form = $("#query");
const results = $("#results");
const sent = (more) => ({ method: "POST", body: new URLSearchParams({ ...Object.fromEntries(new FormData(form)), ...more }) });

const ask = latestOnly(async (signal) => {
  const response = await request("/parts/query", { ...sent(), signal });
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
  return [element("p", "quiet", many(bindings.length, "row") + cut), made];
}

function selectLine(number) {
  const lines = form.query.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  form.query.focus();
  form.query.setSelectionRange(start, start + (lines[number - 1]?.length ?? 0));
}

function show(...content) {
  results.hidden = false;
  results.replaceChildren(...content);
  $("#cancel").hidden = !$(".busy", results);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  show(element("p", "empty busy", "Asking"));
  try {
    const answer = await ask();
    if (typeof answer === "string") show(element("pre", "", answer || "No triples."));
    else if (answer) show(...(answer.results ? table(answer) : [element("h2", "", answer.boolean ? "Yes" : "No")]));
  } catch (error) {
    show();
    showFailure(results, error);
    const line = /\bline (\d+), column/.exec(error.message);
    if (line) selectLine(Number(line[1]));
  }
});
form.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());
$("#cancel").addEventListener("click", () => (ask.stop(), show(element("p", "empty", "The query was cancelled."))));
$("#download").addEventListener("click", () => form.reportValidity() && download("/parts/query", sent({ download: "on" })).catch(complain));

// What was typed stays as the first of the queries on offer, whichever other is chosen meanwhile.
const examples = $("#examples");
const own = examples.options[0];
function keepOwn(text) {
  Object.assign(own, { value: text, hidden: false, selected: true });
  localStorage.setItem("query", text);
}
if (localStorage.getItem("query")) keepOwn((form.query.value = localStorage.getItem("query")));
form.query.addEventListener("input", () => keepOwn(form.query.value));
examples.addEventListener("change", () => (form.query.value = examples.value));
const offerCurated = () => (form.curated.disabled = form.curated.parentElement.hidden = !("source" in form.graph.selectedOptions[0].dataset));
form.graph.addEventListener("change", offerCurated);
offerCurated();
$(".primary", form).disabled = false;
