"""A generated tree in the shape of a project's sources, the same on every machine."""
import io
import random
import string
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePath

TOP = PurePath("project")
DEPTH_MAX = 6
MEDIAN_LINES = 100  # of about 40 bytes
LINES_MAX = 10_000
MODIFIED_AT = 1_700_000_000
NEEDLE = "FIXME"  # on one line in 200


@dataclass(frozen=True)
class Tree:
    directories: list[PurePath]
    files: dict[PurePath, bytes]

    @property
    def entries(self) -> int:
        return len(self.directories) + len(self.files)

    def write_archive(self, archive: Path) -> None:
        """Depth first, as tar would walk the tree."""
        with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as tar:
            for path in sorted([*self.directories, *self.files]):
                member = tarfile.TarInfo(str(path))
                content = self.files.get(path, b"")
                member.mtime, member.size = MODIFIED_AT, len(content)
                if path not in self.files:
                    member.type, member.mode = tarfile.DIRTYPE, 0o755
                tar.addfile(member, io.BytesIO(content))

    def is_in(self, folder: Path) -> bool:
        found = {path.relative_to(folder) for path in folder.rglob("*")}
        return found == {*self.directories, *self.files} and all(
            (folder / path).read_bytes() == content for path, content in self.files.items())


def generate(directory_count: int, file_count: int) -> Tree:
    """Most files are small and a few are large, and so are the directories."""
    dice = random.Random(1)
    words = ["".join(dice.choices(string.ascii_lowercase, k=dice.randint(2, 10)))
             for _ in range(2000)]
    lines = ["\t{} = {}_{}({}, {});".format(*dice.choices(words, k=5))
             + (f" /* {NEEDLE} */\n" if number % 200 == 0 else "\n") for number in range(20_000)]

    directories = [TOP]
    for number in range(1, directory_count):
        parent = dice.choice([path for path in directories if len(path.parts) < DEPTH_MAX])
        directories.append(parent / f"{dice.choice(words)}{number}")

    weights = [dice.lognormvariate(0, 1) for _ in directories]
    files = {}
    for number, parent in enumerate(dice.choices(directories, weights, k=file_count)):
        length = min(int(MEDIAN_LINES * dice.lognormvariate(0, 1.2)), LINES_MAX)
        name = f"{dice.choice(words)}{number}.{dice.choice('ch')}"
        # The first file starts with the needle, so that even the smallest tree has a match.
        text = "".join([lines[number % 200], *dice.choices(lines, k=length)])
        files[parent / name] = text.encode()
    return Tree(directories, files)
