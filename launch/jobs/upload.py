"""Sends the head the files that it lacks, in pieces that the Jobs API accepts."""

from pathlib import Path

from launch.jobs.files import file_digest
from launch.jobs.line import Line
from launch.progress import meter
from mpoxray.data.labelsheets import sheets_beside
from mpoxray.data.pixels import visible_files
from mpoxray.errors import InputError

PIECE_BYTES = 32 * 2**20  # a request may hold 100 MiB


class Upload:
    def __init__(self, line: Line) -> None:
        self.line = line
        self.sent = self.spared = 0  # bytes

    def data(self, path: Path) -> str:
        """A file, or a folder with the label sheets beside it. Returns its path on the head."""
        files = [*visible_files(path), *sheets_beside(path)] if path.is_dir() else [path]
        plain = filter(Path.is_file, files)  # a study skips a link to nothing, and so does this
        return f"{self.folder({file.relative_to(path.parent).as_posix(): file for file in plain})}/{path.name}"

    def folder(self, files: dict[str, Path]) -> str:
        """Returns the folder on the head that holds these files under these names."""
        try:
            digests = {name: file_digest(path) for name, path in files.items()}
        except OSError as error:
            raise InputError(f"'{error.filename}' cannot be sent: {error.strerror}. Mend or move it.") from None
        paths = {each: files[name] for name, each in digests.items()}
        lacking = {each: paths[each] for each in self.line.ask("lacks", digests=list(paths))}
        self.spared += sum(path.stat().st_size for each, path in paths.items() if each not in lacking)
        self._send(lacking)
        return self.line.ask("lay_out", files=digests)

    def _send(self, files: dict[str, Path]) -> None:
        total, done = sum(path.stat().st_size for path in files.values()), 0
        pieces: list[tuple[str, int, bool]] = []
        content = bytearray()
        with meter() as shown:
            for name, path in files.items():
                with path.open("rb") as file:
                    last = False
                    while not last:
                        piece = file.read(room := PIECE_BYTES - len(content))
                        last = len(piece) < room
                        pieces.append((name, len(piece), last))
                        content += piece
                        if not last:
                            self.line.ask("take", bytes(content), pieces=pieces)
                            done += len(content)
                            shown.step("MB sent", done // 10**6, total // 10**6)
                            pieces, content = [], bytearray()
            if pieces:
                self.line.ask("take", bytes(content), pieces=pieces)
        self.sent += total
