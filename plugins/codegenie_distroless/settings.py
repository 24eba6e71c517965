"""The `[distroless]` table of codegenie.toml."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

Seconds = Annotated[float, Meta(gt=0, le=86_400)]


@dataclass(frozen=True)
class DistrolessSettings:
    dockerfile: str = "Dockerfile"
    reference: Annotated[str, Meta(pattern=r"^\w[\w.:/@-]*\Z")] | None = None
    """A mirror's or a subscription's name for the image."""
    engine: Literal["auto", "docker", "podman", "buildah"] = "auto"
    build_args: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    """Variables for the started container."""
    timeout_s: Seconds = 1800
    start_s: Seconds = 10
    """How long the service must stay up."""
