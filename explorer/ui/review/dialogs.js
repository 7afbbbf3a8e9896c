// The Review tab's two dialogs: repairing a picture, and auditing random ones.
function repairDialog(root, store, onSaved) {
  const $ = (id) => root.querySelector(`#${id}`), { say, guarded } = noticesIn($("repair-message"));
  const sliders = [...$("repair").querySelectorAll("input")];
  const asked = () => Object.fromEntries(sliders.filter((each) => !each.disabled).map((each) => [each.name, each.valueAsNumber]));
  let picture, path;

  const draw = newestOnly(async () => {
    $("repair-after").ariaBusy = true;
    const { src, missed } = await store.ask(`${path}/preview`, asked());
    Object.assign($("repair-after"), { src, ariaBusy: false });
    say(missed.join(" "));
  });
  const preview = guarded(() => {
    for (const slider of sliders) slider.previousElementSibling.value = slider.value;
    return draw();
  });

  $("repair").oninput = preview;
  $("repair").oncancel = () => $("repair").ariaBusy !== "true";
  for (const [id, settings] of Object.entries({ "repair-save": asked, "repair-remove": () => ({}) })) $(id).onclick = guarded(async () => {
    await whileBusy($("repair"), () => store.repair(...picture, settings()));
    $("repair").close();
    onSaved();
  });

  return async (row, age, variation) => {
    path = store.picturePath(...picture = [row.subject, age, variation]);
    const settings = await whileBusy($("review-desk"), () => store.ask(`${path}/settings`));
    for (const slider of sliders) {
      if (slider.name === "age") [slider.min, slider.max] = store.data.ages[age];
      slider.disabled = slider.parentElement.hidden = !(slider.name in settings) || (slider.name === "age" && variation !== "reference");
      slider.value = settings[slider.name];
    }
    const words = (name) => name.replaceAll("_", " "), probes = row.repairs[age]?.variations.filter((name) => name !== "reference") ?? [];
    $("repair-title").textContent = `Repair ${words(variation)} at ${store.data.groups[age].title}`;
    noticesIn($("repair-warning")).say(variation === "reference" && probes.length
      ? `A new reference renews every probe of this age, and so discards the repair of ${probes.map(words).join(", ")}. Undo brings it back.` : "");
    $("repair-before").src = $("repair-after").src = store.pictureAddress(row, age, variation);
    $("repair-remove").hidden = !row.repairs[age];
    $("repair").showModal();
    await preview();
  };
}

function auditInWords({ seen, poor, pictures, estimate, low, high }) {
  const [all, about, least, most] = [pictures, estimate ?? 0, low, high].map((count) => count.toLocaleString("en"));
  return seen ? `Audit: ${poor} of ${seen} poor, so about ${about} of the ${all} pictures (95% interval ${least} to ${most}).` : "";
}

function auditDialog(root, store, onClosed) {
  const $ = (id) => root.querySelector(`#${id}`), { say, guarded } = noticesIn($("audit-message"));
  let shown, answered = [];

  // With no picture, one is drawn at random.
  async function draw(picture) {
    const drawn = await store.ask(`${store.path}/audit`), [subject, age, variation] = picture ?? drawn.picture;
    $("audit-picture").src = store.pictureAddress(store.row(subject) ?? { subject, repairs: {} }, age, variation);
    await $("audit-picture").decode().catch(() => { throw new LostServer(); });
    $("audit-caption").textContent = `${subject} at ${store.data.groups[age].title}, ${variation.replaceAll("_", " ")}`;
    $("audit-estimate").textContent = auditInWords(drawn.audit) || "Pictures are drawn at random from the chosen subjects. A hundred give a fair estimate.";
    $("audit-undo").disabled = !answered.length;
    shown = [subject, age, variation];
    say("");
  }

  const record = (picture, poor) => store.ask(`${store.picturePath(...picture)}/audit`, poor);
  // An answer counts only for a picture that is on the screen, and only once.
  const step = (work) => guarded(() => whileBusy($("audit"), work));
  const answer = (poor) => step(async () => {
    if (shown) await record(shown, poor).then(() => answered.push(shown));
    shown = null;
    await draw();
  });
  const keys = { a: answer(false), r: answer(true), u: step(async () => {
    if (!answered.length) return;
    await record(answered.at(-1), null);
    await draw(answered.pop());
  }) };

  [$("audit-sound").onclick, $("audit-poor").onclick, $("audit-undo").onclick] = Object.values(keys);
  $("audit").onkeydown = ({ key, repeat, ctrlKey, metaKey }) => void (repeat || ctrlKey || metaKey || keys[key.toLowerCase()]?.());
  $("audit").onclose = onClosed;
  return async () => {
    answered = [];
    await whileBusy($("review-desk"), draw);
    $("audit").showModal();
  };
}
