"""List the images of a gallery folder."""

from pathlib import Path

from biofw.api import InputError, Sample
from biofw.data.pictures import find_pictures


def read_gallery(folder: Path) -> tuple[list[Sample], list[Path]]:
    """Return a gallery's samples and its stray files, both in the order of their paths.

    Each sub-folder is a subject. A loose image is a subject too, named after its file. Hidden
    files are passed over.
    """
    if not folder.is_dir():
        raise InputError(f"the gallery {folder} is not a folder.")
    pictures, strays = find_pictures(folder, hidden_files=False)
    samples = []
    for file in sorted(picture.file for picture in pictures):
        first, *rest = file.relative_to(folder).parts
        samples.append(Sample(str(file), first if rest else file.stem, file))
    if not samples:
        raise InputError(
            f"there are no images in {folder}. Put in one folder for each subject, or one image."
        )
    return samples, sorted(stray.file for stray in strays)
