"""The flags that several commands share."""

from typing import Annotated

import typer

Model = Annotated[
    str | None,
    typer.Option(help="A catalogue name, owner/repo:file on Hugging Face, or a GGUF file."),
]
Device = Annotated[
    str | None, typer.Option(help="auto, cpu, cuda, metal or vulkan.", show_default="auto")
]
Threads = Annotated[int | None, typer.Option(help="CPU threads.", show_default="usable cores")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
