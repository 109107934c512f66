// Builds elements. Text only ever goes in as text, so no name can become markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  Object.assign(element, properties);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export const labelled = (text, control) => h("label", {}, text, control);
export const button = (text, onclick, kind = "") => h(`button${kind}`, { type: "button", onclick }, text);
export const state = (...text) => h("p.state", { role: "status" }, ...text);
export const problem = (error) => h("p.error", { role: "alert" }, sentence(error.message ?? error));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text.replace(/^the\b/, "The").replace(/([^.])$/, "$1.");

/** `options` are pairs of a value and its text. */
export function select(options, onchange, value) {
  const items = options.map(([optionValue, text]) => h("option", { value: optionValue, selected: optionValue === value }, text));
  return h("select", { onchange }, items);
}

/** Formats a time as the report does, for example 1:02:03.40. */
export function clock(seconds) {
  const hundredths = Math.round(Math.abs(seconds) * 100);
  const two = (value) => String(Math.floor(value)).padStart(2, "0");
  const rest = `${two((hundredths / 6000) % 60)}:${two((hundredths / 100) % 60)}.${two(hundredths % 100)}`;
  return `${seconds < 0 ? "-" : ""}${Math.floor(hundredths / 360000)}:${rest}`;
}

export function openDialog(label, kind = "") {
  const dialog = h(`dialog${kind}`, { ariaLabel: label, onclose: () => dialog.remove() });
  document.body.append(dialog);
  return dialog;
}

/** Runs a button's action with the button disabled, and shows any failure in `where`. */
export async function attempt(control, where, work) {
  control.disabled = true;
  fill(where);
  try {
    await work();
  } catch (error) {
    fill(where, problem(error));
  } finally {
    control.disabled = false;
  }
}
