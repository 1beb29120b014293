import { $$, complain, fill, many, notify, post } from "./page.js";

async function undo(button) {
  button.disabled = true;
  const outcome = await post("/api/undo", JSON.parse(button.dataset.undo)).finally(() => $$("main [data-part]").map(fill));
  const what = outcome.decided === 1 ? outcome.undone[0] : many(outcome.decided, "decision");
  notify([`Undid ${what}.`, ...outcome.revised].join("\n"));
}

document.addEventListener("click", ({ target, detail }) => {
  // The second click of two would fall on whatever has moved into that place.
  if (target.dataset.undo && detail < 2) undo(target).catch(complain);
});
