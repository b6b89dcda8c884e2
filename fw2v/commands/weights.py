"""The command `weights`, which shows the weight of each position in a window."""

from fw2v.commands.console import print_result
from fw2v.commands.options import subcommand
from fw2v.formats.tables import aligned
from fw2v.settings.declared import Declared, setting
from fw2v.settings.models import WeightSettings
from fw2v.settings.rules import FILE
from fw2v.system.failures import Failures
from fw2v.system.streams import STANDARD


class _Options(Declared):
    output: str | None = setting(None, FILE, "Also draw the weights, as .png, .svg or .pdf.")


@subcommand("weights", WeightSettings, _Options)
def command(settings: WeightSettings, options: _Options) -> None:
    """Print the weight of each position in a window.

    \b
    Example (the paper's Table 1 and Figure 5):
      fw2v weights -window 5 -sigma2 10 -output weights.png
    """
    from fw2v.plots.figures import draw_weights
    from fw2v.weights import distance_weights

    failures = Failures()
    if options.output:
        with failures.deferring():  # The table is printed even if the figure fails.
            draw_weights(options.output, settings)
    if options.output != STANDARD:
        weights = distance_weights(settings)
        offsets = [offset for offset in range(-settings.window, settings.window + 1) if offset != 0]
        rows = [[f"{offset:+}", f"{weights[abs(offset)]:.2f}"] for offset in offsets]
        print_result(aligned([["position", "weight"], *rows]))
    failures.raise_any()
