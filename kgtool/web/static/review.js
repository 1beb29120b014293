// Deciding and undoing, by key or by click.
import { actionsOn } from "./actions.js";
import { $, $$, address, complain, latestOnly, many, notify, post, request, showFailure } from "./page.js";
import { card, current, filters, load, mark, move, nextPage, numberOf, position, previousPage } from "./queue.js";
import { returnTo, rowOf, run, select, selected, showCounts, stamp, start } from "./queue.js";
import { picker } from "./search.js";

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

const actions = actionsOn(run, stamp);
async function send(asked, what) {
  const outcome = await actions.send(address(["api", "runs", run, "decisions"]), { ...asked, stamp }, { what, ...position() });
  showCounts(outcome.counts);
  return outcome;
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

/** Decides on rows of the list, or on candidates of the card. The chosen row's reason goes with it. */
async function decideOn(items, action, more = {}) {
  const [chosen, numbers] = [position().number, items.map(numberOf)];
  const seen = rowOf(numbers[0])?.dataset.seen ?? items[0].dataset.status;
  const words = items.length > 1 ? many(items.length, "candidate") : `“${items[0].dataset.words ?? $(".statement", items[0]).textContent}”`;
  const asked = { action, numbers, why: reasons.get(chosen) ?? "", seen_as: seen, ...more };
  const outcome = await send(asked, `${more.instead ? "correct" : action}ing ${words}`).catch((error) => {
    select(current());
    throw error;
  });
  reasons.delete(chosen);
  // A proposal that was corrected is itself rejected.
  const status = more.instead && outcome.decided > 1 ? "rejected" : `${action}ed`;
  for (const row of numbers.map(rowOf).filter(Boolean)) mark(row, status, status);
  const told = [!outcome.decided && `That was ${action}ed already.`, ...outcome.revised, !outcome.counts.pending && "Every proposal is decided."];
  notify(told.filter(Boolean).join("\n"));
}

const onward = () => move(1, (row) => filters.status.value !== "pending" || row.dataset.seen === "pending");
const decide = (action, more) => current() && decideOn([current()], action, more).then(onward);
const candidates = async () => (await selected(), card() ? $$(".candidates li", card()) : []);

async function decideCandidate(item, action) {
  if (item) await decideOn([item], action), await select(current());
}

async function rejectRest() {
  const rest = (await candidates()).filter((item) => item.dataset.status === "pending");
  if (rest.length) await decideOn(rest, "reject", { seen_as: "pending" }), await onward();
}

async function undo() {
  const shown = card()?.dataset.status === current()?.dataset.seen && Number(card()?.dataset.decision);
  if (actions.any() || !shown) return actions.undoLast(returnTo);
  const outcome = await post("/api/undo", { decisions: [shown] });
  await returnTo(position());
  notify([`Undid ${outcome.undone[0]}.`, ...outcome.revised].join("\n"));
}

const instead = $("#instead form");
const answer = picker($(".field", instead));
function askForAnswer() {
  if (!current() || !$("[data-key=b]")) return;
  $(".quiet", instead).textContent = `In place of: ${$(".statement", current()).textContent}`;
  $(".failure", instead).replaceChildren();
  instead.reset();
  answer.clear();
  $("#instead").showModal();
}
instead.addEventListener("submit", (event) => {
  event.preventDefault();
  const [row, chosen, named] = [current(), answer.value(), answer.input.value];
  inTurn(async () => {
    if (!$("#instead").open) return;
    try {
      await decideOn([row], "accept", { [instead.also?.checked ? "also" : "instead"]: chosen });
    } catch (error) {
      return showFailure($(".failure", instead), error);
    }
    $("#instead").close();
    notify(`Accepted with ${named}.`);
    await onward();
  });
});

const byScore = $("#by-score form");
const bulk = () => Object.fromEntries([...new FormData(byScore)].filter(([, value]) => value));
const fetchDue = latestOnly(async (signal) => {
  const { action, threshold, expected_f1 } = bulk();
  return (await request(address(["api", "runs", run, "due"], { action, threshold, expected_f1 }), { signal })).json();
});
async function countDue() {
  const { threshold, expected_f1 } = bulk();
  byScore.threshold?.setCustomValidity(threshold || expected_f1 ? "" : "Give a score.");
  if (!byScore.checkValidity()) return fetchDue.stop(), $("#due").replaceChildren("Give a score from 0 to 1.");
  const count = await fetchDue().catch((error) => (showFailure($("#due"), error), null));
  if (count !== null) $("#due").textContent = `That is ${many(count, "pending proposal")}.`;
}

function askForScore() {
  byScore.why.value = reasons.get(position().number) ?? "";
  $("#due").replaceChildren();
  $("#by-score").showModal();
  byScore.threshold?.select();
  countDue();
}

async function decideByScore(asked) {
  notify("Deciding", "busy");
  const accepts = asked.action === "accept";
  const cut = asked.threshold ? `${accepts ? "from" : "below"} ${asked.threshold}` : asked.everything ? "all" : "by expected F1";
  const outcome = await send({ ...asked, skip_conflicts: true }, `${asked.action}ing ${cut}`);
  if (reasons.get(position().number) === asked.why) reasons.delete(position().number);
  const skipped = Object.keys(outcome.skipped).length;
  const done = `${accepts ? "Accepted" : "Rejected"} ${many(outcome.decided, "proposal")}.`;
  await load();
  notify(skipped ? `${done} Left ${skipped.toLocaleString("en")} pending that would add errors.` : done);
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
  b: askForAnswer,
  x: rejectRest,
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, async () => decideCandidate((await candidates())[digit - 1], "accept")])),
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
  const { key, overrule, verdict, proposal } = event.target.closest("[data-key], [data-overrule], [data-verdict], [data-proposal]")?.dataset ?? {};
  const row = proposal ? rowOf(proposal) : event.target.closest("#rows li");
  // The second click of two would fall on a proposal that nobody has seen.
  if (event.detail > 1 && (overrule || verdict || DECIDING.test(key))) return;
  if (key) press(key);
  if (overrule) inTurn(() => decide(overrule, { seen_as: card().dataset.status }));
  if (verdict) inTurn(() => decideCandidate(event.target.closest("li"), verdict));
  if (row) event.preventDefault(), inTurn(() => void select(row));
});
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("change", () => filters.reportValidity() && inTurn(load));
// After a choice by mouse, the next letter is meant for the queue.
filters.addEventListener("input", ({ target }) => target.matches("select:hover") && target.blur());
$("#widen").addEventListener("click", () => ((filters.about.value = filters.number.value = ""), inTurn(load)));
for (const field of $$("[name=action], [type=number]", byScore)) field.addEventListener("input", countDue);
byScore.addEventListener("submit", () => {
  const asked = bulk();
  inTurn(() => decideByScore(asked));
});

document.addEventListener("language", () => inTurn(() => returnTo(position())));

inTurn(start);
