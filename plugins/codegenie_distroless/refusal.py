"""Why a Dockerfile can't be moved as it stands."""

from codegenie import Finding


class Refusal(Exception):
    def __init__(self, rule: str, line: int, message: str) -> None:
        super().__init__(message)
        self.rule = rule
        self.line = line
        self.message = message

    def finding(self, dockerfile: str) -> Finding:
        return Finding(self.rule, self.message, dockerfile, self.line)
