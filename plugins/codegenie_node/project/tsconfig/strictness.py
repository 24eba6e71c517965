"""Which checks one configuration makes and another does not."""

from collections.abc import Iterator

from codegenie_node.project.tsconfig.config import VUE_OPTION, TsConfig
from codegenie_node.project.tsconfig.load import leaves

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
_VUE_STRICT_FAMILY = (
    "checkUnknownComponents",
    "checkUnknownDirectives",
    "checkUnknownEvents",
    "checkUnknownProps",
    "strictVModel",
)
_VUE_CHECKS = ("inferComponentDollar", "inferTemplateDollar", "strictCssModules")
_VUE_ESCAPES = ("dataAttributes", "globalTypesPath", "optionsWrapper", "plugins", "typesRoot")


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
    return [f"{name} is {_change(name)}." for name in lost] + list(_vue_loosenings(before, after))


def _vue_loosenings(before: TsConfig, after: TsConfig) -> Iterator[str]:
    old, new = (
        {k.removeprefix(VUE_OPTION): v for k, v in c.options.items() if k.startswith(VUE_OPTION)}
        for c in (before, after)
    )
    lost = [
        name
        for name in _VUE_STRICT_FAMILY
        if old.get(name, old.get("strictTemplates"))
        and not new.get(name, new.get("strictTemplates"))
    ]
    if lost and old.get("strictTemplates") and not new.get("strictTemplates"):
        lost = ["strictTemplates"]
    lost += [
        name for name in old if name.startswith(_VUE_CHECKS) and old[name] and not new.get(name)
    ]
    yield from (f"{VUE_OPTION}{name} is turned off." for name in lost)
    if new.get("skipTemplateCodegen") and not old.get("skipTemplateCodegen"):
        yield f"{VUE_OPTION}skipTemplateCodegen is turned on."
    if ".vue" in _listed(old.get("extensions", ".vue")) - _listed(new.get("extensions", ".vue")):
        yield f"{VUE_OPTION}extensions leaves out .vue."
    for name in _VUE_ESCAPES:
        if _listed(new.get(name)) - _listed(old.get(name)):
            yield f"{VUE_OPTION}{name} has a new entry, which can hide errors."


def _listed(value: object) -> set[str]:
    return set(leaves(value))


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
