"""Commands on models and their versions."""

import json
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Context, Option, Typer, confirm

from app.cli.options import AsJson, Force, Limit, Ref, Url, connect, pass_options_to_subcommand
from app.cli.report import print_leaderboard, print_report
from app.cli.terminal import inert, local_time, print_json, print_table, say, size, warn
from treeserve.replies import ModelSummary, Version

commands = Typer(name="models")
Alias = Annotated[str, Option(help="The alias to move.")]


@commands.command("list", hidden=True)
@commands.callback(invoke_without_command=True)
def list_all(context: Context, limit: Limit = 50, url: Url = None, as_json: AsJson = False) -> None:
    """List models; or show, promote, roll back, export or delete one."""
    if context.invoked_subcommand:
        return pass_options_to_subcommand(context)
    models = list(islice(connect(url).models(), limit))
    if as_json:
        return print_json(models)
    return print_table(
        ["Name", "Latest", "Aliases", "Algorithm", "Target", "Error"],
        (
            [
                *(each["name"], str(each["latest_version"])),
                " ".join(f"{alias}={version}" for alias, version in each["aliases"].items()),
                *(each["algorithm"], each["target"], _error(each)),
            ]
            for each in models
        ),
    )


@commands.command()
def show(ref: Ref, url: Url = None, as_json: AsJson = False) -> None:
    """Print a model's metrics, warnings and top importances."""
    print_report(connect(url), ref, as_json=as_json)


@commands.command()
def versions(name: str, limit: Limit = 50, url: Url = None, as_json: AsJson = False) -> None:
    """List a model's versions."""
    client = connect(url)
    found = list(islice(client.versions(name), limit))
    if as_json:
        print_json(found)
    else:
        print_table(
            ["Version", "Aliases", "Algorithm", "Error", "Dataset", "Nodes", "Size", "Created"],
            (
                [
                    *(each["ref"], " ".join(each["aliases"]), each["algorithm"], _error(each)),
                    *(each["dataset_name"], each["n_nodes"], size(each["size_bytes"])),
                    local_time(each["created_at"]),
                ]
                for each in found
            ),
        )
    warn(client.version_warnings(name))


@commands.command()
def leaderboard(ref: Ref, url: Url = None, as_json: AsJson = False) -> None:
    """Print the trials of the search that chose a model, best first."""
    trials = connect(url).leaderboard(ref)
    return print_json(trials) if as_json else print_leaderboard(trials)


@commands.command()
def promote(ref: Ref, alias: Alias = "default", force: Force = False, url: Url = None) -> None:
    """Point an alias at a version."""
    if ":" not in ref and "@" not in ref:
        raise BadParameter(f"Name the version, as in {inert(ref)}:2 or {inert(ref)}@latest.")
    client = connect(url)
    model = client.model(ref)
    client.promote(model["name"], model["version"], alias, force=force)
    say(f"{model['name']}@{alias} is now {model['ref']}.")


@commands.command()
def rollback(name: str, alias: Alias = "default", force: Force = False, url: Url = None) -> None:
    """Undo an alias's last move."""
    version = connect(url).roll_back(name, alias, force=force)
    say(f"{name}@{alias} is now {name}:{version}.")


@commands.command()
def history(name: str, limit: Limit = 50, url: Url = None, as_json: AsJson = False) -> None:
    """List the versions added and deleted, and the aliases moved, with the key that asked."""
    events = list(islice(connect(url).history(name), limit))
    if as_json:
        return print_json(events)
    return print_table(
        ["When", "Action", "Alias", "From", "Version", "Key", ""],
        (
            [
                *(local_time(each["at"]), each["action"].replace("_", " "), each["alias"]),
                *(each["previous_version"], each["version"], each["key"], "forced" if each["forced"] else ""),
            ]
            for each in events
        ),
    )


@commands.command()
def member(
    ref: Ref,
    index: Annotated[int, Argument(min=0, help="Which tree or DAG, from 0.")] = 0,
    depth: Annotated[int | None, Option(help="Splits to show below the root.  [default: 4]")] = None,
    tree: Annotated[int | None, Option(min=0, help="Which tree of a boosted member.  [default: 0]")] = None,
    form: Annotated[Literal["rules", "dot", "json"], Option("--format")] = "rules",
    url: Url = None,
) -> None:
    """Print one tree or DAG as rules, Graphviz DOT or JSON."""
    text = connect(url).member(ref, index, form=form, depth=depth, tree=tree)
    if form == "json":
        print_json(json.loads(text))
    else:
        for line in text.splitlines():
            say(line)


@commands.command()
def download(
    ref: Ref,
    file: Annotated[Path, Argument(dir_okay=False, help="A name that ends in .onnx gets the ONNX export.")],
    url: Url = None,
) -> None:
    """Save a model's file, or its ONNX export."""
    connect(url).download(ref, file, onnx=file.suffix.lower() == ".onnx")
    say(f"Saved {file} ({size(file.stat().st_size)}).")


@commands.command()
def upload(
    name: str,
    file: Annotated[Path, Argument(exists=True, dir_okay=False)],
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Add a model file as a new version."""
    version = connect(url).upload_model(name, file)
    if as_json:
        print_json(version)
    else:
        say(f"Stored {version['ref']}.")


@commands.command()
def delete(
    ref: Annotated[str, Argument(help="churn:3 for one version; churn for all.")],
    yes: Annotated[bool, Option("--yes", help="Delete all versions without asking.")] = False,
    url: Url = None,
) -> None:
    """Delete a version, or a model with all its versions."""
    # Everywhere else a bare name means one version, the default.
    if ":" not in ref and not yes:
        confirm(f"Delete every version of {inert(ref)}?", abort=True, err=True)
    connect(url).delete_model(ref)
    say(f"Deleted {ref}.")


def _error(model: ModelSummary | Version) -> str | None:
    if (error := model["error"]) is None:
        return None
    return f"{error:.2%}" if model["task"] == "classification" else f"RMSE {error**0.5:.4g}"
