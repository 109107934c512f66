// Calls the HTTP API. Paths are relative, so the page works below any prefix.

const UNREACHABLE = "The server does not answer. Check that it is running";

function failure(status, text) {
  let detail = `The server answered ${status}`;
  try {
    detail = JSON.parse(text).detail ?? detail;
  } catch {
    // A proxy's own error page is not JSON.
  }
  if (status === 401) dispatchEvent(new Event("signed-out"));
  return Object.assign(new Error(detail), { status });
}

export async function request(path, { json, ...options } = {}) {
  if (json) options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(json) };
  const reply = await fetch(path, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!reply.ok) throw failure(reply.status, await reply.text());
  return reply;
}

export const get = async (path, options) => (await request(path, options)).json();

/** Uploads the files as a job. It uses XMLHttpRequest, because `fetch` cannot report an upload's progress. */
export function submit(files, onprogress) {
  const body = new FormData();
  for (const file of files) body.append("files", file);
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.upload.onprogress = (event) => onprogress(event.loaded / event.total);
    call.onload = () => (call.status === 202 ? resolve(JSON.parse(call.response)) : reject(failure(call.status, call.response)));
    call.onerror = () => reject(new Error("The upload was cut off. It may be a folder, or past the server's limit"));
    call.open("POST", "v1/jobs");
    call.send(body);
  });
}

/** Calls `step` until it returns true or the view is left. After a failure, it calls `onerror` and tries again. */
export async function poll(signal, everyMs, step, onerror) {
  while (!signal.aborted) {
    try {
      if (await step()) return;
    } catch (error) {
      if (signal.aborted) return;
      onerror(error);
      if ([401, 404].includes(error.status)) return;
    }
    await new Promise((resolve) => setTimeout(resolve, everyMs));
  }
}
