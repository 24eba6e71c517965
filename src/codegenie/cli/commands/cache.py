import click

from codegenie import cache
from codegenie.cache.clones import clones, clones_folder
from codegenie.cache.eviction import limit_bytes
from codegenie.cli.options import format_option
from codegenie.cli.output import print_json, print_text
from codegenie.report.documents.machine import CacheDocument, ClonesDocument
from codegenie.text import plural


@click.command("cache")
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
@format_option()
def command(action: str, output_format: str) -> None:
    """Show the cache's size, or clear it. Clearing never changes a verdict."""
    if action == "clear":
        cache.clear()
    sizes, limit, found = cache.usage(), limit_bytes(), list(clones())
    staying = [clone.size for clone in found if clone.must_stay]
    cloned = ClonesDocument(str(clones_folder()), sum(clone.size for clone in found), sum(staying))
    folder = str(cache.cache_dir())
    if output_format == "json":
        print_json(CacheDocument(folder=folder, bytes=sizes, limit_bytes=limit, clones=cloned))
        return
    print_text(folder)
    for group, size in sizes.items():
        _print_size(group, size)
    if found:
        print_text(cloned.folder)
        kept = f", of which {len(staying):,} may hold work that is not pushed" * bool(staying)
        _print_size("clones", cloned.bytes, f"  {plural(len(found), 'clone')}{kept}")
    _print_size("total", sum(sizes.values()) + cloned.bytes)
    _print_size("limit", limit)


def _print_size(name: str, size: int, remark: str = "") -> None:
    print_text(f"  {name:16} {size / 2**20:9,.1f} MiB{remark}")
