// What this reviewer did in this tab, so that it can be undone, also after a reload.
import { many, notify, post, reviewer } from "./page.js";

const KEPT = 500;

export function actionsOn(...place) {
  // In another store, or a restored one, the same numbers are other decisions.
  const key = () => JSON.stringify(["actions", document.body.dataset.journal, ...place, reviewer()]);
  const all = () => JSON.parse(sessionStorage.getItem(key()) ?? "[]");
  const keep = (actions) => sessionStorage.setItem(key(), JSON.stringify(actions.slice(-KEPT)));
  const passOver = () => keep(all().slice(0, -1));
  return {
    any: () => all().length > 0,

    /** `action` has the words `what`, and where to go back to. If the answer gets lost, the receipt finds it. */
    async send(path, asked, action) {
      const [earlier, receipt] = [all(), crypto.getRandomValues(new Uint32Array(4)).join("-")];
      keep([...earlier, { ...action, receipt }]);
      try {
        const outcome = await post(path, { ...asked, receipt });
        keep([...earlier, { ...action, batch: outcome.batch, ...(outcome.words && { what: `“${outcome.words}”` }) }]);
        return outcome;
      } catch (error) {
        if (error.status < 500) keep(earlier);
        throw error;
      }
    },

    async undoLast(goBack) {
      const last = all().at(-1);
      if (!last) return notify("There is nothing to undo here.");
      if (!last.batch && !last.receipt) return passOver(), notify(`Nothing was undone: ${last.what} had changed nothing.`);
      const outcome = await post("/api/undo", { batch: last.batch, of_receipt: last.receipt }).catch((error) => {
        // One that is refused must not stand in the way of those before it.
        if (error.status < 500) passOver(), (error.message = `Could not undo ${last.what}. ${error.message}`);
        throw error;
      });
      passOver();
      await goBack(last);
      notify([`Undid ${last.what}${outcome.decided > 1 ? `: ${many(outcome.decided, "decision")}` : ""}.`, ...outcome.revised].join("\n"));
    },
  };
}
