"""Reading a patch for what `git apply` would get wrong without a word.

git skips all that it takes for prose, and strips the first folder from every path.
"""

import re
from dataclasses import dataclass, field

from codegenie.errors import CodegenieError
from codegenie.text import one_line

_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_COMMIT = re.compile(r"(From|commit) [0-9a-f]{40}")
_COMMIT_HEADER = re.compile(r"[A-Z][\w-]*:( |$)|(tree|parent|author|committer|gpg\w*):? ")
_FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)]) +)?(?:```+|~~~+) *(\w*)[^`]*$")
_WITH_LISTS = ("markdown", "md", "yaml", "yml", "console", "sh", "shell", "bash")
_BULLET = re.compile(r"[-+] \S")
_INDENTED = re.compile(r"[\s>]+(diff --git |--- (a|/dev)/|@@ -\d|\+\+\+ \S)")
_OTHER_FORMAT = re.compile(
    r"@@|\+\+\+ |diff --(cc|combined) |\*{15}$|\*\*\* (Begin Patch|\w+ File:)|<{7} SEARCH"
    r"|\d+(,\d+)?[acd]\d+(,\d+)?$"
)
_NO_CONTENT = re.compile(
    r"Only in .+: |(Binary f|F)iles .+ differ$|\* Unmerged path "
    r"|Submodule \S+ (contains \w+ content|[0-9a-f]+\.\.)"
)
_DIRTY_SUBMODULE = re.compile(r"\+Subproject commit [0-9a-f]+-dirty")
# Any other line right below a new file may be one of its own, without the plus sign.
_BOUNDARY = re.compile(r"\s*$|--|```|~~~|</|diff |Index: |From |commit |[0-9a-f]{7,} ")
_PREFIXES = frozenset("abciow12.")
_MISCOUNTED = "the line counts in the hunk's @@ header are wrong"
_PAST_THE_END = f"the text goes on past the end of its hunk, so {_MISCOUNTED}"
_INDENTED_DIFF = "this diff is indented or quoted"
_NOT_INCLUDED = "it names a change whose content is not in the patch"


@dataclass
class _File:
    old: str | None = None
    new: str | None = None
    git_names: str | None = None
    """What follows `diff --git`."""
    moved: list[str] = field(default_factory=list)
    """The two paths of a rename or a copy, which never have a prefix."""


def folders_to_strip(patch: bytes) -> list[int]:
    """The values of `git apply -p` to try. Raises if git would leave a part of the patch out."""
    files = _Reader(patch.decode(errors="replace")).read()
    pairs = [(_top(file.old), _top(file.new)) for file in files if file.old and file.new]
    prefixes = _PREFIXES.union(*(pair for pair in pairs if pair[0] != pair[1] and all(pair)))
    prefixed = {_has_prefix(file, prefixes) for file in files}
    if len(prefixed) > 1:
        raise CodegenieError(
            "Some of the patch's paths start with a prefix such as a/ and b/, and some don't.",
            "Make it again, with one run of `git diff`.",
        )
    if prefixed != {False}:
        return [1]
    # `diff -u app/x.orig app/x` may be made from outside. A new file would apply in any place.
    return [0, 1] if all(file.old and file.git_names is None for file in files) else [0]


def _top(path: str | None) -> str:
    first, slash, _ = (path or "").lstrip('"').partition("/")
    return first if slash else ""


