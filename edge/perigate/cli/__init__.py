"""The command line. Commands import their work when they run, so that --help and `listen` start at once."""

import logging
import os
import signal
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from perigate.core.errors import InputError, PerigateError

MODULES = ("pictures", "enrolling", "people", "running", "upkeep")
PLUGINS = "perigate.commands"
# Which extra brings each package that a command may lack.
EXTRAS = {
    "demo": ("matplotlib", "skimage"),
    "door": ("gpiozero",),
    "view": ("flask", "waitress"),
    "train": ("jinja2", "onnx", "scipy", "skl2onnx", "sklearn"),
    "torch": ("onnxscript", "torch"),
}


class Commands(click.Group):
    """Adds the commands that other packages register, which is how training is reached without importing it."""

    def _add_plugins(self) -> None:
        from importlib.metadata import entry_points

        for plugin in entry_points(group=PLUGINS):
            self.add_command(plugin.load(), plugin.name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._add_plugins()
        return super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands:
            self._add_plugins()
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            _fail(str(error), status=1)
        except PerigateError as error:
            _fail(str(error))
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except MemoryError:
            _fail("there is not enough memory for this")
        except ModuleNotFoundError as error:
            package = (error.name or "").partition(".")[0]
            for extra, packages in EXTRAS.items():
                if package in packages:
                    _fail(f"this command needs {error.name}: in perigate's folder, run pip install '.[{extra}]'")
            raise


def _fail(message: str, status: int = 2) -> NoReturn:
    click.echo(f"perigate: {message}", err=True)
    raise click.exceptions.Exit(status)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="perigate")
def perigate() -> None:
    """Recognise people at a door from the region around their eyes.

    Exit status: 0 done, 1 some input had no answer, 2 bad usage or configuration.
    """


for _module in MODULES:
    for _command in import_module(f"{__name__}.{_module}").COMMANDS:
        perigate.add_command(_command)


def main() -> None:
    # We spread work over the cores ourselves, and name each bad file once.
    for name, value in (
        ("OPENBLAS_NUM_THREADS", "1"),
        ("OPENCV_FOR_THREADS_NUM", "1"),
        ("OPENCV_LOG_LEVEL", "SILENT"),
        ("OPENCV_FFMPEG_LOGLEVEL", "-8"),
    ):
        os.environ.setdefault(name, value)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(format="perigate: %(message)s")
    for package in ("perigate", "perigate_training"):
        logging.getLogger(package).setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    perigate(prog_name="perigate")
