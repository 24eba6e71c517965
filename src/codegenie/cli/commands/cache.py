import click

from codegenie import cache
from codegenie.cli.options import format_option
from codegenie.cli.output import print_json, print_text
from codegenie.report.documents.machine import CacheDocument


@click.command("cache")
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
@format_option()
def command(action: str, output_format: str) -> None:
    """Show the cache's size, or clear it. Clearing never changes a verdict."""
    if action == "clear":
        cache.clear()
    sizes = cache.usage()
    if output_format == "json":
        print_json(CacheDocument(folder=str(cache.cache_dir()), bytes=sizes))
        return
    print_text(str(cache.cache_dir()))
    for group, size in {**sizes, "total": sum(sizes.values())}.items():
        print_text(f"  {group:16} {size / 2**20:9,.1f} MiB")
