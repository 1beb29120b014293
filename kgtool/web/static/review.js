import { $, address, latestOnly, notify, part, post, request, showFailure } from "./page.js";

const { run, stamp } = $("#review").dataset;
const filters = $("#filters");
const dialog = $("#by-score");
/** What this page decided, newest last: the batch, and the page and row to go back to on undo. */
const history = [];
let page = {};
let facts = { total: 0, offset: 0 };

const rows = () => [...document.querySelectorAll("#rows li")];
const current = () => $("#rows [aria-selected=true]");
const numberOf = (row) => Number(row.dataset.number);
const many = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Keys act in the order in which they were typed. After a failure, those typed ahead would hit the wrong row.
let turn = Promise.resolve();
let failures = 0;
function inTurn(action) {
  const failuresThen = failures;
  turn = turn.then(() => failuresThen === failures && action()).catch((error) => {
    failures += 1;
    notify(error.message, "failure");
  });
}

const fetchCard = latestOnly((number) => part(address(["parts", "runs", run, "proposals", number])));
async function select(row) {
  current()?.removeAttribute("aria-selected");
  for (const button of document.querySelectorAll(".detail button")) button.disabled = !row;
  if (!row) return $("#card").replaceChildren();
  row.setAttribute("aria-selected", "true");
  row.parentElement.setAttribute("aria-activedescendant", row.id);
  row.scrollIntoView({ block: "nearest" });
  try {
    const html = await fetchCard(row.dataset.number);
    if (html === null || row !== current()) return;
    $("#card").innerHTML = html;
    $("#card").scrollTop = 0;
    mark(row, $("#card article").dataset.status);
  } catch (error) {
    showFailure($("#card"), error);
  }
}

function mark(row, status) {
  row.dataset.status = status;
  $(".status", row).setAttribute("aria-label", status);
}

function showCounts(counts) {
  const all = counts.accepted + counts.rejected + counts.pending;
  for (const [status, count] of Object.entries(counts)) {
    $(`#${status}`).textContent = count.toLocaleString("en");
    $(`.bar .${status}`)?.style.setProperty("width", `${(100 * count) / (all || 1)}%`);
  }
}

/** Shows the page at a mark. If that is empty, shows the first page or, with `orStay`, keeps this one. */
async function load(at = {}, choose = (shown) => shown[0], orStay = false) {
  const chosen = Object.fromEntries(new FormData(filters));
  const fresh = document.createElement("div");
  fresh.innerHTML = await part(address(["parts", "runs", run, "rows"], { ...chosen, ...at }));
  if (!$("li", fresh) && (at.after || at.before)) return orStay ? select(current()) : load();
  $("#rows").replaceChildren(...fresh.children);
  window.history.replaceState(null, "", address(["runs", run, "review"], chosen));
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

const reload = (at, number) => load(at, (shown) => shown.find((row) => numberOf(row) === number));
const nextPage = () => rows().length && load({ after: numberOf(rows().at(-1)) }, undefined, true);
const previousPage = (choose) => facts.offset && load({ before: numberOf(rows()[0]) }, choose);

function move(step) {
  const row = current() && rows()[rows().indexOf(current()) + step];
  if (row) return void select(row);
  return step > 0 ? nextPage() : previousPage((shown) => shown.at(-1));
}

async function decide(action) {
  const row = current();
  if (!row) return;
  const number = numberOf(row);
  const asked = { action, numbers: [number], why: $("#why").value, seen_as: row.dataset.status, stamp };
  const outcome = await post(address(["api", "runs", run, "decisions"]), asked).catch((error) => {
    select(row);
    throw error;
  });
  if (outcome.batch) history.push({ batch: outcome.batch, page, number });
  $("#why").value = "";
  notify("");
  mark(row, `${action}ed`);
  showCounts(outcome.counts);
  if (!outcome.counts.pending) notify("Every proposal is decided.");
  await move(1);
}

async function undo() {
  const last = history.at(-1);
  // The card in view may still be that of the row before.
  if (!last) await select(current());
  const card = $("#card article")?.dataset;
  const shown = card?.number === current()?.dataset.number && Number(card?.decision);
  if (!last && !shown) return notify("There is nothing to undo here. Choose a decided proposal first.");
  const outcome = await post("/api/undo", last ? { batch: last.batch } : { decisions: [shown] }).catch((error) => {
    // Somebody else has undone it already.
    if (error.status === 400) history.pop();
    throw error;
  });
  history.pop();
  notify(`Undid ${many(outcome.decided, "decision")}.`);
  await reload(last?.page ?? page, last?.number ?? numberOf(current()));
}

const byScore = () => {
  const { action, threshold } = Object.fromEntries(new FormData($("form", dialog)));
  return { action, threshold };
};
const fetchDue = latestOnly(async () => (await request(address(["api", "runs", run, "due"], byScore()))).json());
async function countDue() {
  if (!$("form", dialog).checkValidity()) return $("#due").replaceChildren("Give a score from 0 to 1.");
  const count = await fetchDue().catch((error) => (showFailure($("#due"), error), null));
  if (count !== null) $("#due").textContent = `That is ${many(count, "pending proposal")}.`;
}

async function decideByScore(asked) {
  notify("Deciding", "busy");
  const outcome = await post(address(["api", "runs", run, "decisions"]), { ...asked, skip_conflicts: true, stamp });
  if (outcome.batch) history.push({ batch: outcome.batch, page: {} });
  const skipped = Object.keys(outcome.skipped).length;
  const done = `${asked.action === "accept" ? "Accepted" : "Rejected"} ${many(outcome.decided, "proposal")}.`;
  await load();
  notify(skipped ? `${done} Left ${skipped.toLocaleString("en")} pending that would break the vocabulary.` : done);
}

const KEYS = {
  a: () => decide("accept"),
  r: () => decide("reject"),
  j: () => move(1),
  k: () => move(-1),
  arrowdown: () => move(1),
  arrowup: () => move(-1),
  n: nextPage,
  p: () => previousPage(),
  u: undo,
  t: () => (dialog.showModal(), dialog.querySelector("input").select(), void countDue()),
  w: () => $("#why").focus(),
  f: () => filters.status.focus(),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (key === "escape" || (key === "enter" && event.target.matches("input"))) event.target.blur();
  } else if (Object.hasOwn(KEYS, key)) {
    event.preventDefault();
    // A key that is held down may move, but never decide.
    if (!(event.repeat && "aru".includes(key))) inTurn(KEYS[key]);
  }
});
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-key]");
  const link = event.target.closest("[data-proposal]");
  const row = link ? $(`#proposal-${link.dataset.proposal}`) : event.target.closest("#rows li");
  if (button) inTurn(KEYS[button.dataset.key]);
  if (row) event.preventDefault(), inTurn(() => void select(row));
});
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("change", () => filters.reportValidity() && inTurn(load));
// After a choice by mouse, the next letter is meant for the queue.
filters.addEventListener("input", ({ target }) => target.matches("select:hover") && target.blur());
$("#widen").addEventListener("click", () => ((filters.about.value = filters.number.value = ""), inTurn(load)));
dialog.addEventListener("input", countDue);
dialog.addEventListener("submit", () => {
  const asked = byScore();
  inTurn(() => decideByScore(asked));
});
$("#cancel").addEventListener("click", () => dialog.close());

inTurn(() => load().catch((error) => showFailure($("#rows"), error)));
