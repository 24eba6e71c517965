"""Redis. It asks for a password only if the settings give one and no user."""

from collections.abc import Sequence

from codegenie_node.runtime.services.protocol import Instance, Service


class Redis(Service):
    name = "redis"
    package = "redis-server"
    port = 6379
    ready = "Ready to accept connections"
    clients = ("redis-cli",)

    def command(self, instance: Instance) -> Sequence[str]:
        user, password = instance.settings.user, instance.settings.password
        command = ["redis-server", "--port", str(instance.port), "--dir", "data", "--save", ""]
        command += ["--protected-mode", "no"]
        if user and user != "default":
            return [*command, "--user", user, "on", "nopass", "~*", "&*", "+@all"]
        # It refuses a password that it has not asked for.
        return [*command, "--requirepass", password] if password else command


SERVICE = Redis()
