// Shows a whole frame of a source, with a box on it.

import { request } from "./api.js";
import { h } from "./dom.js";

export class Scene {
  #wanted;
  #loading;

  constructor(base) {
    this.base = base;
    this.image = h("img", { alt: "" });
    this.marker = h("div.box", { hidden: true });
    this.element = h("div.scene", { role: "img", ariaLabel: "The whole frame" }, this.image, this.marker);
  }

  /** Resolves once the most recently requested frame is showing. Frames requested in between are skipped. */
  show(source, index, field) {
    this.#wanted = { source: source.name, index, field: field ?? 0 };
    this.size ??= [source.width, source.height];
    this.element.style.aspectRatio = this.size.join(" / ");
    return (this.#loading ??= this.#load().finally(() => (this.#loading = null)));
  }

  async #load() {
    this.element.ariaBusy = "true";
    for (let asked; asked !== this.#wanted; ) {
      asked = this.#wanted;
      const reply = await request(`${this.base}/frame?${new URLSearchParams(asked)}`);
      const url = URL.createObjectURL(await reply.blob());
      this.image.src = url;
      await this.image.decode().finally(() => URL.revokeObjectURL(url));
      this.shown = { ...asked, time: +reply.headers.get("Frame-Time") };
    }
    this.size = [this.image.naturalWidth, this.image.naturalHeight];
    this.element.style.aspectRatio = this.size.join(" / ");
    this.element.ariaBusy = "false";
    this.mark(this.box);
  }

  mark(box) {
    this.box = box;
    this.marker.hidden = !box;
    if (!box) return;
    const [x1, y1, x2, y2] = box.map((value, at) => (100 * value) / this.size[at % 2]);
    this.marker.style.inset = `${y1}% ${100 - x2}% ${100 - y2}% ${x1}%`;
  }

  /** Returns the coordinates of the frame's pixel that is under a pointer. */
  pixelAt({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    const shares = [(clientX - left) / width, (clientY - top) / height];
    return shares.map((share, axis) => Math.round(Math.min(Math.max(share, 0), 1) * this.size[axis]));
  }
}
