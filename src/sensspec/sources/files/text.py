"""A text file as chunks of whole lines, whatever its line ends."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from sensspec.errors import InputError, option, quoted
from sensspec.sources.files.opening import Opened

LONGEST_LINE = 10_000_000
CHUNK = 1 << 19


class Text:
    """Gives out lines that end in "\\n"; `line` is the number of the next one.

    `unended_line` is the number of the last line, once it is known to have no line end.
    """

    def __init__(self, name: str, stream: io.TextIOWrapper) -> None:
        self.name = name
        self.line = 1
        self.unended_line = 0
        self._stream = stream
        self._put_back = io.StringIO()

    def chunk(self) -> bytes:
        """The next lines in UTF-8, or nothing at the end. The caller moves `line` past them."""
        return (self._put_back.read() or self._read()).encode()

    def put_back(self, text: str, line: int) -> None:
        """Read `text`, which starts on `line`, again."""
        self._put_back = io.StringIO(text + self._put_back.read(), newline="\n")
        self.line = line

    def lines(self) -> Iterator[str]:
        while True:
            if line := self._put_back.readline():
                self.line += 1
                yield line
            elif text := self._read():
                self.put_back(text, self.line)
            else:
                return

    def _read(self) -> str:
        try:
            text = self._stream.read(CHUNK)
            last = text.rfind("\n") + 1
            text += self._stream.readline(LONGEST_LINE + 1 - (len(text) - last))
        except UnicodeError:
            raise self._undecodable(self.name) from None
        if self.line == 1:
            text = text.removeprefix("\ufeff")
        self._check(text)
        if text and not text.endswith("\n"):
            if len(text) - last > LONGEST_LINE:
                raise InputError(
                    f"{self._place(text, last)} is longer than {LONGEST_LINE:,} characters, "
                    "the most that is read. The file needs a line for each row."
                )
            self.unended_line = self.line + text.count("\n")
            text += "\n"
        return text

    def _check(self, text: str) -> None:
        try:
            if not text.isascii():
                text.encode()
        except UnicodeEncodeError as error:
            raise self._undecodable(self._place(text, error.start)) from None
        if "\0" in text:
            raise InputError(
                f"{self._place(text, text.index(chr(0)))} holds a zero byte: the file is corrupt, "
                f"is not text, or needs an encoding such as {option('encoding', 'utf-16')}."
            )

    def _place(self, text: str, index: int) -> str:
        line = self.line + text.count("\n", 0, index)
        return f"{self.name}, line {line}"

    def _undecodable(self, place: str) -> InputError:
        return InputError(
            f"{place} is not {self._stream.encoding} text. Name the file's encoding, such as "
            f"{option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}, "
            "or save it as UTF-8."
        )


@contextmanager
def decoded(file: Opened, encoding: str | None) -> Iterator[Text]:
    try:
        # Bytes that do not decode come through as surrogates, so that their line can be named.
        stream = io.TextIOWrapper(file.stream, encoding or "UTF-8", errors="surrogateescape")
    except LookupError:
        raise InputError(
            f"{quoted(encoding)} is not a known text encoding. "
            f"Try {option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}."
        ) from None
    try:
        yield Text(file.name, stream)
    finally:
        stream.detach()
