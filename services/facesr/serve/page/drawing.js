// The dialog in which the analyst steps through a source and draws a box around a missed face.

import { attempt, button, clock, fill, h, labelled, openDialog, problem, select } from "./dom.js";
import { Scene } from "./scene.js";

export function openDrawing(base, manifest, revise, source = manifest.sources[0], index = 0, box = null) {
  const [dialog, scene, failed, time] = [openDialog("Mark a face"), new Scene(base), h("div"), h("b")];
  const stage = h("div.stage", {}, scene.element);
  const position = (type, ariaLabel) => h("input", { type, ariaLabel, min: 0, oninput: ({ target }) => go(+target.value, target) });
  const [slider, number] = [position("range", "Position"), position("number", "Frame")];
  const corners = ["Left", "Top", "Right", "Bottom"].map((ariaLabel) =>
    h("input", { type: "number", min: 0, ariaLabel, oninput: () => mark(corners.map((corner) => corner.valueAsNumber)) }),
  );
  const zoom = select([["", "Fit"], ...["1", "2", "4", "8"].map((factor) => [factor, `${factor}×`])], resize);
  const restore = button("Restore this face", send, ".primary");

  function send() {
    attempt(restore, failed, () => revise({ source: scene.shown.source, frame: scene.shown.index, box: scene.box }, dialog));
  }

  function resize() {
    const [width, height] = scene.size;
    const fit = Math.min(stage.clientWidth / width, stage.clientHeight / height);
    scene.element.style.width = `${Math.floor(width * (+zoom.value || fit))}px`;
    if (scene.box) scene.marker.scrollIntoView({ block: "center", inline: "center" });
  }

  async function go(to, typedIn) {
    const last = (source.files?.length ?? source.frames) - 1;
    index = Math.min(Math.max(Math.round(to), 0), last);
    for (const input of [slider, number]) if (input !== typedIn) Object.assign(input, { max: last, value: index });
    try {
      await scene.show(source, index);
      time.textContent = clock(scene.shown.time);
      fill(failed);
      resize();
      mark(scene.box);
    } catch (error) {
      fill(failed, problem(error));
    }
  }

  function mark(corner) {
    scene.mark(corner && corner[2] > corner[0] && corner[3] > corner[1] ? corner : null);
    restore.disabled = !scene.box || !scene.shown;
  }

  function place(corner) {
    corners.forEach((input, at) => (input.value = corner?.[at] ?? ""));
    mark(corner);
  }

  scene.element.onpointerdown = (down) => {
    const [x, y] = scene.pixelAt(down);
    scene.element.setPointerCapture(down.pointerId);
    scene.element.onpointermove = (move) => {
      const [toX, toY] = scene.pixelAt(move);
      place([Math.min(x, toX), Math.min(y, toY), Math.max(x, toX), Math.max(y, toY)]);
    };
  };
  scene.element.onlostpointercapture = () => (scene.element.onpointermove = null);

  function change({ target }) {
    source = manifest.sources[target.value];
    place(null);
    go(0);
  }
  const names = manifest.sources.map(({ name }, at) => [at, name]);
  const sources = names.length > 1 && labelled("Source", select(names, change, manifest.sources.indexOf(source)));
  const advice = "Drag a box from the forehead to the chin, or type its edges.";
  slider.classList.add("grow");
  fill(
    dialog,
    h("header.row", {}, h("h1.grow", {}, "Mark a face"), sources, labelled("Zoom", zoom), button("Close", () => dialog.close())),
    stage,
    h("div.row", {}, button("← Frame", () => go(index - 1)), slider, button("Frame →", () => go(index + 1)), labelled("Frame", number), time),
    h("div.row", {}, h("span.grow.quiet", {}, advice), corners.map((input) => labelled(input.ariaLabel, input)), restore),
    failed,
  ).showModal();
  go(index);
  resize();
  place(box?.map((edge, at) => Math.min(Math.max(Math.round(edge), 0), scene.size[at % 2])));
}
