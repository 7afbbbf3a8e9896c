// Watches the server for the whole page: says when it is lost, shows its job, and recovers when it is back.
let currentJob = null;

function mountStatus(element, trigger) {
  const POLL_MS = 1000;
  const lost = element.querySelector("#lost"), restarted = element.querySelector("#restarted");
  let run, seen;

  function drawJob(panel) {
    const job = currentJob, isRunning = job?.state === "running";
    if (!panel.firstChild) panel.append(make("p"), make("progress"), make("button", { textContent: "Cancel", onclick: cancel }));
    const [text, bar, button] = panel.children;
    panel.hidden = !isRunning && !(job && job.tab === panel.dataset.tab);
    bar.hidden = button.hidden = !isRunning;
    if (panel.hidden) return;
    Object.assign(text, { textContent: job.text, className: ["failed", "cancelled"].includes(job.state) ? "notice" : "" });
    Object.assign(bar, { value: job.done, max: job.total || 1 });
  }

  const cancel = () => send("cancel", {}, null).then(poll, () => {});

  async function poll() {
    const status = await ask("status").catch(() => null), wasLost = !lost.hidden;
    lost.hidden = Boolean(status);
    if (!status) return;
    await outbox.flush();
    // Gradio's components do not outlive their server.
    if ((run ??= status.run) !== status.run) return location.reload();
    currentJob = status.job;
    const isRunning = currentJob?.state === "running", stopped = JSON.parse(sessionStorage.getItem("job"));
    if (stopped && stopped.run !== run) {
      restarted.firstChild.textContent = `The app was restarted, which stopped ${stopped.name}. Finished work is kept: resume it in ${stopped.tab}. `;
      restarted.hidden = false;
    }
    if (isRunning) restarted.hidden = true;
    sessionStorage.setItem("job", JSON.stringify(isRunning ? { ...currentJob, run } : null));
    document.querySelectorAll(".job").forEach(drawJob);
    const ended = isRunning ? null : currentJob?.number ?? null;
    if (seen !== undefined && ended !== null && ended !== seen) {
      trigger("stop");
      announce("job-ended");
    }
    seen = ended;
    if (wasLost) announce("reconnected");
    announce("polled");
  }

  restarted.querySelector("button").onclick = () => restarted.hidden = true;
  const keepPolling = () => poll().finally(() => setTimeout(keepPolling, POLL_MS));
  keepPolling();

  // A reload comes back to the same tab.
  const tab = sessionStorage.getItem("tab");
  if (tab && performance.getEntriesByType("navigation")[0].type === "reload") openTab(tab);
}
