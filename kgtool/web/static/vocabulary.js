// Keys and clicks on a vocabulary's page.
import { act } from "./edit.js";
import { $, $$, complain, showFailure } from "./page.js";
import { searchAsTyped, showMore } from "./search.js";
import { chosenIri, fetchPart, refresh, reveal, show, shown, unfold } from "./tree.js";

const searched = searchAsTyped($("#search"), $("#matches"), fetchPart);
$("#matches").addEventListener("found", () => {
  const returns = $("#tree").hidden && $("#matches").hidden;
  $("#tree").hidden = !$("#matches").hidden;
  if (returns) reveal().catch(complain);
});

// Edits and undos take turns, so that each undo finds the list of actions as the one before left it.
let turn = Promise.resolve();
const inTurn = (action) => (turn = turn.then(shown).then(action).catch(complain));

async function clicked(button, clicks) {
  if (button.matches(".fold")) return unfold(button.closest("li"), button.ariaExpanded !== "true");
  if (button.matches(".more")) return showMore(button, fetchPart);
  if (button.dataset.concept) return show(button.dataset.concept, button.closest(".branch"));
  // The second click of two would remove whatever has moved up into that place.
  if (button.dataset.act && clicks < 2) inTurn(() => act(button.dataset.act, button.closest("dd")));
}

function walk(event) {
  const item = event.target.closest("#tree li");
  if (event.key === "ArrowRight" || event.key === "ArrowLeft") return item && unfold(item, event.key === "ArrowRight");
  const twigs = $$("#vocabulary .tree .twig").filter((each) => each.offsetParent);
  const from = twigs.includes(event.target) ? event.target : $(".chosen .twig");
  const next = twigs[twigs.indexOf(from) + (event.key === "ArrowDown" ? 1 : -1)];
  next?.focus();
  // Walking down a list is one step for Back.
  return next && show(next.dataset.concept, next.closest(".branch"), { replace: Boolean(from) });
}

async function pressed(event) {
  const [typing, searching] = [event.target.matches("input, select"), event.target === $("#search")];
  if (searching && event.key === "Enter") return await searched(), $("#matches .twig")?.focus(), $("#matches .twig")?.click();
  if (searching && event.key === "Escape") return event.target.blur();
  if (event.key.startsWith("Arrow") && (!typing || (searching && event.key === "ArrowDown"))) return event.preventDefault(), await searched(), walk(event);
  if (typing || event.repeat) return;
  if (event.key === "/") return event.preventDefault(), $("#search").select();
  if (!/^[a-z]$/i.test(event.key)) return;
  event.preventDefault();
  inTurn(() => {
    const button = $(`[data-key=${event.key.toLowerCase()}]`);
    return button && act(button.dataset.act);
  });
}

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button:not(dialog *)");
  if (button) clicked(button, detail).catch(complain);
});
document.addEventListener("keydown", (event) => {
  if (!($("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey)) pressed(event).catch(complain);
});
document.addEventListener("language", () => inTurn(() => refresh().then(() => $("#search").dispatchEvent(new Event("input")))));
addEventListener("popstate", () => show(chosenIri()));

$("#search").disabled = false;
inTurn(() => refresh().catch((error) => showFailure($("#tree"), error)));
