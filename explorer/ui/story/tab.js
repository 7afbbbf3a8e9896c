// Steps through the Story tab. Nothing is measured until the tab is first seen.
function mountStory(element) {
  const root = element.querySelector("#story"), shown = root.querySelector("#story-step"), next = root.querySelector("#story-next");
  const buttons = [...root.querySelectorAll("[data-step]")];
  let place = null, pages = [];

  // Each step is asked for once the one before it has come, so that it is measured while that one is read.
  const load = (step) => pages[step] ??= (step ? load(step - 1) : Promise.resolve())
    .then(() => send(`story/${buttons[step].dataset.step}`)).then((response) => response.text());

  async function draw(step) {
    const page = await load(step);
    if (step === place) shown.innerHTML = page;
    await load(buttons.length - 1);
  }

  function go(to) {
    place = to;
    buttons.forEach((button, index) => button.ariaCurrent = index === place);
    next.hidden = place === buttons.length - 1;
    shown.textContent = "Drawing and measuring the faces. The first time takes up to half a minute…";
    draw(to).catch((error) => {
      shown.textContent = error.message;
      pages = [];
    });
  }

  const begin = () => place === null && go(0);
  buttons.forEach((button, index) => button.onclick = () => go(index));
  next.onclick = () => go(place + 1);
  root.addEventListener("entered", begin);
  if (root.checkVisibility()) begin();
}
