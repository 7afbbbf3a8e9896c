// The Review tab's state, and its talk with the server. Decisions show at once and are saved in order.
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
    await this.#saving;
    const [name, changes] = [this.name, this.#changes];
    const data = await this.ask(this.path);
    if (name !== this.name || changes !== this.#changes) return;
    const old = this.data.subjects.map((row) => row.subject);
    const places = new Map(old.slice(0, old.indexOf(current()) + 1).map((subject, place) => [subject, place]));
    data.subjects.sort((a, b) => (places.get(a.subject) ?? places.size) - (places.get(b.subject) ?? places.size));
    this.data = data;
  }

  row(subject) { return this.data.subjects.find((row) => row.subject === subject); }

  // An entry with no name is taken over by whoever comes next.
  mine(row) {
    const found = [this.reviewer, ""].map((name) => row.entries.find((entry) => entry.reviewer === name)).find(Boolean);
    return { subject: row.subject, decision: "undecided", reason: "", note: "", race: "", gender: "", ...found, reviewer: this.reviewer };
  }

  label(row, name) { return row.entries.findLast((entry) => entry[name])?.[name] ?? (row.planned ?? row)[name]; }

  outcome(row) { return ["reject", "accept"].find((decision) => row.entries.some((entry) => entry.decision === decision)); }

  get isPlanOutdated() {
    return this.data.isAwaiting || this.data.subjects.some((row) => {
      const isWanted = (this.outcome(row) ?? (row.flags.length ? "reject" : "accept")) === "accept";
      return isWanted !== ["kept", "surplus"].includes(row.status) || ["race", "gender"].some((name) => this.label(row, name) !== row[name]);
    });
  }

  change(rows, changes) {
    const before = rows.map((row) => this.mine(row));
    this.#undo.push(before);
    return this.#record(before.map((entry) => ({ ...entry, ...changes })));
  }

  // The first subject that it took back, and the saving.
  undo() {
    const entries = this.#undo.pop();
    return entries && [entries[0].subject, this.#record(entries)];
  }

  #record(entries) {
    const rows = new Map(this.data.subjects.map((row) => [row.subject, row]));
    for (const entry of entries) {
      const row = rows.get(entry.subject);
      if (row) row.entries = [...row.entries.filter(({ reviewer }) => reviewer && reviewer !== entry.reviewer), entry];
    }
    this.#changes++;
    this.unsaved++;
    const path = `${this.path}/entries`;
    const saving = this.#saving.then(() => this.ask(path, entries)).finally(() => this.unsaved--);
    this.#saving = saving.catch(() => {});
    return saving;
  }
}
