// The editor's own changes to the concept in the pane.
import { actionsOn } from "./actions.js";
import { $, $$, address, element, notify, showFailure, showLanguages } from "./page.js";
import { picker } from "./search.js";
import { chosenIri, name, refresh } from "./tree.js";

const dialog = $("#edit");
const form = $("form", dialog);
const other = picker($("[data-field=other]"));
const actions = actionsOn(name);
/** What is sent besides the form's fields, and the labels of the fields in use. */
let [asked, labels] = [{}, {}];

const FORMS = {
  "add-top": () => ["New concept", { act: "add" }, { text: "Label", language: true, other: "Parent, if it has one", iri: true }],
  add: ({ iri, label }) => [`New concept under ${label}`, { act: "add", other: iri }, { text: "Label", language: true, iri: true }],
  rename: ({ label }) => [`Rename ${label}`, { act: "rename" }, { text: "Preferred label", language: true }, "The old label in that language stays as a synonym."],
  move: ({ label }) => [`Move ${label}`, { act: "move" }, { other: "New parent", leaves: true }],
  merge: ({ label }) => [`Merge ${label}`, { act: "merge" }, { other: "Into" }, "That concept gets its labels, links and mappings, and this one is deprecated."],
  deprecate: ({ label }) => [`Deprecate ${label}`, { act: "deprecate" }, { other: "Replacement, if it has one" }, "Its children go to its replacement, or else to its parents."],
  state: ({ label }) => [`Add to ${label}`, { act: "state" }, { predicate: true, property: true, text: "Text", language: true, other: "Concept" }],
  retype: ({ label }, { heading, predicate, statement }) => [`${heading} of ${label}`, { act: "state", predicate, statement }, { text: "Text", language: true }],
};

function showFields() {
  const { value, dataset } = form.predicate.selectedOptions[0];
  const [isLink, isAddress] = ["link" in dataset, /Match$/.test(value)];
  const suits = labels.predicate ? { property: !value, other: isLink, text: !isLink, language: !(isLink || isAddress || /notation$/.test(value)) } : {};
  for (const place of $$("[data-field]", form)) {
    const { field } = place.dataset;
    place.hidden = !labels[field] || suits[field] === false;
    for (const control of $$("input, select, textarea", place)) control.disabled = place.hidden;
    if (typeof labels[field] === "string") $("label", place).textContent = field === "text" && labels.predicate && isAddress ? "IRI" : labels[field];
  }
  other.input.required = !/if it has one/.test(labels.other);
}

function open(act, row) {
  const concept = $("#concept article")?.dataset ?? {};
  const [title, fixed, fields, hint] = FORMS[act](concept, row?.dataset);
  [asked, labels] = [{ concept: concept.iri, ...fixed }, fields];
  form.reset();
  other.clear();
  $("#edit-title").textContent = title;
  Object.assign($("#edit-hint"), { textContent: hint, hidden: !hint });
  $(".failure", form).replaceChildren();
  form.language.value = row ? row.dataset.language : (concept.language ?? $("#language")?.value ?? "");
  // The label that is shown may stand in for one that the reader's language lacks.
  if (act === "rename" && !row) form.language.value = concept.labelLanguage;
  form.text.value = row ? $(".text", row).textContent : act === "rename" ? concept.label : "";
  $("#languages").replaceChildren(...$$("#language option").map(({ text, value }) => new Option(text, value)));
  const parents = $$("#concept dd[data-predicate$='#broader']:not([data-statement='']) > [data-concept]");
  $("#leaves").replaceChildren(...parents.map((parent) => {
    const choice = element("label", "", ` Take it out of ${parent.textContent}`);
    choice.prepend(Object.assign(element("input"), { type: "checkbox", name: "leaves", value: parent.dataset.concept, checked: true }));
    return choice;
  }));
  showFields();
  dialog.showModal();
  const first = $(":is(input, select, textarea):enabled", form);
  first.focus();
  if (!row) first.select?.();
}

async function send(change) {
  const outcome = await actions.send(address(["api", "vocabularies", name, "edits"]), change, { what: "the last edit", concept: chosenIri() });
  await showChanged(outcome.concepts[0] ?? (change.act === "merge" && change.other.includes(":") ? change.other : chosenIri()));
  notify(outcome.decided ? `${outcome.words}. U undoes it.` : "The vocabulary has that already.");
}

async function showChanged(iri, options) {
  dialog.close();
  await refresh(iri, options);
  $("#search").dispatchEvent(new Event("input"));
  showLanguages();
}

form.predicate.addEventListener("change", showFields);
form.text.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) event.preventDefault(), form.requestSubmit();
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [typed, save] = [new FormData(form), $(".primary", form)];
  if (save.disabled) return;
  const change = { ...Object.fromEntries(typed), other: other.input.disabled ? "" : other.value(), leaves: typed.getAll("leaves"), ...asked };
  change.predicate ||= change.property;
  // To leave none of its parents is to gain one more.
  if (change.act === "move" && !change.leaves.length) Object.assign(change, { act: "state", predicate: "broader" });
  save.disabled = true;
  await send(change).catch((error) => showFailure($(".failure", form), error));
  save.disabled = false;
});

export function act(kind, row) {
  if (kind === "undo") return actions.undoLast(({ concept }) => showChanged(concept, { replace: true }));
  return kind === "retract" ? send({ act: kind, statement: row.dataset.statement }) : open(kind, row);
}
