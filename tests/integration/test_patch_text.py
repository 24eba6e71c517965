"""A patch is applied whole, and in the right place, or refused."""

import textwrap

import pytest

from codegenie import CodegenieError
from codegenie.git import open_repository
from codegenie.git.patch_text import folders_to_strip

EDIT = "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n"
COMMIT = f"commit {'0' * 40}\n"
NEW = "--- /dev/null\n+++ b/src/new.js\n@@ -0,0 +1,2 @@\n+one\n+two\n"


def applied(repo, patch, base="HEAD"):
    with open_repository(repo.path) as repository:
        return repository.apply(repository.snapshot(base), patch.encode()).tree_id


@pytest.mark.parametrize(
    ("patch", "said"),
    [
        (NEW + "+three\n", "line 6, the text goes on past"),
        (NEW + "three\n", "goes on past"),
        (NEW + "\n+three\n", "goes on past"),
        (NEW.replace("+1,2", "+1"), "goes on past"),
        (f"```diff\n{EDIT} four\n-five\n```\n", "goes on past"),
        (NEW.replace("+1,2", "+1,3") + EDIT, "line 3, the line counts"),
        (EDIT.removesuffix("+three\n"), "cut short"),
        (EDIT + textwrap.indent(NEW, "    "), "indented"),
        (NEW + textwrap.indent(EDIT, "\t"), "indented"),
        (textwrap.indent(NEW, "> ") + EDIT, "indented or quoted"),
        (EDIT + NEW.replace("-0,0 +1,2", "..."), "must follow a file's names"),
        (EDIT + "@@\n-four\n", "no part of a unified diff"),
        (EDIT + "*** Add File: b.txt\n+b\n", "no part of a unified diff"),
        (f"```diff\n{EDIT}```\nAnd in b.txt:\n```diff\n- b\n```\n", "belongs to no hunk"),
        ("diff --git a/b b/b\nnew file mode 100644\n+b\n", "belongs to no hunk"),
        (f"{EDIT}2. In b:\n   ```diff\n   -b\n   +c\n   ```\n", "line 9, it belongs to no hunk"),
        (f"- ```Diff\n  - b\n  ```\n{EDIT}", "belongs to no hunk"),
        (f"> ```diff\n> - b\n> ```\n{EDIT}", "belongs to no hunk"),
        (f"```diff\n{EDIT}```\nAnd in b:\n```\n- b\n+ c\n```\n", "belongs to no hunk"),
        (f"```diff\n{EDIT}```\nAnd in b:\n```js\n- b()\n```\n", "belongs to no hunk"),
        (f"{EDIT}\nAnd in b:\n- b\n+ c\n", "belongs to no hunk"),
        (f"{EDIT}\nAnd in b:\n\n    -b\n", "belongs to no hunk"),
        (f"{EDIT}\nfour() {{\n-  five\n", "goes on past"),
        (f"{EDIT}four\n- five\n", "line counts"),
        (f"{EDIT}\n- five\n", "a list follows a hunk"),
        (f"{COMMIT}\n{textwrap.indent(NEW, '    ')}{EDIT}", "indented"),
        (f"{EDIT}\n{COMMIT}Author: a\n\n{textwrap.indent(NEW, '    ')}", "line 11, this diff"),
        (f"{COMMIT}Author: a\n\n    Fix\n\nIn b\n```diff\n-b\n```\n{EDIT}", "to no hunk"),
        (f"{EDIT}From {'0' * 40}\nFrom: a\n\n{textwrap.indent(NEW, '  ')}", "indented"),
        (EDIT + "Only in b: new.js\n", "not in the patch"),
        (EDIT + "Binary files a/x.png and b/x.png differ\n", "not in the patch"),
        (EDIT + NEW.replace("b/src", "src"), "and some don't"),
    ],
)
def test_a_patch_that_git_would_apply_in_part_is_refused(patch, said):
    with pytest.raises(CodegenieError, match=said):
        folders_to_strip(patch.encode())


def test_diffs_among_prose_and_diffs_without_prefixes_apply_whole(repo):
    base = repo.commit({"a.txt": "one\ntwo\n"})
    repo.commit({"a.txt": "one\nthree\n", "src/new.js": "one\ntwo\n"})
    for patch in (
        f"Two steps:\n- edit\n\n```diff\n{EDIT}```\n\n- add\n\n```\n{NEW}```\n\n---\n- done\n",
        f"{EDIT}Summary:\n- an edit\n\n{NEW}\nAlso a file.\n\n- one\n  - two\n",
        f"{EDIT}{NEW}\n```yaml\n- run: a\n```\n1. Run\n   ```\n   a \\\n   --b\n   ```\n- done\n",
        (EDIT + NEW).replace(" a/", " ").replace(" b/", " "),
        (EDIT + NEW).replace(" a/", " old/").replace(" b/", " new/"),
    ):
        assert applied(repo, patch, base) == repo.git("rev-parse", "HEAD^{tree}")


def test_all_that_git_writes_applies(repo):
    base = repo.commit({"src/a b": "-- x\n- \n", "old/é": "moved\n" * 9, "gone": "1\n"})
    repo.write({"src/a b": "++ y\n", "old/é": None, "new/é": "moved\n" * 9, "gone": None})
    repo.write({"bin": b"\0\1", "src/empty": "", "fix.diff": EDIT, "src/no-end": "1"})
    (repo.path / "src/a b").chmod(0o755)
    repo.git("add", "--all")
    repo.git("commit", "--message", f"Change\n\n- one\n+1\n\n{textwrap.indent(EDIT, '  ')}")
    repo.commit({"src/last": "1\n"})
    for command in (
        ("diff", base),
        ("diff", "--no-prefix", base),
        ("-c", "diff.mnemonicPrefix=true", "diff", base),
        ("format-patch", "--stdout", base),
        ("format-patch", "--stdout", "--no-prefix", f"--base={base}", base),
        ("log", "--reverse", "--patch", "--stat", f"{base}.."),
    ):
        patch = repo.git(*command, "--binary")
        assert applied(repo, patch, base) == repo.git("rev-parse", "HEAD^{tree}"), command


def test_a_lone_new_file_without_a_prefix_keeps_its_folder(repo):
    base = repo.commit()
    repo.commit({"src/new.js": "one\ntwo\n"})
    for patch in (repo.git("diff", "--no-prefix", base), NEW.replace("b/src", "src")):
        assert applied(repo, patch, base) == repo.git("rev-parse", "HEAD^{tree}")
