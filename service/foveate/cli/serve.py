"""`foveate serve`. Its flags are made from the settings, so that each is defined once."""

import os
import signal
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

from pydantic import ValidationError
from typer import Option

from foveate.errors import OptionError, describe_invalid
from foveate.server.env_file import read_env_file
from foveate.server.settings import Settings, default_text

_EnvFile = Annotated[
    Path | None, Option(help="A file of FOVEATE_*=… lines. Variables and flags win over it.")
]


def serve(env_file: _EnvFile = None, **flags: Any) -> None:
    """Start the service. Each flag is also a variable: --max-body is FOVEATE_MAX_BODY."""
    given: dict[str, Any] = read_env_file(env_file) if env_file else {}
    given |= {name: value for name, value in flags.items() if value is not None}
    try:
        settings = Settings(**given)
    except ValidationError as error:
        raise OptionError(describe_invalid(error.errors())) from error

    if settings.ray:
        from foveate.integrations import ray_serve

        ray_serve.run(settings, settings.ray)
    else:
        from foveate.server.service import Service

        service = Service(settings)  # its first worker starts during the next import
        from foveate.server import app

        # uvicorn raises these again once it has shut down, and then no thread may be waited for.
        signal.signal(signal.SIGINT, lambda *_: os._exit(0))
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        app.serve(service)


def _flag(name: str) -> Parameter:
    field = Settings.model_fields[name]
    option = Option(help=field.description, show_default=default_text(name) or False)
    kind: Any = field.annotation
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


_FILE = Parameter("env_file", Parameter.KEYWORD_ONLY, default=None, annotation=_EnvFile)
serve.__signature__ = Signature([_FILE, *map(_flag, Settings.model_fields)])  # type: ignore[attr-defined]
