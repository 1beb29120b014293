// Deciding and undoing, by key or by click.
import { $, $$, address, complain, latestOnly, many, notify, post, request, reviewer, showFailure } from "./page.js";
import { card, current, filters, load, mark, move, nextPage, numberOf, position, previousPage } from "./queue.js";
import { returnTo, rowOf, run, select, showCounts, stamp, start } from "./queue.js";

// Keys act in the order in which they were typed. After a failure, those typed ahead would hit the wrong row.
let turn = Promise.resolve();
let failures = 0;
function inTurn(action) {
  const failuresThen = failures;
  turn = turn.then(() => failuresThen === failures && action()).catch((error) => {
    failures += 1;
    complain(error);
  });
}

/** What this reviewer did in this tab, newest last. It outlasts a reload. */
const ACTIONS_KEPT = 500;
const actionsKey = () => JSON.stringify(["actions", run, stamp, reviewer()]);
const actions = () => JSON.parse(sessionStorage.getItem(actionsKey()) ?? "[]");
const keep = (all) => sessionStorage.setItem(actionsKey(), JSON.stringify(all.slice(-ACTIONS_KEPT)));

/** The action is noted before it is sent, with a receipt by which it is found if the answer gets lost. */
async function send(asked, what) {
  const [earlier, receipt] = [actions(), crypto.getRandomValues(new Uint32Array(4)).join("-")];
  const action = { what, ...position() };
  keep([...earlier, { ...action, receipt }]);
  try {
    const outcome = await post(address(["api", "runs", run, "decisions"]), { ...asked, stamp, receipt });
    keep([...earlier, { ...action, batch: outcome.batch }]);
    showCounts(outcome.counts);
    return outcome;
  } catch (error) {
    if (error.status < 500) keep(earlier);
    throw error;
  }
}

/** By the number of the proposal for which each was typed. */
const reasons = new Map();
const why = $("#why");
const showReason = () => document.activeElement !== why && (why.value = reasons.get(position().number) ?? "");
document.addEventListener("chosen", showReason);
why.addEventListener("input", () => {
  const typed = why.value;
  inTurn(() => void reasons.set(position().number, typed));
});

async function decide(action, more = {}) {
  const row = current();
  if (!row) return;
  const number = numberOf(row);
  const asked = { action, numbers: [number], why: reasons.get(number) ?? "", seen_as: row.dataset.seen, ...more };
  const outcome = await send(asked, `${action}ing “${$(".statement", row).textContent}”`).catch((error) => {
    select(row);
    throw error;
  });
  reasons.delete(number);
  mark(row, `${action}ed`, `${action}ed`);
  notify(!outcome.decided ? `That was ${action}ed already.` : outcome.counts.pending ? "" : "Every proposal is decided.");
  await move(1);
}

async function undo() {
  const last = actions().at(-1);
  const shown = card()?.dataset.status === current()?.dataset.seen && Number(card()?.dataset.decision);
  if (!last && !shown) return notify("There is nothing to undo here.");
  const passOver = () => keep(actions().slice(0, -1));
  if (last && !last.batch && !last.receipt) return passOver(), notify(`Nothing was undone: ${last.what} had changed nothing.`);
  const asked = last ? { batch: last.batch, receipt: last.receipt } : { decisions: [shown] };
  const outcome = await post("/api/undo", asked).catch((error) => {
    // One that is refused must not stand in the way of those before it.
    if (last && error.status < 500) passOver(), (error.message = `Could not undo ${last.what}. ${error.message}`);
    throw error;
  });
  passOver();
  await returnTo(last ?? position());
  notify(`Undid ${last?.what ?? `decision ${shown}`}${outcome.decided > 1 ? `: ${many(outcome.decided, "decision")}` : ""}.`);
}

const byScore = $("#by-score form");
const fetchDue = latestOnly(async (signal) => {
  const { action, threshold } = Object.fromEntries(new FormData(byScore));
  return (await request(address(["api", "runs", run, "due"], { action, threshold }), { signal })).json();
});
async function countDue() {
  if (!byScore.checkValidity()) return fetchDue.stop(), $("#due").replaceChildren("Give a score from 0 to 1.");
  const count = await fetchDue().catch((error) => (showFailure($("#due"), error), null));
  if (count !== null) $("#due").textContent = `That is ${many(count, "pending proposal")}.`;
}

function askForScore() {
  byScore.why.value = reasons.get(position().number) ?? "";
  $("#due").replaceChildren();
  $("#by-score").showModal();
  byScore.threshold.select();
  countDue();
}

async function decideByScore(asked) {
  notify("Deciding", "busy");
  const accepts = asked.action === "accept";
  const outcome = await send({ ...asked, skip_conflicts: true }, `${accepts ? "accepting from" : "rejecting below"} ${asked.threshold}`);
  if (reasons.get(position().number) === asked.why) reasons.delete(position().number);
  const skipped = Object.keys(outcome.skipped).length;
  const done = `${accepts ? "Accepted" : "Rejected"} ${many(outcome.decided, "proposal")}.`;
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
  t: askForScore,
  f: () => filters.status.focus(),
};
const DECIDING = /^[arux1-9]$/;

function press(key) {
  // At once, or the letters of a reason that is typed ahead would be taken for keys.
  if (key === "w") return why.focus();
  if (DECIDING.test(key)) why.value = "";
  inTurn(async () => {
    try {
      await KEYS[key]();
    } finally {
      showReason();
    }
  });
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if ($("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (key === "escape" || (key === "enter" && event.target.matches("input"))) event.target.blur();
  } else if (key === "w" || Object.hasOwn(KEYS, key)) {
    event.preventDefault();
    // A key that is held down may move, but never decide.
    if (!(event.repeat && DECIDING.test(key))) press(key);
  } else if (event.repeat && key === "enter") event.preventDefault();
});
document.addEventListener("click", (event) => {
  const { key, overrule, proposal } = event.target.closest("[data-key], [data-overrule], [data-proposal]")?.dataset ?? {};
  const row = proposal ? rowOf(proposal) : event.target.closest("#rows li");
  // The second click of two would fall on a proposal that nobody has seen.
  if (event.detail > 1 && (overrule || DECIDING.test(key))) return;
  if (key) press(key);
  if (overrule) inTurn(() => decide(overrule, { seen_as: card().dataset.status }));
  if (row) event.preventDefault(), inTurn(() => void select(row));
});
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("change", () => filters.reportValidity() && inTurn(load));
// After a choice by mouse, the next letter is meant for the queue.
filters.addEventListener("input", ({ target }) => target.matches("select:hover") && target.blur());
$("#widen").addEventListener("click", () => ((filters.about.value = filters.number.value = ""), inTurn(load)));
for (const field of $$("[name=action], [name=threshold]", byScore)) field.addEventListener("input", countDue);
byScore.addEventListener("submit", () => {
  const asked = Object.fromEntries(new FormData(byScore));
  inTurn(() => decideByScore(asked));
});

inTurn(start);
