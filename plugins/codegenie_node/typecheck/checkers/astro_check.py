"""`astro check`, through the library behind it, which runs none of the project's code."""

from importlib.resources import files as resources

import msgspec

from codegenie.ext import cache_key
from codegenie_node.project.components import ASTRO
from codegenie_node.project.files import own_files
from codegenie_node.project.paths import TYPESCRIPT, is_declaration, is_within
from codegenie_node.project.tsconfig.choose import TsProject
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.typecheck import service
from codegenie_node.typecheck.framework_checker import FrameworkChecker
from codegenie_node.typecheck.launch import STATE_FOLDER, TscRun
from codegenie_node.typecheck.tool import Tool


class AstroCheck(FrameworkChecker):
    framework = ASTRO

    def run(self, sandbox: Sandbox, project: TsProject, tool: Tool, *, lenient: bool) -> TscRun:
        config, root = project.config, sandbox.checkout.project
        if refused := service.unreadable(config):
            return refused
        files = service.root_files(sandbox, config, tool)
        others = [
            str(root / path)
            for path in own_files(sandbox.snapshot)
            if path.endswith((*TYPESCRIPT, ASTRO.extension)) and not is_declaration(path)
            if is_within(path, tool.folder) and path not in files
        ]
        listed = f"{STATE_FOLDER}/{cache_key(config.path)}.json"
        sandbox.checkout.write(listed, msgspec.json.encode(others))
        driver = resources(__package__).joinpath("astro_check.cjs").read_text()
        paths = (f"{tool.place}/package.json", config.path, listed)
        argv = ["node", "--eval", driver, *(str(root / path) for path in paths)]
        done, lines = service.run_service(sandbox, tool, argv)
        try:
            last = lines[-2] if done.ok and len(lines) > 1 else ""
            reports = msgspec.json.decode(last, type=list[service.Report])
        except msgspec.MsgspecError:
            raise service.crashed(sandbox, tool, done) from None
        return service.result(
            sandbox, tool, (r.as_diagnostic(sandbox, tool) for r in reports), files
        )
