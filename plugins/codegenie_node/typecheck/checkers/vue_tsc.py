"""vue-tsc, which is tsc with `.vue` files: it takes the same flags and prints the same."""

import re

from codegenie_node.project.components import VUE
from codegenie_node.project.tsconfig.choose import TsProject
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.typecheck.framework_checker import FrameworkChecker
from codegenie_node.typecheck.launch import TscRun, launch
from codegenie_node.typecheck.tool import Tool

# Before version 2 it lists a component under the name of the script that it makes of it.
_AS_SCRIPT = re.compile(r"(?<=\.vue)\.[jt]sx?$")


class VueTsc(FrameworkChecker):
    framework = VUE
    emits = True

    def run(self, sandbox: Sandbox, project: TsProject, tool: Tool, *, lenient: bool) -> TscRun:
        done = launch(sandbox, project, tool, None, lenient=lenient)
        return done._replace(files=done.files | {_AS_SCRIPT.sub("", path) for path in done.files})
