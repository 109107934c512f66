// Shows one job: its progress, its faces, and the actions on it.

import { get, poll, request } from "./api.js";
import { attempt, button, counted, fill, h, openDialog, problem, state } from "./dom.js";
import { openDrawing } from "./drawing.js";
import { openFace } from "./face.js";
import { filters } from "./filters.js";
import { Grid } from "./grid.js";
import { showDoubtful, showPeople } from "./people.js";

export const title = ({ files }) => files[0].name + (files.length > 1 ? ` and ${files.length - 1} more` : "");

export function showCase(main, id, signal, onchange) {
  const base = `v1/jobs/${id}`;
  const [header, notes, waiting, failed, empty] = [h("header.row"), h("div"), h("div"), h("div"), h("div")];
  const [status, bar] = [h("p.quiet", { role: "status" }), h("progress", { ariaLabel: "Progress" })];
  const [filter, grid] = [filters(draw), new Grid(base, open)];
  const [people, doubtful] = [h("div"), h("div")];
  let job, manifest;
  let [faces, shown, cursor] = [new Map(), [], 0];

  function draw() {
    shown = filter.apply([...faces.values()]);
    grid.show(shown);
    filter.element.hidden = !faces.size;
    const none = { queued: "Waiting for its turn.", running: "No faces yet.", done: "No faces were found. If you see one, use “Mark a missed face”." };
    const words = faces.size ? "No face passes these filters." : none[job.state];
    fill(empty, !shown.length && words && state(words));
    const frames = job.progress && `${job.progress.source}: frame ${job.progress.frames.toLocaleString("en")}`;
    const expiry = job.expires && `kept until ${new Date(job.expires).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`;
    const what = job.state === "done" ? counted(faces.size, "face") : job.state[0].toUpperCase() + job.state.slice(1);
    status.textContent = [what, frames, job.progress && counted(faces.size, "face"), expiry].filter(Boolean).join(" · ");
  }

  function open(face) {
    const others = shown.some((other) => other.id === face.id) ? shown : [...faces.values()];
    openFace(base, others, face.id, manifest && { manifest, revise });
  }

  /** Restores a face by the analyst's choice, and opens the result. */
  async function revise(choice, dialog) {
    const face = await get(`${base}/faces`, { json: choice });
    faces.set(face.id, face);
    draw();
    if (!dialog.open) return;
    dialog.close();
    open(face);
  }

  function confirmDelete() {
    const [dialog, refused] = [openDialog("Delete", ".small"), h("div")];
    const remove = async () => {
      await request(base, { method: "DELETE" });
      location.hash = "#/";
      onchange();
    };
    const buttons = [button("Keep it", () => dialog.close()), button("Delete for good", ({ target }) => attempt(target, refused, remove), ".danger")];
    const words = "The uploaded footage, every picture and the record go from the server. This cannot be undone.";
    fill(dialog, h("h1", {}, `Delete ${title(job)}?`), h("p", {}, words), refused, h("div.row", {}, buttons)).showModal();
  }

  function drawHeader() {
    const cancel = ({ target }) => attempt(target, failed, () => request(`${base}/cancel`, { method: "POST" }));
    const actions = manifest
      ? [
          button("Mark a missed face", () => openDrawing(base, manifest, revise)),
          h("a.button", { href: `${base}/report.html`, target: "_blank" }, "Report"),
          h("a.button", { href: `${base}/result.zip`, download: "" }, "Download case"),
        ]
      : !job.ended && button("Cancel", cancel);
    fill(header, h("div.grow", {}, h("h1", {}, title(job)), status), actions, button("Delete", confirmDelete, ".danger"));
    const damaged = manifest?.sources.filter((source) => source.undecoded_packets || source.damaged_frames || source.ended_early);
    const damage = (source) => h("p.notice", {}, `${source.name} was not read whole. The report says what is missing.`);
    fill(notes, !job.ended && bar, job.errors.map(problem), damaged?.map(damage));
  }

  async function step() {
    const before = job?.state;
    job = await get(base);
    if (job.state === "done") {
      manifest = await get(`${base}/manifest.json`);
      faces = new Map(manifest.faces.map((face) => [face.id, face]));
      showPeople(people, base, manifest, open);
      showDoubtful(doubtful, base, manifest);
    } else if (job.state === "running") {
      // The job may end between the two requests.
      const early = await get(`${base}/faces?after=${cursor}`).catch(() => ({ faces: [], next: cursor }));
      for (const face of early.faces) faces.set(face.id, face);
      cursor = early.next;
    } else if (job.ended) {
      faces = new Map();
    }
    if (signal.aborted) return true;
    const { sources_done: done, sources, frames, expected_frames: expected } = job.progress ?? {};
    if (sources) bar.value = (done + (expected ? Math.min(frames / expected, 1) : 0)) / sources;
    if (!header.isConnected) fill(main, header, notes, waiting, failed, people, filter.element, empty, grid.element, doubtful);
    if (job.state !== before || manifest) drawHeader();
    if (before && job.state !== before) onchange();
    if (waiting.dataset.cause !== (waiting.dataset.cause = job.waiting ?? "")) {
      fill(waiting, job.waiting && h("p.notice", { role: "status" }, `This case is waiting, because ${job.waiting}. It will go on by itself.`));
    }
    fill(failed);
    draw();
    return Boolean(job.ended);
  }

  fill(main, state("Loading…"));
  poll(signal, 700, step, (error) => fill(header.isConnected ? failed : main, problem(error)));
}
