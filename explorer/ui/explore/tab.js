// The Explore tab. Its whole state is a few values, which are also the page's address.
function mountExplore(element) {
  const REST_MS = 50, CURVE_POINTS = 9, AGES = [1, 3, 6, 10, 15, 22, 35, 55, 80];
  const root = element.querySelector("#explore"), $ = (selector) => root.querySelector(selector);
  const sliders = Object.fromEntries([...root.querySelectorAll(".slider")].map((each) => [each.id, each]));
  const names = ["seed", "pin", "method", "race", ...Object.keys(sliders)];
  const isOwn = (name) => name.startsWith("own_");
  const key = (values) => String(new URLSearchParams(Object.entries(values).sort()));
  const without = (values, ...left) => Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== "" && !left.includes(name)));
  let state = { seed: "0", ...Object.fromEntries([...new URLSearchParams(location.search)].filter(([name]) => names.includes(name) || isOwn(name))) };
  let view = null, viewed = null, active = "age", curve = {}, drawPath, resting;
  const past = [state];

  const { say, guarded } = noticesIn($("#warnings"));
  const isCurrent = () => viewed === key(state);
  const position = (name) => state[name] ?? view?.resting[name] ?? (isOwn(name) ? 0 : 1);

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

  function drawView() {
    for (const name of ["original", "edited", "pinned"]) {
      $(`#${name}`).hidden = !view[name];
      if (!view[name]) continue;
      $(`#${name} img`).src = view[name].picture;
      $(`#${name} figcaption`).textContent = view[name].caption;
    }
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
    drawPath?.(view.path);
    say(view.warnings.join(" "));
    delete root.dataset.preview;
    root.dataset.viewed = viewed;
  }

  // A point at a time, so that a slider which moves again never waits for the rest.
  const traceCurve = newestOnly(async () => {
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
      curve.points.push([value, ...await ask("explore/similarities", { ...state, [active]: value })]);
    }
  });

  const showFull = guarded(newestOnly(async () => {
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
    $("#edited img").src = edited;
    if (pinned) $("#pinned img").src = pinned;
    root.dataset.preview = wanted;
    delete root.dataset.viewed;
  });

  function remember() {
    if (key(past.at(-1)) !== key(state)) past.push(state);
  }

  function set(values) {
    state = without(values);
    remember();
    drawControls();
    showFull();
  }

  // The full picture waits until the previews have caught up, because it would starve them.
  async function slide({ target }) {
    if (target.value === "") return;
    active = target.closest(".slider").id;
    if (target.validity.rangeOverflow || target.validity.rangeUnderflow) return say(`That must be between ${target.min} and ${target.max}. The picture has not changed.`);
    state = { ...state, [active]: target.value };
    drawControls(target);
    clearTimeout(resting);
    await guarded(showPreview)();
    clearTimeout(resting);
    resting = setTimeout(showFull, REST_MS);
  }

  const open = (seed, race = "") => set({ seed, race, pin: state.pin ?? "", method: state.method ?? "" });

  const loadMap = guarded(newestOnly(async () => {
    const map = await ask("explore/map", { name: $("#data-set").value });
    $("#data-set").replaceChildren(...map.names.map((name) => new Option(name, name, false, name === map.name)));
    if (!map.name) $("#data-set").append(new Option("no data set yet", ""));
    drawPath = drawMap($("#anomaly-map"), map, open);
    drawPath(view?.path ?? [[0, 0]]);
  }));

  // A slider that is in the state is held there, even at 0, while the others move.
  const loadSliders = guarded(async () => {
    for (const title of await ask("explore/sliders")) {
      const name = `own_${title}`;
      if (sliders[name]) continue;
      const slider = sliders[name] = Object.assign($("#own-slider").content.firstElementChild.cloneNode(true), { id: name, oninput: slide, onchange: remember });
      slider.querySelector("[type=number]").id = `${name}-typed`;
      slider.querySelector("[type=range]").ariaLabel = title;
      Object.assign(slider.querySelector("label"), { htmlFor: `${name}-typed`, textContent: title.replaceAll("_", " ") });
      const hold = make("input", { type: "checkbox", oninput: (event) => {
        event.stopPropagation();
        set({ ...state, [name]: hold.checked ? "0" : "" });
      } });
      slider.querySelector("output").replaceWith(make("label", { className: "hold", title: "Keep it as it is while other sliders move" }, hold, " hold"));
      $("#own-slider").before(slider);
    }
    drawControls(document.activeElement);
  });

  async function download({ target }) {
    target.disabled = true;
    try {
      const [{ file }, { seed }] = [target.dataset, state];
      const href = URL.createObjectURL(await (await send(`explore/files/${file}`, { ...state, slider: active })).blob());
      make("a", { href, download: `synthetic-${seed}-${file}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } finally {
      target.disabled = false;
    }
  }

  for (const slider of Object.values(sliders)) Object.assign(slider, { oninput: slide, onchange: remember });
  for (const button of root.querySelectorAll("[data-file]")) button.onclick = guarded(download);
  for (const name of ["race", "method"]) $(`#${name}`).onchange = ({ target }) => {
    if (active === "race_amount") active = "age";
    set({ ...state, [name]: target.value });
  };
  $("#seed input").oninput = ({ target }) => target.value === "" || open(target.value);
  $("#shuffle").onclick = () => open(Math.floor(Math.random() * root.dataset.seeds));
  $("#reset").onclick = () => open(state.seed);
  $("#unpin").onclick = () => set(without(state, "pin"));
  $("#step-back").onclick = () => {
    remember();
    if (past.length > 1) past.pop();
    set(past.at(-1));
  };
  $("#link").onclick = (event) => {
    event.preventDefault();
    // Browsers give no clipboard to a page that comes from another machine by plain HTTP.
    const byHand = () => say("Copy the link from the address bar.");
    navigator.clipboard?.writeText(event.target.href).then(() => say("The link is copied."), byHand) ?? byHand();
  };
  $("#add").onclick = guarded(async () => say(await ask("explore/subjects", { ...state, name: $("#data-set").value }, null)));
  $("#data-set").onchange = loadMap;
  new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && [loadMap(), loadSliders()]).observe(root);
  set(state);
}
