// Draws the Review tab and handles its keys. Users' text only ever goes into textContent and value.
function mountReview(element) {
  const QUEUE_PAGE = 20, FETCHED_AHEAD = 2, SHEET_DELAY_MS = 150, POLL_MS = 1500, POLLS_A_REFRESH = 8;
  const root = element.querySelector("#review-root"), store = new ReviewStore();
  const $ = (id) => root.querySelector(`#${id}`);
  let listed = [], subject = null, age = null, job = null, sheetTimer, polls = 0, isPolling = false, drawn = {};

  const { say, guarded } = noticesIn($("review-message"));
  const title = (name) => store.data.groups[name].title;
  const ages = () => Object.keys(store.data.ages);
  const isFlagged = (row, group) => row.flags.some((flag) => !group || flag.age_group === group);
  // The age that was asked for, or else the youngest that is flagged, or else the youngest.
  const ageFor = (row) => $("filter-age").value || (ages().findLast((group) => isFlagged(row, group)) ?? ages().at(-1));

  function fits(row) {
    const group = $("filter-age").value, status = $("filter-status").value;
    const statuses = {
      "": () => true,
      undecided: () => row.mine.decision === "undecided",
      flagged: () => isFlagged(row, group),
      disputed: () => row.isDisputed,
      repaired: () => group ? row.repairs[group] : Object.keys(row.repairs).length,
    };
    const hasLabel = (name) => ["", row.labels[name]].includes($(`filter-${name}`).value);
    return hasLabel("race") && hasLabel("gender") && (statuses[status]?.() ?? row.outcome === status);
  }

  // Pictures are replaced only when they change, so that a refresh neither flickers nor takes the focus.
  function fill(id, tiles) {
    const key = JSON.stringify(tiles);
    if (drawn[id] !== key) {
      const images = new Map([...$(id).querySelectorAll("img")].map((image) => [image.getAttribute("src"), image]));
      $(id).replaceChildren(...tiles.map(({ src, caption, marks, onclick, hint }) => make(
        "button", { className: `tile ${marks}`, title: hint, onclick, tabIndex: -1 },
        images.get(src) ?? make("img", { alt: "", ...(src && { src }) }), make("span", { textContent: caption }),
      )));
    }
    drawn[id] = key;
  }

  function drawSheet(row, isLoaded) {
    fill("subject-sheet", store.data.variations.map((variation) => ({
      src: isLoaded ? store.pictureAddress(row, age, variation) : "",
      caption: variation.replaceAll("_", " "),
      marks: row.repairs[age]?.variations.includes(variation) ? "repaired" : "",
      hint: `Repair ${variation}`,
      onclick: () => openRepair(store.row(subject), age, variation),
    })));
  }

  function drawSubject(row) {
    const { mine, outcome } = row;
    $("subject").dataset.subject = $("subject-name").textContent = row.subject;
    $("subject-groups").replaceChildren(...Object.values(row.labels).map((group) =>
      make("span", { className: "group", textContent: title(group), style: `--colour: ${store.data.groups[group].colour}` })));
    $("outcome").className = outcome ?? "";
    $("outcome").textContent = row.status === "surplus" && outcome !== "reject" ? "Left out: its cell was full"
      : { accept: "Accepted", reject: "Rejected" }[outcome] ?? (isFlagged(row) ? "Left out unless accepted" : "Kept unless rejected");
    $("subject-flags").className = isFlagged(row) ? "flagged" : "soft";
    $("subject-flags").textContent = row.flags.map((flag) => `Age ${title(flag.age_group)}: ${flag.sentence}`).join(" ")
      || `Not flagged: its anomaly score is ${row.anomalyScore.toFixed(2)}, and the limit is 1.`;
    fill("subject-ages", ages().map((group) => ({
      src: store.pictureAddress(row, group, "reference"),
      caption: title(group),
      marks: [group === age && "current", isFlagged(row, group) && "flagged", row.repairs[group] && "repaired"].filter(Boolean).join(" "),
      hint: "Show this age's pictures (↑ ↓)",
      onclick: () => show(subject, group),
    })));
    // A plan's probes are drawn on request, which would hold up someone who is passing quickly.
    if (drawn.sheet === `${subject}/${age}`) drawSheet(row, true);
    else {
      drawSheet(row, false);
      drawn.sheet = null;
      clearTimeout(sheetTimer);
      sheetTimer = setTimeout(() => { drawn.sheet = `${subject}/${age}`; draw(); }, SHEET_DELAY_MS);
    }
    for (const [id, value] of Object.entries({ note: mine.note, "label-race": mine.race, "label-gender": mine.gender })) {
      if (document.activeElement !== $(id)) $(id).value = value;
    }
    // Others' views stay hidden until one has decided, or their agreement would mean nothing.
    const entries = mine.decision === "undecided" && $("filter-status").value !== "disputed" ? [] : row.entries;
    $("subject-entries").replaceChildren(...entries.map((entry) => make("li", {
      textContent: `${entry.reviewer || "Unnamed"}: ${[entry.decision, entry.reason, entry.note].filter(Boolean).join(", ")}`,
    })));
  }

  function drawSummary() {
    const { subjects, hasLearnt, wasExported, isCurrent, isAwaiting, agreements, audit } = store.data;
    const decided = subjects.filter((row) => row.outcome).length, isRunning = job?.state === "running";
    $("review-summary").textContent = isRunning ? `${job.name}: ${job.stage}, ${job.done} of ${job.total}`
      : `Decided: ${decided} of ${subjects.length}. ${hasLearnt ? "Ordered by what has been rejected." : "Worst first."} ${store.unsaved ? "Saving…" : "Saved."}`;
    $("review-apply").textContent = wasExported ? "Apply to the export" : "Update the subjects";
    $("review-apply").hidden = isRunning || !(isAwaiting || subjects.some((row) => !row.isApplied) || (wasExported && !isCurrent));
    $("review-export").href = `review${store.path}/review.csv`;
    $("review-agreement").textContent = [...agreements.map(({ reviewers, subjects: count, share, kappa }) =>
      `${reviewers.map((name) => name || "Unnamed").join(" and ")} agree on ${Math.round(share * count)} of ${count} (κ ${kappa?.toFixed(2) ?? "undefined"}).`,
    ), auditInWords(audit)].join(" ");
  }

  function draw() {
    const place = listed.findIndex((row) => row.subject === subject), first = Math.max(place, 0) - Math.max(place, 0) % QUEUE_PAGE;
    drawSummary();
    $("subject").hidden = place < 0;
    $("no-subject").hidden = place >= 0;
    if (place >= 0) drawSubject(listed[place]);
    $("queue-place").textContent = `${place + 1} of ${listed.length}`;
    fill("queue", listed.slice(first, first + QUEUE_PAGE).map((row) => ({
      src: store.pictureAddress(row, ageFor(row), $("filter-variation").value),
      caption: "",
      marks: [row.subject === subject && "current", isFlagged(row) && "flagged", row.mine.decision].filter(Boolean).join(" "),
      hint: row.subject,
      onclick: () => show(row.subject),
    })));
    for (const row of listed.slice(place + 1, place + 1 + FETCHED_AHEAD)) {
      for (const group of ages()) new Image().src = store.pictureAddress(row, group, "reference");
    }
  }

  function show(name, group) {
    // A note that is being typed belongs to the subject who is leaving.
    if (document.activeElement === $("note")) $("note").blur();
    subject = name;
    age = name && (group ?? ageFor(store.row(name)));
    draw();
  }

  function list(keep) {
    listed = store.data.subjects.filter((row) => row.subject === keep || fits(row));
    if (keep && store.row(keep)) draw();
    else show(listed[0]?.subject ?? null);
  }

  function step(by) {
    const place = listed.findIndex((row) => row.subject === subject) + by;
    show(listed[place]?.subject ?? subject);
  }

  const refresh = async () => {
    await store.refresh(() => subject);
    list(subject);
  };

  function watch(saving) {
    say("");
    polls = POLLS_A_REFRESH - 2;
    saving.then(draw, (error) => {
      say(`Not saved: ${error.message}`);
      refresh().catch(() => {});
    });
  }

  function change(changes, by = 0, rows = subject ? [store.row(subject)] : []) {
    if (!rows.length) return;
    watch(store.change(rows, changes));
    if (by) step(by);
    else draw();
  }

  function undo() {
    const [name, saving] = store.undo() ?? [];
    if (!name) return;
    watch(saving);
    subject = name;
    list(name);
    if (store.row(name)) show(name);
  }

  function changeAll(decision) {
    const rows = listed.filter((row) => fits(row) && row.mine.decision === "undecided");
    if (confirm(`This will ${decision} the ${rows.length} listed subjects that you have not decided.`)) change({ decision }, 0, rows);
  }

  async function open(name) {
    await store.open(name);
    const option = (value, textContent) => make("option", { value, textContent });
    $("filter-age").replaceChildren(option("", "Worst age"), ...ages().map((group) => option(group, title(group))));
    $("filter-variation").replaceChildren(...store.data.variations.map((each) => option(each, each.replaceAll("_", " "))));
    drawn = {};
    list(null);
  }

  async function poll() {
    const wasRunning = job?.state === "running", overview = await store.ask("");
    const { names } = overview, hasEnded = wasRunning && overview.job.state !== "running";
    job = overview.job;
    if (hasEnded) say(job.problem);
    if (drawn.names !== String(names)) $("review-data-set").replaceChildren(...names.map((name) => new Option(name, name)));
    if (names.length && !names.includes(store.name)) await open(names[0]);
    else if (names.length && (hasEnded || ++polls >= POLLS_A_REFRESH)) {
      polls = 0;
      await refresh();
    } else if (names.length) drawSummary();
    drawn.names = String(names);
    $("review-data-set").value = store.name;
    $("review-desk").hidden = !names.length;
    $("review-empty").hidden = names.length > 0;
    $("review-sample").disabled = job?.state === "running";
    if (job?.state === "running") $("review-sample").textContent = `${job.stage}: ${job.done} of ${job.total}`;
  }

  async function pollOnce() {
    if (isPolling) return;
    isPolling = true;
    await guarded(poll)();
    isPolling = false;
  }

  const start = (path) => guarded(async () => {
    await store.saved();
    await store.ask(path(), null);
    job = { state: "running", name: store.name, stage: "Starting", done: 0, total: 1 };
    await pollOnce();
  });
  const openRepair = repairDialog(root, store, guarded, refresh);
  const stepAge = (by) => subject && show(subject, ages()[ages().indexOf(age) + by] ?? age);
  const rejections = [...$("subject").querySelectorAll("[data-reason]")];
  const keys = {
    a: () => change({ decision: "accept", reason: "" }, 1),
    r: () => rejections.at(-1).click(),
    ...Object.fromEntries(rejections.map((button, index) => [index + 1, () => button.click()])),
    u: undo,
    n: () => $("note").focus(),
    arrowright: () => step(1),
    arrowleft: () => step(-1),
    pagedown: () => step(QUEUE_PAGE),
    pageup: () => step(-QUEUE_PAGE),
    arrowdown: () => stepAge(1),
    arrowup: () => stepAge(-1),
  };
  const clicks = {
    accept: keys.a,
    undo,
    next: keys.arrowright,
    previous: keys.arrowleft,
    clear: () => change({ decision: "undecided", reason: "" }),
    "accept-all": () => changeAll("accept"),
    "reject-all": () => changeAll("reject"),
    "review-sample": start(() => ""),
    "review-apply": start(() => `${store.path}/apply`),
    "review-audit": auditDialog(root, store, guarded, guarded(refresh)),
    "review-import": () => $("review-file").click(),
  };
  const changes = {
    filters: () => list(null),
    note: ({ target }) => change({ note: target.value.trim() }),
    "label-race": ({ target }) => change({ race: target.value }),
    "label-gender": ({ target }) => change({ gender: target.value }),
    "review-data-set": guarded(({ target }) => open(target.value)),
    reviewer: guarded(({ target }) => {
      store.signAs(target.value.trim());
      return refresh();
    }),
    "review-file": guarded(async ({ target }) => {
      const file = new Blob([await target.files[0].arrayBuffer()]);
      target.value = "";
      const counts = await store.ask(`${store.path}/review.csv`, file);
      await refresh();
      say(`New decisions imported: ${counts.new}.` + (counts.outdated ? ` Older than the stored ones, and left out: ${counts.outdated}.` : ""));
    }),
  };
  for (const [id, work] of Object.entries(clicks)) $(id).onclick = work;
  for (const [id, work] of Object.entries(changes)) $(id).onchange = work;
  for (const button of rejections) button.onclick = () => change({ decision: "reject", reason: button.dataset.reason }, 1);
  // A list that kept the focus would take the next key for itself.
  root.addEventListener("change", ({ target }) => target.matches("select") && target.blur());
  root.addEventListener("entered", () => {
    polls = POLLS_A_REFRESH;
    document.activeElement.blur();
    pollOnce();
  });

  document.addEventListener("keydown", (event) => {
    if (!$("review-desk").checkVisibility() || root.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    if (event.target.matches("input, select")) return ["enter", "escape"].includes(key) && event.target.blur();
    // A key that is held down may move on, but never decides.
    if (!Object.hasOwn(keys, key) || (event.repeat && !/^(arrow|page)/.test(key))) return;
    event.preventDefault();
    keys[key]();
  });
  addEventListener("beforeunload", (event) => store.unsaved && event.preventDefault());
  $("reviewer").value = store.reviewer;
  setInterval(() => root.checkVisibility() && !document.hidden && pollOnce(), POLL_MS);
  pollOnce();
}
