// What every tab's script needs: elements, requests, and work in which the newest wish wins.
function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// `say` shows a sentence in `notice`, and a `guarded` function's failure is said there.
function noticesIn(notice) {
  const say = (text) => void Object.assign(notice, { textContent: text, hidden: !text });
  return { say, guarded: (work) => (...values) => work(...values).catch((error) => say(error.message)) };
}

// With a body it is a POST. A refusal is thrown with the server's own sentence.
async function send(path, query = {}, body = undefined) {
  const raw = body instanceof Blob ? body : JSON.stringify(body);
  const options = body === undefined ? {} : { method: "POST", body: raw, headers: { "X-Face-Explorer": "1" } };
  const response = await fetch(`${location.origin}/${path}?${new URLSearchParams(query)}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function ask(path, query, body) {
  return (await send(path, query, body)).json();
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
