"""Which checks one configuration makes and another does not."""

from codegenie_node.project.tsconfig.config import TsConfig

_STRICT_FAMILY = (
    "alwaysStrict",
    "noImplicitAny",
    "noImplicitThis",
    "strictBindCallApply",
    "strictBuiltinIteratorReturn",
    "strictFunctionTypes",
    "strictNullChecks",
    "strictPropertyInitialization",
    "useUnknownInCatchVariables",
)
_CHECKS = (
    "checkJs",
    "exactOptionalPropertyTypes",
    "noFallthroughCasesInSwitch",
    "noImplicitOverride",
    "noImplicitReturns",
    "noPropertyAccessFromIndexSignature",
    "noUncheckedIndexedAccess",
    "noUncheckedSideEffectImports",
    "noUnusedLocals",
    "noUnusedParameters",
)
_CHECKS_WHEN_FALSE = ("allowUnreachableCode", "allowUnusedLabels")
_ESCAPES = (
    "keyofStringsOnly",
    "noCheck",
    "noImplicitUseStrict",
    "noResolve",
    "noStrictGenericChecks",
    "skipLibCheck",
    "suppressExcessPropertyErrors",
    "suppressImplicitAnyIndexErrors",
)


def loosenings(
    before: TsConfig, after: TsConfig, *, typescript_majors: tuple[int, int] = (5, 5)
) -> list[str]:
    """A sentence for each check that `after` gives up. Each starts with the option's name."""
    old, new = _checks(before, typescript_majors[0]), _checks(after, typescript_majors[1])
    lost = [name for name in old if old[name] and not new[name]]
    if "strict" in lost:
        family = [name for name in lost if name in _STRICT_FAMILY]
        # Spelling out every member in place of `strict` gives up nothing.
        lost = [name for name in lost if name not in family and (family or name != "strict")]
    return [f"{name} is {_change(name)}." for name in lost]


def _change(name: str) -> str:
    if name in _CHECKS_WHEN_FALSE:
        return "no longer false"
    return "turned on" if name in _ESCAPES else "turned off"


def _checks(config: TsConfig, major: int) -> dict[str, bool]:
    options = config.options
    strict = options.get("strict", major >= 6) is True
    checks = {"strict": strict}
    checks |= {name: options.get(name, strict) is True for name in _STRICT_FAMILY}
    checks |= {name: options.get(name) is True for name in _CHECKS}
    checks |= {name: options.get(name) is False for name in _CHECKS_WHEN_FALSE}
    checks |= {name: options.get(name) is not True for name in _ESCAPES}
    if major >= 6:
        for name in ("alwaysStrict", "noUncheckedSideEffectImports"):
            checks[name] = options.get(name) is not False
    return checks
