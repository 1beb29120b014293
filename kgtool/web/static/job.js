// The form that starts a job, and the page that watches it.
import { $, complain, element, filled, noteOnNextPage, post, request, showFailure } from "./page.js";

const WORDS = { waiting: "Waiting for other jobs", running: "Running", done: "Done", failed: "Failed", cancelled: "Cancelled" };

function offer(form) {
  const busy = (is) => ([$(".primary", form).disabled, $("progress").hidden] = [is, !is]);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    $(".failure", form).replaceChildren();
    busy(true);
    try {
      const { id } = await (await request(form.dataset.address, { method: "POST", body: filled(form) })).json();
      location.assign(`/jobs/${id}`);
    } catch (error) {
      showFailure($(".failure", form), error);
      busy(false);
    }
  });
  busy(false);
}

async function watch(address, pause = 100) {
  const job = await (await request(address)).json();
  const going = ["waiting", "running"].includes(job.state);
  $("#state").textContent = `${WORDS[job.state]} · ${Math.floor(job.seconds / 60)}:${String(job.seconds % 60).padStart(2, "0")}`;
  Object.assign($("#lines"), { textContent: job.lines.join("\n"), hidden: !job.lines.length }).scrollTop = $("#lines").scrollHeight;
  $("progress").hidden = $("#cancel").hidden = !going;
  if (job.progress !== null) $("progress").value = job.progress;
  if (going) return new Promise((go) => setTimeout(go, pause)).then(() => watch(address, Math.min(1.2 * pause, 1000)));
  if (job.result) return noteOnNextPage(job.warnings), location.replace(job.result);
  if (job.state === "failed") return showFailure($("#outcome"), new Error(job.error));
  const words = job.state === "done" ? "The job found nothing to propose." : "Whatever it had stored is kept. Start the same job again, and it goes on from there.";
  $("#outcome").replaceChildren(element("p", "", words));
}

if ($("#start")) offer($("#start"));
else {
  const { address } = $("#job").dataset;
  $("#cancel").addEventListener("click", () => post(`${address}/cancel`).catch(complain));
  watch(address).catch((error) => showFailure($("#outcome"), error));
}
