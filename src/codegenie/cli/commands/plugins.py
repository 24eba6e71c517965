import click

from codegenie.cli.options import format_option
from codegenie.cli.output import print_json, print_text
from codegenie.plugins.loading import installed_plugins
from codegenie.report.documents.machine import PluginDocument, PluginsDocument


@click.command("plugins")
@format_option()
def command(output_format: str) -> None:
    """List the installed plugins, with their signals."""
    plugins = [
        PluginDocument(
            name=loaded.name,
            scope=loaded.plugin.scope,
            signals=[registration.kind for registration in loaded.signals],
            commands=sorted(loaded.plugin.commands),
        )
        for loaded in installed_plugins()
    ]
    if output_format == "json":
        print_json(PluginsDocument(plugins=plugins))
        return
    for plugin in plugins:
        print_text(f"{click.style(plugin.name, bold=True)}  {plugin.scope}")
        for part, names in (("signals", plugin.signals), ("commands", plugin.commands)):
            if names:
                print_text(f"  {part}: {', '.join(names)}")
