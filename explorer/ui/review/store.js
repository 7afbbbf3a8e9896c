// The Review tab's state, and its talk with the server. A reviewer's own changes show at once and are saved in
// order. What follows from them is the server's to say.
class ReviewStore {
  name = null;
  data = null;
  reviewer = localStorage.getItem("reviewer") ?? "";
  unsaved = 0;
  #changes = 0;
  #undo = [];
  #saving = Promise.resolve();

  ask(path, body) { return ask(`review${path}`, { reviewer: this.reviewer }, body); }

  get path() { return `/${encodeURIComponent(this.name)}`; }
  picturePath(subject, age, variation) { return `${this.path}/pictures/${subject}/${age}/${variation}`; }
  pictureAddress(row, age, variation) {
    return `review${this.picturePath(row.subject, age, variation)}?plan=${this.data.plan}&repair=${row.repairs[age]?.digest ?? ""}`;
  }

  async saved() { await this.#saving; }

  async open(name) {
    await this.#saving;
    const data = await this.ask(`/${encodeURIComponent(name)}`);
    Object.assign(this, { name, data });
    this.#undo = [];
  }

  // Subjects up to `current()` keep their places, so that a new order never moves what was already seen.
  async refresh(current) {
    const [name, changes] = [this.name, this.#changes];
    await this.#saving;
    const data = await this.ask(this.path);
    if (name !== this.name || changes !== this.#changes) return;
    const old = this.data.subjects.map((row) => row.subject);
    const places = new Map(old.slice(0, old.indexOf(current()) + 1).map((subject, place) => [subject, place]));
    data.subjects.sort((a, b) => (places.get(a.subject) ?? places.size) - (places.get(b.subject) ?? places.size));
    this.data = data;
  }

  row(subject) { return this.data.subjects.find((row) => row.subject === subject); }

  signAs(reviewer) {
    localStorage.setItem("reviewer", this.reviewer = reviewer);
    this.#changes++;
    this.#undo = [];
  }

  change(rows, fields) {
    const was = ({ mine }) => Object.fromEntries(["subject", ...Object.keys(fields)].map((name) => [name, mine[name]]));
    this.#undo.push(rows.map(was));
    return this.#save(rows.map(({ subject }) => ({ subject, ...fields })));
  }

  // The first subject that it took back, and the saving.
  undo() {
    const changes = this.#undo.pop();
    return changes && [changes[0].subject, this.#save(changes)];
  }

  #save(changes) {
    const rows = new Map(this.data.subjects.map((row) => [row.subject, row]));
    for (const change of changes) Object.assign(rows.get(change.subject)?.mine ?? {}, change);
    this.#changes++;
    this.unsaved++;
    const [path, reviewer] = [`review${this.path}/entries`, this.reviewer];
    const saving = this.#saving.then(async () => {
      // `mine` may already hold later changes.
      for (const { mine, ...row } of await ask(path, { reviewer }, changes)) Object.assign(rows.get(row.subject) ?? {}, row);
    }).finally(() => this.unsaved--);
    this.#saving = saving.catch(() => {});
    return saving;
  }
}
