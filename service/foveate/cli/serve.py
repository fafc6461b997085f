"""`foveate serve`. Its flags are made from the settings, so that each is defined once."""

from inspect import Parameter, Signature
from typing import Annotated, Any

from pydantic import ValidationError
from typer import Option

from foveate.errors import OptionError, describe_invalid
from foveate.server.settings import Settings


def serve(**flags: Any) -> None:
    """Start the service. Each flag is also a variable: --max-body is FOVEATE_MAX_BODY."""
    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise OptionError(describe_invalid(error.errors())) from error

    if settings.ray:
        from foveate.integrations import ray_serve

        ray_serve.run(settings, settings.ray)
    else:
        from foveate.server import app

        app.serve(settings)


def _flag(name: str) -> Parameter:
    field = Settings.model_fields[name]
    option = Option(help=field.description, show_default=str(field.default or "") or False)
    kind: Any = field.annotation
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


serve.__signature__ = Signature([_flag(name) for name in Settings.model_fields])  # type: ignore[attr-defined]
