"""The arguments and options that several commands share."""

from pathlib import Path

import click

FILE = click.Path(path_type=Path, readable=False)  # Whoever opens it says what is wrong.

model = click.argument("model", type=FILE)
table = click.argument("table", type=FILE)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON for a program to read.")
plot = click.option(
    "--plot", type=FILE, metavar="FILE", help="Also save a picture: .png, .svg or .pdf."
)
seed = click.option(
    "--seed", type=int, default=0, metavar="N", help="The same seed gives the same result."
)
jobs = click.option("--jobs", type=int, default=-1, metavar="N", help="Cores to use. Default: all.")
missing = click.option(
    "--missing",
    multiple=True,
    metavar="TEXT",
    callback=lambda context, option, given: given or None,
    help="Text that marks a missing cell, such as NA. Repeat for more; '' for none.",
)
decimal = click.option(
    "--decimal", metavar="MARK", help="The decimal mark, '.' or ',', if the file leaves a doubt."
)
