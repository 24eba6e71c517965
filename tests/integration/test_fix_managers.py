"""`fix` on lockfiles that the real pnpm and Yarn wrote."""

import json
import os
import re
import subprocess

import pytest

from codegenie_pnpm.release import PINNED
from codegenie_yarn.release import CLASSIC, NEWEST
from upgrades import new_world, recipes

MANAGERS = {
    "pnpm": (f"pnpm@{PINNED[10]}", "bin/pnpm.cjs", "pnpm-lock.yaml"),
    "yarn1": (f"yarn@{CLASSIC}", "bin/yarn.js", "yarn.lock"),
    "yarn4": (f"@yarnpkg/cli-dist@{NEWEST}", "bin/yarn.js", "yarn.lock"),
}


@pytest.mark.parametrize("manager", MANAGERS)
def test_each_recipe_gives_a_lockfile_that_the_manager_leaves_alone(manager, tmp_path):
    package, script, lockfile = MANAGERS[manager]
    name, _, version = package.rpartition("@")
    with new_world(tmp_path, "@acme") as world:
        world.npm(
            tmp_path, "install", "--ignore-scripts", "--prefer-offline", "--prefix=tool", package
        )
        scopes = {"acme": {"npmRegistryServer": world.url}}
        berry = {"npmScopes": scopes, "unsafeHttpWhitelist": ["127.0.0.1"]}
        (tmp_path / ".yarnrc.yml").write_text(json.dumps(berry | {"nodeLinker": "node-modules"}))

        def install(folder):
            env = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "CI"))}
            env |= {"HOME": str(tmp_path), "YARN_ENABLE_IMMUTABLE_INSTALLS": "false"}
            argv = ["node", tmp_path / "tool/node_modules" / name / script, "install"]
            done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

        leaves = ("near", "stuck", "deep", "direct", "still", "dropped")
        world.publish_all(*(f"@acme/{leaf}@1.0.0" for leaf in leaves))
        world.publish("@acme/user@1.0.0", {"@acme/near": "^1.0.0", "@acme/stuck": "1.0.0"})
        world.publish("@acme/top@1.0.0", {"@acme/deep": "1.0.0", "@acme/dropped": "1.0.0"})
        wanted = {f"@acme/{one}": "^1.0.0" for one in ("user", "top", "still")}
        declared = f"{manager.rstrip('14')}@{version}"
        world.write(wanted | {"@acme/direct": "~1.0.0"}, packageManager=declared)
        install(world.repo.path)
        world.repo.commit()
        world.publish("@acme/top@1.1.0", {"@acme/deep": "^1.1.0", "@acme/still": "^1.0.0"})
        for leaf in leaves:
            world.publish(f"@acme/{leaf}@1.1.0")
            world.publish(f"@acme/{leaf}@1.2.0", age_days=50)
        for leaf in leaves[:4]:
            world.advise(f"@acme/{leaf}", "1.1.0")
        result = world.fix()
        assert result.remaining == ()
        expected = zip(leaves, ("lockfile", "override", "parent", "direct"), strict=False)
        assert recipes(result) == {f"@acme/{leaf}": recipe for leaf, recipe in expected}
        text = world.read(lockfile).decode()
        assert "1.2.0" not in text
        assert "dropped" not in text
        assert not re.search(r"still(@npm:|@|-)1\.1\.0", text)
        clone = world.clone()
        install(clone)
        assert (clone / lockfile).read_text() == text
