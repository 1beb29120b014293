// The list of a run's proposals, and the card of the chosen one. The address always says where the reviewer is.
import { $, $$, address, latestOnly, part, showFailure } from "./page.js";

export const { run, stamp } = $("#review").dataset;
export const filters = $("#filters");
let page = {};
let facts = { total: 0, offset: 0 };

export const rows = () => $$("#rows li");
export const current = () => $("#rows [aria-selected=true]");
export const numberOf = (row) => Number(row.dataset.number);
export const rowOf = (number) => $(`#proposal-${number}`);
export const position = () => ({ page, number: current() && numberOf(current()) });
/** The chosen row's card, if that is the one in view. */
export const card = () => current() && $(`#card article[data-number="${numberOf(current())}"]`);

const fetchCard = latestOnly((signal, number) => part(address(["parts", "runs", run, "proposals", number]), signal));
let selecting;
export const select = (row) => (selecting = showRow(row));
/** Resolves when the chosen row's card is in view. */
export const selected = () => selecting;

async function showRow(row) {
  const moved = row !== current();
  current()?.removeAttribute("aria-selected");
  row?.setAttribute("aria-selected", "true");
  for (const button of $$(".detail footer button")) button.disabled = !row;
  document.dispatchEvent(new Event("chosen"));
  remember();
  if (!row) return fetchCard.stop(), $("#card").replaceChildren();
  row.parentElement.setAttribute("aria-activedescendant", row.id);
  row.scrollIntoView({ block: "nearest" });
  try {
    const html = await fetchCard(row.dataset.number);
    if (html === null) return;
    $("#card").innerHTML = html;
    if (moved) $("#card").scrollTop = 0;
    const { status } = card().dataset;
    mark(row, status, status === "pending" ? status : row.dataset.seen);
    card().classList.toggle("overtaken", row.dataset.seen !== row.dataset.status);
  } catch (error) {
    showFailure($("#card"), error);
  }
}

let again;
function remember(retry = true) {
  const query = { ...Object.fromEntries(new FormData(filters)), ...page };
  // Browsers refuse or ignore so many changes of address as a held key makes.
  clearTimeout(again);
  if (retry) again = setTimeout(remember, 2000, false);
  try {
    history.replaceState(null, "", address(["runs", run, "review"], query) + (current() ? `#${numberOf(current())}` : ""));
  } catch {}
}

/** A row's `seen` is the status that it was listed with, or that this reviewer gave it. */
export function mark(row, status, seen = row.dataset.seen) {
  Object.assign(row.dataset, { status, seen });
  $(".status", row).setAttribute("aria-label", status);
}

export function showCounts(counts) {
  const all = counts.accepted + counts.rejected + counts.pending;
  for (const status of ["accepted", "rejected", "pending"]) {
    $(`#${status}`).textContent = counts[status].toLocaleString("en");
    $(`.bar .${status}`)?.style.setProperty("width", `${(100 * counts[status]) / (all || 1)}%`);
  }
}

/** Shows the page at a mark. If that is empty, shows the first page or, with `orStay`, keeps this one. */
export async function load(at = {}, choose = (shown) => shown[0], orStay = false) {
  const chosen = Object.fromEntries(new FormData(filters));
  const fresh = document.createElement("div");
  fresh.innerHTML = await part(address(["parts", "runs", run, "rows"], { ...chosen, ...at }));
  if (!$("li", fresh) && (at.after || at.before)) return orStay ? select(current()) : load();
  $("#rows").replaceChildren(...fresh.children);
  [page, facts] = [at, JSON.parse($("#rows ol").dataset.facts)];
  const [first, last, total] = [facts.offset + 1, facts.offset + rows().length, facts.total].map((n) => n.toLocaleString("en"));
  $("#range").textContent = facts.total ? `${first}–${last} of ${total}` : "";
  $("[data-key=p]").disabled = !facts.offset;
  $("[data-key=n]").disabled = facts.offset + rows().length >= facts.total;
  const options = Object.entries(facts.relations).map(([iri, words]) => new Option(words, iri));
  filters.relation.replaceChildren(filters.relation.options[0], ...options);
  filters.relation.value = chosen.relation;
  $("#widen").textContent = chosen.number ? `Proposal ${chosen.number}` : `About ${facts.about}`;
  $("#widen").hidden = !(chosen.number || chosen.about);
  showCounts(facts.counts);
  select(choose(rows()) ?? rows()[0]);
}

export const returnTo = ({ page: at, number }) => load(at, () => rowOf(number));
export const nextPage = () => rows().length && load({ after: numberOf(rows().at(-1)) }, undefined, true);
export const previousPage = (choose) => facts.offset && load({ before: numberOf(rows()[0]) }, choose);

export function move(step, suits = () => true) {
  const at = rows().indexOf(current());
  const row = (step > 0 ? rows().slice(at + 1) : rows().slice(0, at).reverse()).find(suits);
  if (row) return void select(row);
  return step > 0 ? nextPage() : previousPage((shown) => shown.at(-1));
}

export function start() {
  const query = new URLSearchParams(location.search);
  const at = { after: query.get("after"), before: query.get("before") };
  return returnTo({ page: at, number: Number(location.hash.slice(1)) }).catch((error) => showFailure($("#rows"), error));
}
