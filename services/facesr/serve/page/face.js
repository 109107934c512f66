// The dialog that shows one face: its pictures, its source frames, the whole frame, and its record.

import { get } from "./api.js";
import { attempt, button, clock, fill, h, openDialog, problem } from "./dom.js";
import { openDrawing } from "./drawing.js";
import { anchorOf } from "./grid.js";
import { pictures } from "./pictures.js";
import { Scene } from "./scene.js";

const LEAD = "A restored picture is an investigative lead, not an identification.";

/** `result` holds the manifest and `revise` once the job is done. Without it, only the pictures are shown. */
export function openFace(base, faces, id, result) {
  const dialog = openDialog("Face");
  const [heading, actions, body, view] = [h("h1.grow"), h("span.row"), h("div.columns"), {}];
  const [previous, next] = [button("← Previous", () => show(current - 1)), button("Next →", () => show(current + 1))];
  let current, loading;

  function show(index) {
    if (!faces[index]) return;
    const face = faces[(current = index)];
    [previous.disabled, next.disabled] = [current === 0, current === faces.length - 1];
    heading.textContent = `Face ${face.id} at ${clock(anchorOf(face).time_s)}`;
    fill(actions, result && h("a.button", { href: `${base}/faces/${face.id}/result.zip`, download: "" }, "Download face"));
    const parts = result && [sourceFrames(base, face, (choice) => result.revise(choice, dialog)), wholeFrame(base, face, result, dialog)];
    fill(
      body,
      h("div", {}, pictures(base, face, view), parts?.[0].content),
      h("div", {}, parts?.[1].content, h("h2", {}, "Record"), facts(face), h("p.notice", {}, LEAD)),
    );
    if (!dialog.contains(document.activeElement) || document.activeElement.disabled) dialog.focus();
    // Holding an arrow key down must not make the server decode frames for every face that flashes by.
    clearTimeout(loading);
    loading = setTimeout(() => parts?.forEach((part) => part.load()), 120);
  }

  dialog.tabIndex = -1;
  dialog.onkeydown = ({ key, target }) => {
    if (!target.matches("input, select, .pane") && ["ArrowLeft", "ArrowRight"].includes(key)) show(current + (key === "ArrowLeft" ? -1 : 1));
  };
  fill(dialog, h("header.row", {}, heading, previous, next, actions, button("Close", () => dialog.close())), body);
  show(faces.findIndex((face) => face.id === id));
  dialog.showModal();
}

function facts(face) {
  const choice = face.revision?.choice;
  const changes = choice && [
    choice.face ? `From face ${choice.face}` : "A box drawn by hand",
    choice.leave_out.length && `without frame ${choice.leave_out.join(", ")}`,
    choice.anchor !== null && `anchored on frame ${choice.anchor}`,
    face.revision.by && `by ${face.revision.by}`,
    new Date(face.revision.made).toLocaleString(),
  ];
  const rows = {
    Source: face.source,
    Seen: `${clock(face.first_time_s)} to ${clock(face.last_time_s)}`,
    Size: `${Math.round(face.size_px)} px${face.padded ? ", at the picture's edge" : ""}`,
    Quality: face.quality.toFixed(2),
    "Detector's score": face.score.toFixed(2),
    Fidelity: face.fidelity_db && `${face.fidelity_db.toFixed(1)} dB against the anchor`,
    Revised: changes?.filter(Boolean).join(", "),
  };
  return h("dl", {}, Object.entries(rows).map(([name, text]) => text && [h("dt", {}, name), h("dd", {}, text)]));
}

function wholeFrame(base, face, { manifest, revise }, dialog) {
  const [scene, failed, anchor] = [new Scene(base), h("div"), anchorOf(face)];
  const source = manifest.sources.find(({ name }) => name === face.source);
  scene.element.style.aspectRatio = `${source.width} / ${source.height}`;
  const enlarge = () => (dialog.close(), openDrawing(base, manifest, revise, source, face.anchor, anchor.box));
  function load() {
    scene.show(source, face.anchor, anchor.field).catch((error) => fill(failed, problem(error)));
    scene.mark(anchor.box);
  }
  const content = [h("h2", {}, `Whole frame ${face.anchor}`), scene.element, failed, h("p", {}, button("Open this frame", enlarge))];
  return { content, load };
}

function sourceFrames(base, face, revise) {
  const failed = h("div");
  const rows = face.frames.map((frame) => ({
    frame,
    image: h("img", { alt: "" }),
    used: h("input", { type: "checkbox", checked: true, ariaLabel: `Use frame ${frame.index}` }),
    anchor: h("input", { type: "radio", name: "anchor", checked: frame.index === face.anchor, ariaLabel: `Anchor on frame ${frame.index}` }),
  }));
  const chosen = () => {
    const anchor = rows.find((row) => row.anchor.checked).frame.index;
    const left = new Set(rows.filter((row) => !row.used.checked).map((row) => row.frame.index));
    return { face: face.id, leave_out: [...left], anchor: anchor === face.anchor ? null : anchor };
  };
  const again = button("Restore again", () => attempt(again, failed, () => revise(chosen())), ".primary");
  function onchange() {
    for (const { used, anchor } of rows) if ((used.disabled = anchor.checked)) used.checked = true;
    again.disabled = !chosen().leave_out.length && chosen().anchor === null;
  }
  onchange();

  const figure = ({ frame, image, used, anchor }) =>
    h(
      "figure",
      {},
      image,
      h("label", {}, used, ` Frame ${frame.index}`),
      h("label", {}, anchor, " Anchor"),
      frame.agreement !== null && h("small", {}, `agrees ${frame.agreement.toFixed(2)}`),
    );
  async function load() {
    try {
      for (const { index, field, png } of await get(`${base}/faces/${face.id}/frames`)) {
        const { image } = rows.find(({ frame }) => frame.index === index && frame.field === field);
        Object.assign(image, { src: `data:image/png;base64,${png}`, alt: `Frame ${index}` });
      }
    } catch (error) {
      fill(failed, problem(error));
    }
  }
  const advice = h("span.quiet", {}, "Leave a frame out, or choose another anchor. This face is kept, and a new one is added.");
  const content = [h("h2", {}, "Source frames"), h("div.strip", { onchange }, rows.map(figure)), h("div.row", {}, again, advice), failed];
  return { content, load };
}
