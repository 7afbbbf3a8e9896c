// Draws the Review tab and handles its keys. Users' text only ever goes into textContent and value.
function mountReview(element) {
  const QUEUE_PAGE = 20, FETCHED_AHEAD = 2, SHEET_DELAY_MS = 150, POLLS_A_REFRESH = 10;
  const root = element.querySelector("#review-root"), store = new ReviewStore();
  const $ = (id) => root.querySelector(`#${id}`);
  let listed = [], subject = null, age = null, selection = null, sheetTimer, polls = 0, drawn = {};

  const { say, guarded } = noticesIn($("review-message"));
  const isBusy = () => $("review-desk").ariaBusy === "true";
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
    if (selection && !selection.subjects.includes(row.subject)) return false;
    return hasLabel("race") && hasLabel("gender") && (statuses[status]?.() ?? row.outcome === status);
  }

  // Pictures are replaced only when they change, so that a refresh neither flickers nor takes the focus.
  function fill(id, tiles) {
    const key = JSON.stringify(tiles);
    if (drawn[id] !== key) {
      const isBroken = (image) => image.complete && !image.naturalWidth;
      const images = new Map([...$(id).querySelectorAll("img")].filter((image) => !isBroken(image)).map((image) => [image.getAttribute("src"), image]));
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
      marks: [
        row.repairs[age]?.variations.includes(variation) && "repaired",
        selection?.age === age && selection.variation === variation && "current",
      ].filter(Boolean).join(" "),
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
      : { accept: "Accepted", reject: "Rejected" }[outcome] ?? (isFlagged(row) ? "Left out unless someone accepts it" : "Kept unless someone rejects it");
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
    const entries = row.entries.filter((entry) => entry.decision !== "undecided" || entry.note);
    $("subject-entries").replaceChildren(...entries.map((entry) => make("li", {
      textContent: `${entry.reviewer || "Unnamed"}: ${[entry.decision, entry.reason, entry.note].filter(Boolean).join(", ")}`,
    })));
  }

  function drawSaving() {
    const count = outbox.waiting.length, stuck = `Changes not saved yet: ${count}. Keep this page open, and they are sent as soon as the server answers.`;
    $("review-unsaved").firstChild.textContent = [...outbox.refusals, outbox.isStuck ? stuck : ""].join(" ");
    $("review-unsaved").hidden = !outbox.refusals.length && !outbox.isStuck;
    $("review-unsaved").lastChild.hidden = !outbox.refusals.length;
    return !$("review-unsaved").hidden ? "Not all saved." : count ? "Saving…" : "Saved.";
  }

  function drawSummary() {
    const { subjects, hasLearnt, wasExported, isCurrent, isAwaiting, agreements, audit, unnamed } = store.data;
    const decided = subjects.filter((row) => row.mine.decision !== "undecided").length;
    $("review-summary").textContent = `Decided by you: ${decided} of ${subjects.length}. ${hasLearnt ? "Ordered by what you rejected." : "Worst first."} ${drawSaving()}`;
    $("review-apply").textContent = wasExported ? "Apply to the export" : "Update the subjects";
    $("review-apply").hidden = currentJob?.state === "running" || !(isAwaiting || subjects.some((row) => !row.isApplied) || (wasExported && !isCurrent));
    $("review-agreement").textContent = [...agreements.map(({ reviewers, subjects: count, share, kappa }) =>
      `${reviewers.map((name) => name || "Unnamed").join(" and ")} agree on ${Math.round(share * count)} of ${count} (κ ${kappa?.toFixed(2) ?? "undefined"}).`,
    ), auditInWords(audit), unnamed && store.query.reviewer ? `Decisions with no name: ${unnamed}. To change them, clear yours.` : ""].join(" ");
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
    if (name !== subject && document.activeElement === $("note")) $("note").blur();
    sessionStorage.setItem("place", JSON.stringify({ name: store.name, subject: subject = name }));
    age = name && (group ?? ageFor(store.row(name)));
    draw();
  }

  function list(keep) {
    listed = store.data.subjects.filter((row) => row.subject === keep || fits(row));
    $("selection").hidden = !selection;
    $("selection").firstChild.textContent = selection && `Subjects sent from ${selection.from}: ${selection.subjects.length}.`;
    if (keep && store.row(keep)) show(keep, keep === subject ? age : null);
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

  function change(changes, by = 0, rows = subject ? [store.row(subject)] : []) {
    if (!rows.length || isBusy()) return;
    say("");
    polls = POLLS_A_REFRESH - 2;
    store.change(rows, changes);
    if (by) step(by);
    else draw();
  }

  const undo = guarded(async () => {
    const undone = !isBusy() && store.undo();
    if (!undone) return;
    if (undone.done) await whileBusy($("review-desk"), () => undone.done);
    list(undone.subject);
    if (undone.age) show(subject, undone.age);
  });

  function changeAll(decision) {
    const rows = listed.filter((row) => fits(row) && row.mine.decision === "undecided");
    if (confirm(`This will ${decision} the ${rows.length} listed subjects that you have not decided.`)) change({ decision }, 0, rows);
  }

  // The page's fields go back to what is open, should the server refuse.
  async function open(name, query = {}, keep = null) {
    const isAnother = name !== store.name;
    await whileBusy($("review-desk"), () => store.open(name, query)).finally(() => {
      $("review-data-set").value = store.name;
      $("reviewer").value = store.query.reviewer;
    });
    if (isAnother) {
      const option = (value, textContent) => make("option", { value, textContent });
      $("filter-age").replaceChildren(option("", "Worst age"), ...ages().map((group) => option(group, title(group))));
      $("filter-variation").replaceChildren(...store.data.variations.map((each) => option(each, each.replaceAll("_", " "))));
      [drawn, selection, subject] = [{}, null, null];
    }
    say("");
    list(keep);
  }

  async function openSelection(sent) {
    await open(sent.name, { others: "" });
    for (const name of ["status", "race", "gender", "age"]) $(`filter-${name}`).value = "";
    selection = sent;
    list(null);
    if (sent.age && subject) show(subject, sent.age);
  }

  const update = guarded(newestOnly(async () => {
    polls = 0;
    const names = await store.ask(""), sent = JSON.parse(sessionStorage.getItem("selection"));
    if (String([...$("review-data-set").options].map(({ value }) => value)) !== String(names)) {
      $("review-data-set").replaceChildren(...names.map((name) => new Option(name, name, false, name === store.name)));
    }
    $("review-empty").hidden = names.length > 0;
    $("review-desk").hidden = !names.length;
    sessionStorage.removeItem("selection");
    const place = JSON.parse(sessionStorage.getItem("place"));
    if (sent) await openSelection(sent);
    else if (names.includes(store.name)) await refresh().catch((error) => { if (!(error instanceof LostServer)) throw error; });
    else if (names.length) await (names.includes(place?.name) ? open(place.name, {}, place.subject) : open(names[0]));
  }));

  const start = (path) => guarded(async () => {
    await outbox.emptied();
    await store.ask(path(), null);
    $("review-apply").hidden = true;
  });
  const openRepair = guarded(repairDialog(root, store, () => guarded(refresh)()));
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
    "review-audit": guarded(auditDialog(root, store, guarded(refresh))),
    "review-export": guarded(async () => {
      await outbox.emptied();
      await saveFile(`review${store.path}/review.csv`, {}, "review.csv");
    }),
    "review-import": () => $("review-file").click(),
  };
  const changes = {
    filters: guarded(async () => {
      const others = $("filter-status").querySelector("optgroup :checked") ? "shown" : "";
      await (others === store.query.others ? list(null) : open(store.name, { others }));
    }),
    note: ({ target }) => change({ note: target.value.trim() }),
    "label-race": ({ target }) => change({ race: target.value }),
    "label-gender": ({ target }) => change({ gender: target.value }),
    "review-data-set": guarded(({ target }) => open(target.value)),
    reviewer: guarded(({ target }) => {
      $("filter-status").value = "";
      return open(store.name, { reviewer: target.value.trim(), others: "" });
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
  $("selection").lastChild.onclick = () => {
    selection = null;
    list(subject);
  };
  $("review-unsaved").lastChild.onclick = () => {
    outbox.refusals = [];
    update();
  };
  whenShown(root, () => {
    document.activeElement.blur();
    update();
  });
  const listeners = {
    outbox: () => store.data && draw(),
    reconnected() {
      drawn = {};
      say("");
      update();
    },
    "job-ended": update,
    polled: () => ++polls >= POLLS_A_REFRESH && !document.hidden && update(),
  };
  for (const [name, work] of Object.entries(listeners)) document.addEventListener(name, () => root.checkVisibility() && work());

  // Enter, held down, would press the button that has the focus again and again.
  root.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  document.addEventListener("keydown", (event) => {
    if (!store.data || !$("review-desk").checkVisibility() || root.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    if (event.target.matches("input, select")) return ["enter", "escape"].includes(key) && event.target.blur();
    // A key that is held down may move on, but never decides.
    if (!Object.hasOwn(keys, key) || (event.repeat && !/^(arrow|page)/.test(key))) return;
    event.preventDefault();
    keys[key]();
  });
}
