"""The exceptions that users see."""


class CodegenieError(Exception):
    """codegenie could not run: bad usage, bad input or a missing tool. The exit code is 2.

    `problem` says what happened and where; `remedy` says what to do next.
    """

    side: str | None = None
    """The label of the snapshot whose files are at fault, where that is known."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem, remedy)
        self.problem = problem
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.problem}\n{self.remedy}" if self.remedy else self.problem


class OutOfMemory(CodegenieError):
    """A program could not finish for lack of memory, so its failure says nothing of the patch."""
