// The page's shell, which lists the cases, uploads files, signs in, and routes to a view.

import { get, poll, request, submit } from "./api.js";
import { showCase, title } from "./case.js";
import { attempt, button, counted, fill, h, labelled, problem } from "./dom.js";
import { showLive } from "./live.js";

const [main, jobs, files, session] = ["main", "#jobs", "#files", "#session"].map((it) => document.querySelector(it));
const PAGE_SIZE = 50;
let view = new AbortController();
let listing = new AbortController();
let casesWanted = PAGE_SIZE;

function leaveView() {
  view.abort();
  view = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function route() {
  leaveView();
  const id = location.hash.match(/^#\/jobs\/([0-9a-f]+)$/)?.[1];
  if (id) showCase(main, id, view.signal, listJobs);
  else if (location.hash === "#/live") showLive(main, view.signal);
  else showStart();
  markCurrent();
}

function markCurrent() {
  for (const link of document.querySelectorAll("nav a[href]:not(.brand)")) link.ariaCurrent = link.hash === location.hash ? "page" : null;
}

function showStart(error) {
  const words = "Each person who passes gets one still, with a record of the frames that it came from.";
  const choose = button("Choose files…", () => files.click(), ".primary");
  fill(main, h("section.drop", {}, h("h1", {}, "Drop videos or photos here"), h("p.quiet", {}, words), choose, error && problem(error)));
}

async function upload(chosen) {
  if (!chosen.length) return;
  history.pushState(null, "", "#/");
  leaveView();
  const [bar, { signal }] = [h("progress", { ariaLabel: "Upload" }), view];
  fill(main, h("section.drop", { role: "status" }, h("h1", {}, `Uploading ${counted(chosen.length, "file")}…`), bar));
  try {
    const job = await submit(chosen, (share) => (bar.value = share || 0));
    if (!signal.aborted) location.hash = `#/jobs/${job.id}`;
    listJobs();
  } catch (error) {
    if (error.status === 401) return;
    leaveView();
    showStart(error);
  }
}

function listJobs() {
  listing.abort();
  listing = new AbortController();
  let drawn;
  async function step() {
    const found = [];
    let next = null;
    do {
      const page = await get(`v1/jobs?limit=${PAGE_SIZE}${next ? `&before=${next}` : ""}`);
      found.push(...page.jobs);
      next = page.next;
    } while (next && found.length < casesWanted);
    const rows = found.map((job) => [job.id, title(job), job.state === "done" ? counted(job.faces, "face") : job.state, job.created]);
    // Drawing the same list again would lose the keyboard focus.
    if (drawn === (drawn = JSON.stringify(rows))) return;
    const day = (when) => new Date(when).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
    const items = rows.map(([id, name, status, created]) =>
      h("li", {}, h("a", { href: `#/jobs/${id}` }, h("span", {}, name), h("small", {}, `${status} · ${day(created)}`))),
    );
    const more = next && h("li", {}, button("Older cases", () => ((casesWanted += PAGE_SIZE), listJobs())));
    fill(jobs, items.length ? items : h("li.quiet", {}, h("a", {}, "None yet")), more);
    markCurrent();
  }
  poll(listing.signal, 4000, step, (error) => ((drawn = null), fill(jobs, error.status !== 401 && h("li", {}, problem(error)))));
}

function showSignIn() {
  leaveView();
  const token = h("input", { type: "password", required: true, pattern: " *[!-~]+ *", autocomplete: "current-password" });
  const isStale = location.hash === "#/stale-link";
  const [send, failed] = [h("button.primary", {}, "Sign in"), h("div", {}, isStale && problem("That link does not have this server's token"))];
  const advice = h("p.quiet", {}, "Open the link that ", h("code", {}, "facesr serve"), " printed when it started, or enter a token.");
  function onsubmit(event) {
    event.preventDefault();
    attempt(send, failed, async () => {
      const headers = { Authorization: `Bearer ${token.value.trim()}` };
      await request("v1/session", { method: "POST", headers }).catch((error) =>
        Promise.reject(error.status === 401 ? new Error("That token is not one of this server's") : error),
      );
      start();
    });
  }
  fill(main, h("form.drop", { onsubmit }, h("h1", {}, "Sign in"), advice, h("div.row", {}, labelled("API token", token), send), failed));
  token.focus();
}

async function start() {
  try {
    const { owner } = await get("v1/session");
    const signOut = () => request("v1/session", { method: "DELETE" }).then(() => location.reload());
    fill(session, owner && [`${owner} `, button("Sign out", signOut)]);
  } catch (error) {
    if (error.status === 401) return;
  }
  route();
  listJobs();
}

document.querySelector("#add").onclick = () => files.click();
files.onchange = () => {
  upload([...files.files]);
  files.value = "";
};
addEventListener("hashchange", route);
addEventListener("signed-out", () => main.querySelector("form") || showSignIn());
// Dragging one of the page's own pictures must not upload it.
addEventListener("dragstart", (event) => event.preventDefault());
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") upload([...event.dataTransfer.files]);
  });
}
start();
