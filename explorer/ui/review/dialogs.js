// The Review tab's two dialogs: repairing a picture, and auditing random ones.
function repairDialog(root, store, guarded, onSaved) {
  const $ = (id) => root.querySelector(`#${id}`);
  const sliders = [...$("repair").querySelectorAll("input")];
  const asked = () => Object.fromEntries(sliders.filter((each) => !each.disabled).map((each) => [each.name, each.valueAsNumber]));
  let path;

  const draw = newestOnly(async () => {
    $("repair-after").ariaBusy = true;
    const { picture, missed } = await store.ask(`${path}/preview`, asked());
    Object.assign($("repair-after"), { src: picture, ariaBusy: false });
    $("repair-missed").textContent = missed.join(" ");
  });
  const preview = guarded(() => {
    for (const slider of sliders) slider.previousElementSibling.value = slider.value;
    return draw();
  });

  $("repair").oninput = preview;
  $("repair").onclose = guarded(async ({ target: { returnValue } }) => {
    if (!["save", "remove"].includes(returnValue)) return;
    await store.ask(`${path}/repair`, returnValue === "save" ? asked() : {});
    await onSaved();
  });

  return guarded(async (row, age, variation) => {
    path = store.picturePath(row.subject, age, variation);
    const settings = await store.ask(`${path}/settings`);
    for (const slider of sliders) {
      if (slider.name === "age") [slider.min, slider.max] = store.data.ages[age];
      slider.disabled = slider.parentElement.hidden = !(slider.name in settings) || (slider.name === "age" && variation !== "reference");
      slider.value = settings[slider.name];
    }
    $("repair-title").textContent = `Repair ${variation} at ${store.data.groups[age].title}`;
    $("repair-before").src = $("repair-after").src = store.pictureAddress(row, age, variation);
    $("repair").querySelector("[value=remove]").hidden = !row.repairs[age];
    $("repair").returnValue = "";
    $("repair").showModal();
    await preview();
  });
}

function auditInWords({ seen, poor, pictures, estimate, low, high }) {
  const [all, about, least, most] = [pictures, estimate ?? 0, low, high].map((count) => count.toLocaleString("en"));
  return seen ? `Audit: ${poor} of ${seen} poor, so about ${about} of the ${all} pictures (95% interval ${least} to ${most}).` : "";
}

function auditDialog(root, store, guarded, onClosed) {
  const $ = (id) => root.querySelector(`#${id}`);
  let shown = null;

  async function draw() {
    const { picture: [subject, age, variation], audit } = await store.ask(`${store.path}/audit`);
    $("audit-picture").src = store.pictureAddress(store.row(subject) ?? { subject, repairs: {} }, age, variation);
    await $("audit-picture").decode();
    $("audit-caption").textContent = `${subject} at ${store.data.groups[age].title}, ${variation}`;
    $("audit-estimate").textContent = auditInWords(audit) || "Pictures are drawn at random from the chosen subjects. A hundred give a fair estimate.";
    shown = store.picturePath(subject, age, variation);
  }

  // An answer counts only for a picture that is on the screen.
  const answer = guarded(async (poor) => {
    const answered = shown;
    if (!answered) return;
    shown = null;
    await store.ask(`${answered}/audit`, poor);
    await draw();
  });

  $("audit-sound").onclick = () => answer(false);
  $("audit-poor").onclick = () => answer(true);
  $("audit").onkeydown = ({ key, repeat, ctrlKey, metaKey }) => /^[ar]$/i.test(key) && !(repeat || ctrlKey || metaKey) ? answer(/r/i.test(key)) : true;
  $("audit").onclose = onClosed;
  return guarded(async () => {
    await draw();
    $("audit").showModal();
  });
}
