"""The commands: a thin door to the public functions. `--help` must import nothing heavy."""

import atexit
import gc
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter, RepeatArgumentError

import evenscan
from evenscan.cli import app_command, challenge_commands
from evenscan.cli.audit_commands import audit, monitor, rank, raters
from evenscan.cli.console import tell, telling_news
from evenscan.cli.dataset_command import dataset
from evenscan.cli.demo_command import demo
from evenscan.cli.headers_command import headers
from evenscan.cli.outcomes import BAD_INPUT, INTERRUPTED
from evenscan.cli.plan_command import plan
from evenscan.cli.score_command import score
from evenscan.errors import InputError

OBJECTS_BETWEEN_COLLECTIONS = 200_000

app = App(
    name="evenscan",
    help="Whom does a medical-imaging model fail, and how sure is that?",
    version=evenscan.__version__,
    default_parameter=Parameter(negative=(), json_list=False),
)
for function in (demo, score, audit, rank, monitor, dataset, plan, raters, headers):
    app.command(function, name=function.__name__)
app.command(challenge_commands.app)
app.command(app_command.app)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    if arguments is None:
        # The process is ours. Most of its objects are modules, which a search for garbage, also the
        # one at the exit, would walk in vain for a fifth of a small audit's time.
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    try:
        tokens = sys.argv[1:] if arguments is None else list(arguments)
        command, bound, _ = app.parse_args(tokens, print_error=False, exit_on_error=False)
        with telling_news():
            return int(command(*bound.args, **bound.kwargs) or 0)
    except RepeatArgumentError as error:
        fix = "Join the tables into one." if error.token.keyword == "--cases" else "Give it once."
        tell(f"Error: {error.token.keyword} takes one value. {fix}")
        return BAD_INPUT
    except (CycloptsError, InputError) as error:
        tell(f"Error: {error.message if isinstance(error, InputError) else error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        tell("Stopped. Earlier output is unchanged.")
        return INTERRUPTED
