"""The `[distroless]` table of codegenie.toml."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

Seconds = Annotated[float, Meta(gt=0, le=86_400)]


@dataclass(frozen=True)
class DistrolessSettings:
    dockerfile: str = "Dockerfile"
    """The file to migrate, from the project's folder."""
    reference: Annotated[str, Meta(pattern=r"^\w[\w.:/@-]*\Z")] | None = None
    """A mirror's or a subscription's name for the image."""
    engine: Literal["auto", "docker", "podman", "buildah"] = "auto"
    """What builds and starts the images. `auto` takes the first that answers."""
    build_args: dict[str, str] = field(default_factory=dict)
    """Values for the Dockerfile's `ARG`s."""
    env: dict[str, str] = field(default_factory=dict)
    """Variables for the started container."""
    timeout_s: Seconds = 1800
    """The limit for each pull and build."""
    start_s: Seconds = 10
    """How long the service must stay up."""
