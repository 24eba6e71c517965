"""A test that ran is skipped, or one is focused so that the others are."""

from collections import Counter

from codegenie_node.integrity.losses import changed_test_files, losses
from codegenie_node.integrity.patch import Fault, Faults, Patch


def check(patch: Patch) -> Faults:
    yield from (fault for kind, fault in patch.once(losses) if kind == "skipped")
    before, after = patch.once(changed_test_files)
    focused = Counter(test.title for file in before for test in file.focused)
    for test in (test for file in after for test in file.focused):
        focused[test.title] -= 1
        if focused[test.title] < 0:
            message = f'"{test.title}" is focused, so other tests are skipped. Remove the `only`.'
            yield Fault(message, test.path, test.line)
    skipping = {patch.moved(file.rest.path) for file in before if file.rest.off or not file.tests}
    known = {patch.moved(file.rest.path) for file in before} - skipping
    for file in after:
        if file.rest.off and file.rest.path in known:
            yield Fault("A hook now skips this file's tests. Remove the skip.", file.rest.path)
