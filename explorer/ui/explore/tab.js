// The Explore tab. Its whole state is a few values, which are also the page's address.
function mountExplore(element) {
  const REST_MS = 50, TYPING_MS = 400, SHARP_FROM = 320, SHARP_AFTER_MS = 250, CURVE_POINTS = 9, AGES = [1, 3, 6, 10, 15, 22, 35, 55, 80];
  const root = element.querySelector("#explore"), $ = (selector) => root.querySelector(selector);
  const sliders = Object.fromEntries([...root.querySelectorAll(".slider")].map((each) => [each.id, each]));
  const names = ["seed", "data_set", "subject", "age_group", "pin", "method", "race", ...Object.keys(sliders)];
  const isOwn = (name) => name.startsWith("own_");
  const key = (values) => String(new URLSearchParams(Object.entries(values).sort()));
  const without = (values, ...left) => Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== "" && !left.includes(name)));
  let state = { seed: "0", ...Object.fromEntries([...new URLSearchParams(location.search)].filter(([name]) => names.includes(name) || isOwn(name))) };
  let view = null, viewed = null, active = "age", curve = {}, taught = null, resting, typing;
  const past = [state], FACES = ["original", "edited", "pinned"];

  const { say, guarded } = noticesIn($("#face-message")), files = noticesIn($("#file-message"));
  const isCurrent = () => viewed === key(state);
  const position = (name) => state[name] ?? view?.resting[name] ?? (isOwn(name) ? 0 : 1);

  function sayBelow(control, text) {
    control.after($("#control-message"));
    noticesIn($("#control-message")).say(text);
  }

  function drawControls(typing) {
    for (const [name, slider] of Object.entries(sliders)) {
      for (const input of slider.querySelectorAll(":scope > input")) if (input !== typing) input.value = position(name);
      if (isOwn(name)) slider.querySelector("[type=checkbox]").checked = name in state;
      slider.classList.toggle("active", name === active);
    }
    if ($("#seed input") !== typing) $("#seed input").value = state.seed;
    $("#race").value = state.race ?? "";
    $("#method").value = state.method ?? "solved";
    sliders.race_amount.inert = !state.race;
    $("#link").href = `${location.origin}/?${key(state)}`;
  }

  function verdict(score, about, yes, no, kind) {
    const isMatch = score >= view.threshold;
    const number = make("b", { className: kind, id: kind === "own" ? "similarity" : "pinned-similarity", textContent: score.toFixed(2) });
    return make("span", { className: isMatch === (kind === "own") ? "right" : "wrong" }, number, ` ${about}: `, make("strong", { textContent: isMatch ? yes : no }));
  }

  function showPicture(name, src) {
    Object.assign($(`#${name} img`), { srcset: "", src });
  }

  function drawView() {
    for (const name of FACES) {
      $(`#${name}`).hidden = !view[name];
      if (!view[name]) continue;
      if (name !== "original" || $("#original img").src !== view.original.picture) showPicture(name, view[name].picture);
      $(`#${name} figcaption`).textContent = view[name].caption;
      noticesIn($(`#${name} .notice`)).say(view[name].warnings.join(" "));
    }
    $("#original small").textContent = view.origin;
    for (const [name, value] of Object.entries(view.edited.measured)) {
      const decimals = Number(sliders[name].querySelector("input").step) < 1 ? 2 : 0;
      sliders[name].querySelector("output").value = `reads ${Number(value.toFixed(decimals))}`;
    }
    $("#verdict").replaceChildren(
      verdict(view.similarity, "to the original", "recognised", "not recognised", "own"),
      ...view.pinned ? [verdict(view.pinned.similarity, "to the stranger", "mistaken for them", "told apart", "pinned")] : [],
    );
    $(".strangers").replaceChildren(...view.strangers.map(({ seed, picture, similarity }) => make(
      "button", { className: `tile ${similarity >= view.threshold ? "wrong" : ""}`, title: `Pin person ${seed}`, onclick: () => set({ ...state, pin: seed }) },
      make("img", { src: picture, alt: "" }), similarity.toFixed(2) + (similarity >= view.threshold ? " match" : ""),
    )));
    // Once the face is painted.
    requestAnimationFrame(() => setTimeout(() => map.drawPath(view.path)));
    say("");
    delete root.dataset.preview;
    root.dataset.viewed = viewed;
  }

  // Faces that are shown well above their own size are drawn again, larger, once the controls are at rest.
  async function sharpen() {
    const wanted = viewed;
    await new Promise((done) => setTimeout(done, SHARP_AFTER_MS));
    for (const face of FACES) {
      const image = $(`#${face} img`);
      if (!isCurrent() || viewed !== wanted || image.srcset || image.clientWidth * devicePixelRatio < SHARP_FROM) continue;
      const picture = await ask(`explore/sharp/${face}`, state);
      if (isCurrent() && viewed === wanted) image.srcset = picture;
    }
  }

  // A point at a time, so that a slider which moves again never waits for the rest.
  const traceCurve = newestOnly(async () => {
    await sharpen();
    const range = sliders[active].querySelector("[type=range]"), [low, high] = [range.min, range.max].map(Number);
    const even = Array.from({ length: CURVE_POINTS }, (_, index) => low + (high - low) * index / (CURVE_POINTS - 1));
    const wanted = () => `${active} ${key(without(state, active))}`, values = active === "age" ? AGES : even;
    if (curve.key !== wanted()) curve = { key: wanted(), points: [] };
    while (isCurrent() && curve.key === wanted()) {
      $("#curve-title").textContent = `Similarity along: ${sliders[active].querySelector("label").textContent.toLowerCase()}`;
      const now = [Number(position(active)), view.similarity, ...view.pinned ? [view.pinned.similarity] : []];
      drawCurve($("#curve"), { low, high, points: curve.points, threshold: view.threshold, now });
      const value = values[curve.points.length];
      if (value === undefined) return;
      const { points } = curve, scores = await ask("explore/similarities", { ...state, [active]: value });
      if (scores) points.push([value, ...scores]);
    }
  });

  const showFull = guarded(newestOnly(async () => {
    if (root.dataset.viewed === key(state) && isCurrent()) return;
    const wanted = key(state), found = await ask("explore/view", state);
    if (wanted !== key(state)) return;
    [view, viewed] = [found, wanted];
    drawView();
    drawControls(document.activeElement.type === "number" && document.activeElement);
    history.replaceState(null, "", `?${wanted}`);
    guarded(traceCurve)();
  }));

  const showPreview = newestOnly(async () => {
    const wanted = key(state), [edited, pinned] = await ask("explore/preview", state);
    if (root.dataset.viewed === key(state)) return;
    showPicture("edited", edited);
    if (pinned) showPicture("pinned", pinned);
    root.dataset.preview = wanted;
    delete root.dataset.viewed;
  });

  function remember() {
    if (key(past.at(-1)) !== key(state)) past.push(state);
  }

  function change(values, source) {
    state = without(values);
    drawControls(source);
    if (!isCurrent()) delete root.dataset.viewed;
  }

  function set(values) {
    remember();
    change(values);
    remember();
    $("#control-message").hidden = true;
    return showFull();
  }

  // While a slider is held, the full picture waits until the previews have caught up, because it would starve them.
  async function slide(slider, value, source) {
    active = slider.id;
    change({ ...state, [active]: value }, source);
    clearTimeout(resting);
    await guarded(showPreview)();
    clearTimeout(resting);
    resting = setTimeout(showFull, REST_MS);
  }

  const open = (person) => set({ ...person, pin: state.pin ?? "", method: state.method ?? "" });

  // A number counts once the typing pauses, and is a step for Undo once its field is left.
  function whenTyped(field, control, apply) {
    function read(source) {
      clearTimeout(typing);
      const typed = field.valueAsNumber, value = Math.min(Math.max(typed, field.min), field.max);
      if (Number.isNaN(typed)) return drawControls(source);
      apply(String(value), source);
      sayBelow(control, value === typed ? "" : `${typed} is out of range. It must be between ${field.min} and ${field.max}, so ${value} is shown.`);
    }
    field.oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(read, TYPING_MS, field);
    };
    field.onchange = () => {
      read();
      remember();
    };
  }

  function connect(slider) {
    const range = slider.querySelector("[type=range]");
    range.oninput = () => {
      $("#control-message").hidden = true;
      slide(slider, range.value, range);
    };
    range.onchange = () => {
      remember();
      showFull();
    };
    whenTyped(slider.querySelector("[type=number]"), slider, (value, source) => slide(slider, value, source));
  }

  // A slider that is in the state is held there, even at 0, while the others move.
  function addSlider(name) {
    const title = name.slice("own_".length).replaceAll("_", " ");
    const slider = sliders[name] = Object.assign($("#own-slider").content.firstElementChild.cloneNode(true), { id: name });
    slider.querySelector("[type=number]").id = `${name}-typed`;
    slider.querySelector("[type=range]").ariaLabel = title;
    Object.assign(slider.querySelector("label"), { htmlFor: `${name}-typed`, textContent: title });
    const hold = make("input", { type: "checkbox", oninput: () => set({ ...state, [name]: hold.checked ? "0" : "" }) });
    slider.querySelector("output").replaceWith(make("label", { className: "hold", title: "Keep it as it is while other sliders move" }, hold, " hold"));
    connect(slider);
    $("#own-slider").before(slider);
  }

  // The workspace's own sliders may have been made, taught further or deleted since they were last seen.
  async function loadSliders() {
    const versions = await ask("explore/sliders"), isGone = (name) => isOwn(name) && !(name in versions);
    if (taught === key(versions)) return;
    [taught, curve, viewed] = [key(versions), {}, null];
    if (isGone(active)) active = "age";
    for (const name of Object.keys(sliders).filter(isGone)) {
      sliders[name].remove();
      delete sliders[name];
    }
    Object.keys(versions).filter((name) => !sliders[name]).forEach(addSlider);
    past.forEach((values, place) => past[place] = without(values, ...Object.keys(values).filter(isGone)));
    const missing = Object.keys(state).filter(isGone);
    await set(without(state, ...missing));
    if (missing.length) sayBelow($("#history"), `This workspace has no slider called ${missing[0].slice("own_".length)}, so it is left out.`);
  }

  function download({ dataset: { file } }) {
    files.say("");
    return saveFile(`explore/files/${file}`, { ...state, slider: active }, `synthetic-${state.seed}-${file}`);
  }

  Object.values(sliders).forEach(connect);
  for (const button of root.querySelectorAll("[data-file]")) button.onclick = files.guarded(() => whileBusy(button, () => download(button)));
  for (const name of ["race", "method"]) $(`#${name}`).onchange = ({ target }) => {
    if (active === "race_amount") active = "age";
    set({ ...state, [name]: target.value });
  };
  whenTyped($("#seed input"), $("#person"), (value, source) => {
    change({ seed: Math.round(value), pin: state.pin ?? "", method: state.method ?? "" }, source);
    showFull();
  });
  $("#shuffle").onclick = () => open({ seed: Math.floor(Math.random() * root.dataset.seeds) });
  $("#reset").onclick = () => set(without(state, "race", ...Object.keys(sliders)));
  $("#unpin").onclick = () => set(without(state, "pin"));
  $("#step-back").onclick = () => {
    remember();
    if (past.length > 1) past.pop();
    set(state = past.at(-1));
  };
  $("#link").onclick = (event) => {
    event.preventDefault();
    // Browsers give no clipboard to a page that comes from another machine by plain HTTP.
    const tell = (text) => () => sayBelow($("#history"), text), byHand = tell("Copy the link from the address bar.");
    navigator.clipboard?.writeText(event.target.href).then(tell("The link is copied."), byHand) ?? byHand();
  };
  $("#add").onclick = files.guarded(async () => files.say(await ask("explore/subjects", { ...state, name: $("#data-set").value }, null)));

  const map = anomalyMap(root, open), refresh = guarded(() => loadSliders().then(map.load));
  whenShown(root, refresh);
  document.addEventListener("job-ended", () => root.checkVisibility() && map.load());
  document.addEventListener("reconnected", () => {
    taught = null;
    if (root.checkVisibility()) refresh();
  });
}
