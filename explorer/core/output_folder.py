"""A folder whose manifest lists the results that were written to it, so that nobody else's file is ever lost."""

import hashlib
import itertools
import re
import sys
from pathlib import Path
from typing import Any

from explorer.core import files

FORMAT = 1
REPORT = "report.html"
RESULT_NAME = r"(paper/)?\w[\w. -]*\.(csv|html|pdf|tex)"


class OutputFolder:
    last_result = REPORT
    """It stands for all the results, so it is removed first and written last."""

    def __init__(self, path: str | Path, manifest: str, results: str = "") -> None:
        self.path = files.user_path(path)
        self.manifest_file = self.path / manifest
        self.work = self.path / ".work"
        self.set_aside = self.path / ".set-aside"
        self.results = self.path / results
        self.report_file = self.results / REPORT

    @property
    def exists(self) -> bool:
        return self.manifest_file.is_file()

    @property
    def manifest(self) -> dict[str, Any]:
        return files.read_versioned_json(self.manifest_file, FORMAT) if self.exists else {}

    def update_manifest(self, **fields: Any) -> None:
        files.write_versioned_json(self.manifest_file, (self.manifest if self.exists else {}) | fields, FORMAT)

    def check_free(self) -> None:
        """Refuses a folder that holds other files, and no manifest."""
        if not self.exists:
            files.check_unused(self.path)

    def put_aside(self, path: Path, why: str) -> None:
        """For a file that is in the way and may be someone's work."""
        name = path.relative_to(self.path)
        places = (self.set_aside / str(number) / name for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(parents=True, exist_ok=True)
        path.rename(place)
        print(f"{name} {why}, and was moved to {place}", file=sys.stderr)

    def result_files(self) -> dict[Path, str | None]:
        """Those that were last written, with their checksums, of which version 0.2.2's studies have none."""
        written = dict.fromkeys(self.manifest.get("results", ())) | self.manifest.get("result_checksums", {})
        # A manifest may come from someone else, and the files that it lists get removed.
        return {self.results / name: written[name] for name in written if re.fullmatch(RESULT_NAME, name)}

    def remove_results(self) -> None:
        written = self.result_files()
        for path in sorted(filter(Path.is_file, written), key=lambda path: path.name != self.last_result):
            if written[path] in (None, files.sha256(path)):
                path.unlink()
            else:
                self.put_aside(path, "has changed since it was written")

    def replace_results(self, contents: dict[str, bytes]) -> None:
        earlier = self.result_files()
        for name in contents:
            files.check_replaceable(self.results / name, earlier.__contains__)
        self.remove_results()
        checksums = {name: hashlib.sha256(contents[name]).hexdigest() for name in sorted(contents)}
        self.update_manifest(results=sorted(contents), result_checksums=checksums)
        for name in sorted(contents, key=lambda name: name == self.last_result):
            files.write_file(self.results / name, contents[name])
