"""The `vocabsmith` command."""

import argparse
import gc
import io
import os
import sys
from pathlib import Path

from vocabsmith import __version__
from vocabsmith.errors import VocabsmithError, explain_os_error
from vocabsmith.runtime_formats import format_flags, format_names


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Tokens can be in any script, whatever the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(arguments)
    except VocabsmithError as error:
        print(f"Error: {error}", file=sys.stderr)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"Error: {explain_os_error(error, Path.cwd())}", file=sys.stderr)
    return 1


def _dispatch(arguments: list[str]) -> int:
    # Each command imports only what it needs.
    if arguments[:1] == ["run"] and not {"-h", "--help"} & set(arguments):
        from vocabsmith.cli.run import run

        return run(arguments[1:])
    given = _parser().parse_args(arguments)
    if given.command == "init":
        from vocabsmith.cli.run import init

        return init(given.folder)
    if given.command in ("inspect", "diff"):
        # Collecting among millions of merges and tokens takes half the time, and frees nothing.
        gc.disable()
        os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
        from vocabsmith.inspection import commands

        return commands.run(given)
    if given.command == "verify":
        from vocabsmith.cli.verify import verify

        return verify(given.result)
    from vocabsmith.cli.clean import clean

    return clean(given.configfile, dry_run=given.dry_run, confirmed=given.yes)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vocabsmith", description="Fit a tokenizer to a corpus, and prove that it works."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str, details: str = "") -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose} {details}")

    init = command("init", "Write the demo's config, examples and a SLURM profile.")
    init.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: here")
    command(
        "run",
        "Run the workflow in this folder.",
        "It takes Snakemake's options, such as --cores 2, --configfile mine.yaml, --dry-run and "
        "--profile profiles/slurm. The default config is config/config.yaml, or else the demo.",
    )
    tokenizer = f"a Hub id, a folder, a tokenizer.json, or a {format_names()} file"
    inspect = command(
        "inspect",
        "Say what a tokenizer is, and what is wrong with it.",
        "The exit status is 1 if it has faults, and 0 if it has only warnings. With --fix, it "
        "is that of the copy.",
    )
    inspect.add_argument("tokenizer", help=tokenizer)
    inspect.add_argument("--revision", default="main", help="a branch, tag or commit on the Hub")
    inspect.add_argument("--text", help="show how this text is tokenized")
    inspect.add_argument("--json", action="store_true", help="print JSON, for scripts")
    either = inspect.add_mutually_exclusive_group()
    either.add_argument(
        "--weights", action="store_true", help="also read the model, to find untrained tokens"
    )
    either.add_argument(
        "--fix", type=Path, metavar="FOLDER", help="write a repaired copy to this new folder"
    )
    diff = command(
        "diff",
        "Say how two tokenizers differ, and find a text that shows it.",
        "The exit status is 0 if they encode alike, and 1 if they do not.",
    )
    diff.add_argument("a", metavar="A", help=tokenizer)
    diff.add_argument("b", metavar="B", help="another")
    diff.add_argument(
        "--revisions",
        nargs=2,
        default=("main", "main"),
        metavar=("OF_A", "OF_B"),
        help="branches, tags or commits on the Hub",
    )
    diff.add_argument("--text", help="try this text too, and show how each tokenizes it")
    diff.add_argument(
        "--json", action="store_true", help="print JSON with whole lists, for scripts"
    )
    for reader in (inspect, diff):
        for flag, purpose in format_flags().items():
            reader.add_argument(f"--{flag}", help=purpose)
    verify = command(
        "verify",
        "Check a result's files against the hashes in its manifest.",
        "The exit status is 0 if every published file is as the manifest says, and else 1.",
    )
    verify.add_argument("result", type=Path, help="its folder, such as results/NAME")
    clean = command("clean", "Remove the cached jobs that a config does not use.")
    clean.add_argument("--configfile", nargs="+", type=Path, default=[], help="as for run")
    clean.add_argument("-n", "--dry-run", action="store_true", help="only show the space")
    clean.add_argument("-y", "--yes", action="store_true", help="do not ask, even at a terminal")
    return parser
