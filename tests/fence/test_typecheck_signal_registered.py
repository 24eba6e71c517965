import subprocess
import sys


def test_importing_the_node_plugin_registers_the_type_check():
    code = (
        "from codegenie.trust import REGISTRY, SignalKind\n"
        "kind = SignalKind('typecheck.typescript')\n"
        "assert kind not in REGISTRY\n"
        "import codegenie_node\n"
        "print(REGISTRY[kind].module)\n"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "codegenie_node.adapters.ts_typecheck_signal\n", done.stderr