def _has_prefix(file: _File, prefixes: frozenset[str]) -> bool:
    if (names := file.git_names) is not None:
        half = names[: len(names) // 2]
        return names not in (f"{half} {half}", " ".join(file.moved))
    return all(_top(path) in prefixes for path in (file.old, file.new) if path)


class _Reader:
    def __init__(self, text: str) -> None:
        self._lines = [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]
        self._at = 0
        self._files: list[_File] = []
        self._in_git_header = False
        self._message: str | None = None
        """The first word of the commit whose message is being read. That may quote anything."""
        self._quoted: CodegenieError | None = None
        """But if the commit has no diff of its own, what looks quoted is its change."""
        self._after_hunk = False
        self._in_prose = False
        """Whether a paragraph has begun since the last hunk, so that a list may follow."""
        self._fence: str | None = None
        """The language of the Markdown fence that is open."""

    def read(self) -> list[_File]:
        while self._at < len(self._lines):
            line = self._line()
            if line.startswith("diff --git "):
                self._files.append(_File(git_names=line.removeprefix("diff --git ")))
                self._in_git_header, self._after_hunk = True, False
                self._message = self._quoted = None
            elif self._in_git_header and re.match(r"(rename|copy) (from|to) ", line):
                self._files[-1].moved.append(line.split(" ", 2)[2])
            elif line.startswith("--- ") and self._line(1).startswith("+++ "):
                self._read_file()
                continue
            else:
                self._read_prose(line)
            self._at += 1
        if self._quoted:
            raise self._quoted
        return self._files

    def _line(self, ahead: int = 0) -> str:
        return self._lines[self._at + ahead] if self._at + ahead < len(self._lines) else ""

    def _read_file(self) -> None:
        if not self._in_git_header:
            self._files.append(_File())
        file = self._files[-1]
        names = (self._line(ahead)[4:].partition("\t")[0].strip() for ahead in (0, 1))
        file.old, file.new = (None if name == "/dev/null" else name for name in names)
        self._at += 2
        if not _HUNK.match(self._line()):
            raise self._refusal("a header such as `@@ -1,3 +1,4 @@` must follow a file's names")
        while header := _HUNK.match(self._line()):
            self._read_hunk(int(header[1] or 1), int(header[2] or 1))
        if file.old is None and not _BOUNDARY.match(self._line()):
            raise self._refusal(_INDENTED_DIFF if _INDENTED.match(self._line()) else _PAST_THE_END)
        self._in_git_header, self._in_prose, self._after_hunk = False, False, True
        self._message = self._quoted = None

    def _read_hunk(self, old: int, new: int) -> None:
        start = self._at
        self._at += 1
        while old or new or self._line().startswith("\\"):
            mark = self._line()[:1] or " "
            old, new = old - (mark in " -"), new - (mark in " +")
            if mark not in " +-\\" or min(old, new) < 0 or self._at == len(self._lines):
                self._at = start
                raise self._refusal(f"{_MISCOUNTED}, or the patch is cut short")
            if _DIRTY_SUBMODULE.match(self._line()):
                raise self._refusal(_NOT_INCLUDED)
            self._at += 1

    def _read_prose(self, line: str) -> None:
        if self._in_git_header and re.match(r"index |\w+ (file )?mode |\w+ index |Binary ", line):
            return  # git itself refuses a binary file that it has no content for
        self._in_git_header = False
        if (commit := _COMMIT.match(line)) and _COMMIT_HEADER.match(self._line(1)):
            if self._quoted:
                raise self._quoted
            self._message, self._after_hunk = commit[1], False
        elif self._goes_on_with_message(line):
            if cause := self._why_not_prose(line):
                self._quoted = self._quoted or self._refusal(cause)
        elif fence := _FENCE.match(line):
            opens = self._fence is None or fence[1]
            self._fence, self._after_hunk = fence[1].lower() if opens else None, False
        elif line in ("-- ", "--", "---") and not self._line(1).startswith(("+", "-")):
            # A mail's signature, or a rule. What follows a space may be the rest of a hunk.
            if self._after_hunk and self._line(1).startswith(" "):
                raise self._refusal(_PAST_THE_END)
            self._after_hunk = False
        elif cause := self._why_not_prose(line):
            raise self._refusal(cause)
        elif line[:1].strip() and (line.endswith(":") or not self._line(-1).strip()):
            self._in_prose = True

    def _goes_on_with_message(self, line: str) -> bool:
        """`git log` indents a message, and a mail ends it with three dashes."""
        is_indented = not line[:1].strip() or _COMMIT_HEADER.match(line)
        if line == "---" or (self._message == "commit" and not is_indented):
            self._message = None
        return self._message is not None

    def _why_not_prose(self, line: str) -> str | None:
        if _INDENTED.match(line):
            return _INDENTED_DIFF
        if self._after_hunk and line.startswith(("+", "-")):
            if self._fence is not None or not _BULLET.match(line):
                return _PAST_THE_END
            if not self._in_prose:
                return f"a list follows a hunk with no sentence between them, or {_MISCOUNTED}"
        if _OTHER_FORMAT.match(line):
            return "it is no part of a unified diff, with a file's names right above its hunks"
        if _NO_CONTENT.match(line):
            return _NOT_INCLUDED
        return "it belongs to no hunk" if self._looks_like_an_edit() else None

    def _looks_like_an_edit(self) -> bool:
        line, following = (self._line(ahead).lstrip(" \t>") for ahead in (0, 1))
        if self._fence in ("diff", "patch"):
            return line.startswith(("+", "-"))
        if self._fence is not None and self._fence not in _WITH_LISTS:
            return bool(re.match(r"\+|-(?!-)", line))
        # A list has a space after each mark, and keeps to one mark.
        replaced = re.match(r"-\s", line) and following.startswith("+")
        return bool(replaced or re.match(r"\+(?! \S)|-[^-\s>]", line))

    def _refusal(self, cause: str) -> CodegenieError:
        return CodegenieError(
            f"The patch can't be read whole. At line {self._at + 1}, {cause}:\n"
            f"  {one_line(self._line(), 100)}",
            "Make it again with `git diff`, or edit the files and leave out --patch.",
        )
