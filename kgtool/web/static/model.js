import { $, element, latestOnly, request, showFailure } from "./page.js";

const form = $("#try");
const results = $("#results");
const suggest = latestOnly(async (signal) => {
  const body = new URLSearchParams(new FormData(form));
  return (await request(form.dataset.address, { method: "POST", body, signal })).json();
});

function table(subjects) {
  const made = document.createElement("table");
  for (const { label, uri, score } of subjects) {
    const row = made.insertRow();
    row.insertCell().append(element("b", "", label), element("br"), element("code", "quiet", uri));
    row.append(element("td", "number", score.toFixed(2)));
  }
  return made;
}

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  results.hidden = false;
  results.replaceChildren(element("p", "empty busy", "Asking the model"));
  try {
    const answer = await suggest();
    if (answer) results.replaceChildren(answer.results.length ? table(answer.results) : element("p", "empty", "The model suggests nothing."));
  } catch (error) {
    showFailure(results, error);
  }
});
if (form) $("button", form).disabled = false;
