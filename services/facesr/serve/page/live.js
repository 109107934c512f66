// Shows the latest faces of each live camera.

import { get, poll } from "./api.js";
import { fill, h, problem, state } from "./dom.js";
import { openFace } from "./face.js";
import { Grid } from "./grid.js";

export function showLive(main, signal) {
  const [failed, list] = [h("div"), h("div", {}, state("Loading…"))];
  let [sections, drawn] = [new Map(), null];

  function section({ id, name }) {
    const base = `v1/cameras/${id}`;
    const made = { waiting: h("p.quiet", {}, "Nobody has passed yet."), grid: new Grid(base, (face) => openFace(base, [face], face.id)) };
    return { ...made, element: h("section", {}, h("h3", {}, name), made.waiting, made.grid.element) };
  }

  async function step() {
    const cameras = await get("v1/cameras");
    sections = new Map(cameras.map((camera) => [camera.id, sections.get(camera.id) ?? section(camera)]));
    for (const { id, faces } of cameras) {
      const { grid, waiting } = sections.get(id);
      grid.show(faces);
      grid.forgetHidden();
      waiting.hidden = faces.length > 0;
    }
    fill(failed);
    if (drawn === (drawn = [...sections.keys()].join())) return;
    const none = state("No camera is streaming. Start one with ", h("code", {}, "facesr stream rtsp://… --out case/"));
    fill(list, cameras.length ? [...sections.values()].map(({ element }) => element) : none);
  }

  const words = "These are the latest faces of each camera. The server stores none of them; the sender's folder has them all.";
  fill(main, h("h1", {}, "Live cameras"), h("p.quiet", {}, words), failed, list);
  poll(signal, 1500, step, (error) => fill(failed, problem(error)));
}
