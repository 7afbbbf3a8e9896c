// What every tab's script needs: elements, requests, and work in which the newest wish wins.
function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// `say` shows a sentence in `notice`, and a `guarded` function's failure is said there.
function noticesIn(notice) {
  const say = (text) => void Object.assign(notice, { textContent: text, hidden: !text });
  return { say, guarded: (work) => (...values) => work(...values).catch((error) => error instanceof Busy || say(error.message)) };
}

class Busy extends Error {}

class LostServer extends Error {
  message = "The app's server does not answer.";
}

// With a body it is a POST. A refusal is thrown with the server's own sentence.
async function send(path, query = {}, body = undefined) {
  const raw = body instanceof Blob ? body : JSON.stringify(body);
  const options = body === undefined ? {} : { method: "POST", body: raw, headers: { "X-Face-Explorer": "1" } };
  const response = await fetch(`${location.origin}/${path}?${new URLSearchParams(query)}`, options).catch(() => null);
  // Above 500, it is a proxy that answers.
  if (!response || response.status > 500) throw new LostServer();
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function ask(path, query, body) {
  return (await send(path, query, body)).json().catch(() => { throw new LostServer(); });
}

async function saveFile(path, query, download) {
  const href = URL.createObjectURL(await (await send(path, query)).blob());
  make("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Runs `work` one at a time. Any number of calls meanwhile bring one more run, so no queue builds up.
function newestOnly(work) {
  let isWanted = false, running = null;
  async function run() {
    while (isWanted) {
      isWanted = false;
      await work().catch((error) => { if (!isWanted) throw error; });
    }
  }
  return () => {
    isWanted = true;
    return running ??= run().finally(() => running = null);
  };
}

// `node` is marked while `work` runs, and any other work for it meanwhile is dropped.
async function whileBusy(node, work) {
  if (node.ariaBusy === "true") throw new Busy();
  node.ariaBusy = true;
  try {
    return await work();
  } finally {
    node.ariaBusy = false;
  }
}

const announce = (name) => document.dispatchEvent(new Event(name));

function whenShown(root, work) {
  new IntersectionObserver((entries) => entries.at(-1).isIntersecting && work()).observe(root);
}

function openTab(name) {
  const tab = [...document.querySelectorAll("[role=tab]")].find((each) => each.textContent.trim() === name);
  tab ? tab.click() : setTimeout(openTab, 50, name);
}

// Shows only these subjects in Review: { name, subjects, from }, and perhaps an `age` and a `variation` to look at.
function sendToReview(selection) {
  sessionStorage.setItem("selection", JSON.stringify(selection));
  openTab("Review");
}

// A browser shows a refused download as a bare failure, so the link is tried first and any reason is said beside it.
document.addEventListener("click", async (event) => {
  const link = event.target.closest?.(".links a[download]");
  if (!link) return;
  event.preventDefault();
  await noticesIn(link.parentElement.nextElementSibling).guarded(async () => {
    await (await send(link.pathname.slice(1))).body.cancel();
    make("a", { href: link.href, download: "" }).click();
  })();
});
