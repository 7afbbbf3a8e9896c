"""The commands that draw faces and prepare generators."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from explorer.cli.options import Boundaries, Device, GeneratorModel, check_suffix, progress, say
from explorer.core.errors import ExplorerError, check_choice
from explorer.core.groups import RACES

if TYPE_CHECKING:
    from explorer.editing.sliders import Slider


def slider_setting(written: str) -> tuple["Slider", float]:
    from explorer.editing.sliders import load_slider

    file, _, amount = written.rpartition("=")
    if not file or not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", amount):
        raise ExplorerError(f"Write a slider as its file and an amount, such as glasses.json=1, not {written!r}.")
    return load_slider(file), float(amount)


def face(
    seed: Annotated[int, Option(help="Which person.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.png")],
    age: Annotated[float | None, Option(help="Years, 1 to 80.")] = None,
    race: Annotated[str | None, Option(help=", ".join(RACES))] = None,
    race_amount: Annotated[float, Option(help="How far to go towards the race, 0 to 1.")] = 1.0,
    yaw: Annotated[float | None, Option(help="Degrees, ±40; positive turns the nose to image-left.")] = None,
    pitch: Annotated[float | None, Option(help="Degrees, ±20; positive looks up.")] = None,
    smile: Annotated[float | None, Option(help="-1 (sad) to 1 (smiling).")] = None,
    light: Annotated[float | None, Option(help="-1 to 1; positive brightens image-right.")] = None,
    size: Annotated[int, Option(help="Pixels, 64 to 1024.")] = 1024,
    sliders: Annotated[
        list[str] | None, Option("--slider", metavar="FILE=AMOUNT", help="-3 to 3. At 0 it is only held still.")
    ] = None,
    truncation: Annotated[
        float | None, Option(min=0, max=1, help="Plain truncation, with no spreading. 1 is as NVIDIA's code draws it.")
    ] = None,
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
    device: Device = "auto",
) -> None:
    """Render one face. A setting left out stays as the seed has it."""
    from explorer.editing.settings import Settings

    settings = Settings(age, race, race_amount, yaw, pitch, smile, light, dict(map(slider_setting, sliders or ())))
    check_suffix(output, ".png", ".jpg", ".jpeg")

    from explorer.core import pictures
    from explorer.core.files import check_replaceable, write_file
    from explorer.editing.editor import Editor
    from explorer.models.generators.loading import load_generator

    check_replaceable(output, pictures.is_single_face)
    if truncation == 1 and settings.is_empty and not settings.sliders:
        # This needs no boundaries, so a new generator can be tried before any are trained.
        model = load_generator(generator, device=device)
        w = model.latents([seed])[0]
    else:
        editor = Editor(boundaries=boundaries, device=device, generator=generator)
        original = editor.original(seed, truncation)
        edited = editor.edit(original, settings)
        model, w = editor.generator, edited.latent
        for sentence in editor.warnings(original, edited):
            say(sentence)
    quality = None if output.suffix.lower() == ".png" else 95
    write_file(output, pictures.encode(model.render(w, size), quality, pictures.SINGLE_FACE_NOTE))


def train_boundaries(
    generator: GeneratorModel = None,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")] = Path("trained-boundaries"),
    faces: Annotated[int, Option(help="How many to render and measure for the SVMs.")] = 20_000,
    device: Device = "auto",
) -> None:
    """Fit all that a generator needs for edits and photographs. Run it again to resume."""
    from explorer.editing.training import boundaries

    space = boundaries.train_boundaries(generator, output, faces, progress, device=device)
    print("\n".join(boundaries.in_words(space)))
    say(f"Saved in {output}")


def slider(
    source: Annotated[
        Path, Argument(metavar="FILE", help="A CSV with seed and score columns, or a .npy boundary of InterFaceGAN's.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="NAME.json", help="Its name is the slider's.")],
    truncation: Annotated[float | None, Option(min=0.1, max=1, help="If the scored faces had one.")] = None,
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
) -> None:
    """Make a slider of your own from scored seeds, or import one."""
    from explorer.core.files import check_new
    from explorer.editing import slider_training
    from explorer.editing.editor import Editor

    check_suffix(output, ".json")
    check_new(output)
    editor = Editor(boundaries=boundaries, device="cpu", generator=generator)
    made = slider_training.make_slider(editor, output.stem, source, truncation)
    made.save(output)
    if made.accuracy is not None:
        print(f"{made.name}: {made.accuracy:.0%} of left-out examples on the right side, of {made.examples:,}")


def export_boundary(
    name: Annotated[str, Argument(metavar="NAME", help="A boundary, such as age or yaw, or a slider's file.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.npy")],
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
) -> None:
    """Save a direction in W as InterFaceGAN does."""
    from explorer.editing.editor import Editor
    from explorer.editing.sliders import export_npy, load_slider

    check_suffix(output, ".npy")
    if name.lower().endswith(".json"):
        export_npy(load_slider(name).vectors[1], output)
    else:
        known = Editor(boundaries=boundaries, device="cpu", generator=generator).space.boundaries
        check_choice("boundary", name, known)
        export_npy(known[name].normal, output)


def download(
    names: Annotated[list[str] | None, Argument(metavar="[MODEL]...", help="Others besides the three usual.")] = None,
) -> None:
    """Fetch the models for a machine with no network, and print the folder to copy there."""
    from explorer.models import store

    print(store.fetch_all(names or ()))
