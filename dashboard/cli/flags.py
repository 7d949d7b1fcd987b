"""The commands and their flags. Each imports what it needs when it runs, so that --help is instant."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
FILE = click.Path(path_type=Path, readable=False)


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorate in reversed(decorators):
            command = decorate(command)
        return command

    return apply


def known_contexts(context: click.Context, _: object, typed: str) -> list[str]:
    from probes.kube.targets import kubeconfig_or_empty

    return [name for name in kubeconfig_or_empty(context.params.get("kubeconfig")).contexts if name.startswith(typed)]


def checked_account(_: object, __: object, account: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]+/[a-z0-9.-]+", account):
        raise click.BadParameter("expected NAMESPACE/NAME")
    return account


config_file = click.option("--config", type=FILE, envvar="KUBEVITALS_CONFIG", help="The YAML configuration.")
clusters = options(
    click.option("--kubeconfig", type=FILE, help="Default: $KUBECONFIG, ~/.kube/config, then in-cluster."),
    click.option(
        "--context",
        "contexts",
        multiple=True,
        shell_complete=known_contexts,
        help="Repeatable. Default: the current context.",
    ),
    click.option("--all-contexts", is_flag=True, help="Every context in the kubeconfig."),
    config_file,
)
pinned_context = click.option("--current-context", default="", hidden=True)  # from `serve` to its children
output = click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", show_default=True)
report_output = click.option(
    "-o", "--output", type=click.Choice(["text", "json", "junit"]), default="text", show_default=True
)
namespaces = click.option(
    "-n", "--namespace", "namespaces", multiple=True, help="Report on this namespace. Repeatable."
)
account = click.option(
    "--account",
    default="kubevitals/kubevitals",
    show_default=True,
    callback=checked_account,
    help="The ServiceAccount to print RBAC for.",
)
data_dir = click.option("--data-dir", type=FILE, envvar="KUBEVITALS_DATA_DIR", help="Default: the user's data folder.")


def address(port: int, host: str = "127.0.0.1") -> Callable[[Command], Command]:
    return options(
        click.option("--host", default=host, show_default=True),
        click.option("--port", type=click.IntRange(1, 65535), default=port, show_default=True),
    )


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="kubevitals")
def kubevitals() -> None:
    """Is each Kubernetes controller really working? If not, why, and would a restart help?"""
    from dashboard.cli.processes import allow_many_files

    allow_many_files()


@kubevitals.command()
@options(clusters, address(8000), data_dir)
def serve(**given: Any) -> None:
    """Run everything on one machine: dashboard, API and worker."""
    from dashboard.cli import serve

    serve.run(**given)


@kubevitals.command()
@click.argument("wanted", nargs=-1, metavar="[SUBJECT]...")
@options(clusters, namespaces, report_output)
@click.option(
    "--wait",
    metavar="DURATION",
    help="Keep checking until everything is healthy and rollouts have finished, such as 5m.",
)
@click.option("--from", "snapshot", type=FILE, help="Check a snapshot instead of a cluster.")
def check(**given: Any) -> None:
    """Look twice, 10 s apart, and report on everything, or on SUBJECT: a name, NAMESPACE/NAME or an ID.

    Exits 1 if anything is failing, else 3 if anything is unknown or critically pending, 2 for bad usage, else 0.
    """
    from dashboard.cli import check

    sys.exit(check.run(**given))


@kubevitals.command()
@options(clusters, namespaces, account)
@click.option("--draft-profiles", is_flag=True, help="Print only a configuration for controllers that have no profile.")
def doctor(draft_profiles: bool, **given: Any) -> None:
    """Show which witnesses can be read, and the RBAC for the rest."""
    from dashboard.cli import doctor, drafts

    sys.exit((drafts if draft_profiles else doctor).run(**given))


@kubevitals.command()
@options(clusters, account)
@click.option("-n", "--namespace", "namespaces", multiple=True, help="Grant in this namespace only. Repeatable.")
@click.option("-o", "--output", type=click.Choice(["yaml", "helm"]), default="yaml", help="Manifests, or Helm values.")
@click.option("--include", multiple=True, metavar="CRD", help="Grant this kind though it may hold credentials.")
@click.option("--exclude", multiple=True, metavar="CRD|GROUP", help="Leave out this kind or API group.")
def rights(**given: Any) -> None:
    """Print the RBAC with which every installed operator's objects can be read. Changes nothing.

    Kinds that are made to hold credentials are left out, and named. Pipe it to `kubectl apply -f -`.
    """
    from dashboard.cli import rights

    sys.exit(rights.run(**given))


@kubevitals.command()
@click.argument("file", type=FILE)
@clusters
def snapshot(**given: Any) -> None:
    """Save the evidence to FILE, for `check --from`."""
    from dashboard.cli import snapshot

    sys.exit(snapshot.run(**given))


@kubevitals.command()
@click.argument("file", type=click.File("rb"), default="-")
@output
def explain(**given: Any) -> None:
    """Say what a controller's log (default: stdin) complains of."""
    from dashboard.cli import explain

    explain.run(**given)


@kubevitals.command()
@click.option(
    "-f", "--filename", "paths", type=FILE, multiple=True, required=True, help="A file, a folder, or - for stdin."
)
@click.option("-n", "--namespace", help="For objects that name none. Default: the context's.")
@click.option("--write-stages", type=FILE, metavar="FOLDER", help="Save each stage of the safe order as a file.")
@click.option("--client-side", is_flag=True, help="It is applied client-side, which skips unchanged objects.")
@click.option("--helm-wait", is_flag=True, help="Helm gets --wait, so post hooks run once the pods are up.")
@options(clusters, report_output)
def preflight(**given: Any) -> None:
    """Would these manifests fail, deadlock or break something on this cluster? Changes nothing."""
    from dashboard.cli import preflight

    sys.exit(preflight.run(**given))


@kubevitals.command()
@options(clusters, pinned_context, address(8000), data_dir)
def web(**given: Any) -> None:
    """Run the web server alone. Needs REDIS_URL, and DATABASE_URL unless it shares the workers' data folder."""
    from dashboard.cli import web

    web.run(**given)


@kubevitals.command()
@options(clusters, pinned_context, data_dir)
@click.option("--capacity", type=click.IntRange(1), default=100, show_default=True, help="The most clusters it holds.")
@click.option("--check-alive", is_flag=True, help="Exit 0 if a worker with this data folder is alive. For probes.")
def worker(**given: Any) -> None:
    """Run a worker alone. Needs REDIS_URL, and DATABASE_URL unless it shares the web server's data folder."""
    from dashboard.cli import worker

    worker.run(**given)


@kubevitals.command()
@click.option("--url", required=True, envvar="KUBEVITALS_URL", help="Where kubevitals is served.")
@click.option("--cluster", required=True, envvar="KUBEVITALS_CLUSTER", help="This cluster's name in kubevitals.")
@click.option("--namespace", required=True, envvar="POD_NAMESPACE", help="Default: $POD_NAMESPACE.")
@click.option("--pod", required=True, envvar="POD_NAME", help="Default: $POD_NAME.")
@click.option("--also", metavar="URL", help="The controller's own liveness endpoint, which must pass too.")
@address(8079, "0.0.0.0")
def sidecar(**given: Any) -> None:
    """Answer a controller's livenessProbe; fail it only when a restart is granted."""
    from dashboard.cli import sidecar

    sidecar.run(**given)


@kubevitals.command()
@click.option(
    "--url",
    default="http://127.0.0.1:8000",
    show_default=True,
    envvar="KUBEVITALS_URL",
    help="Where kubevitals is served.",
)
def mcp(**given: Any) -> None:
    """Answer an AI agent over stdio, read-only. Where login is on, set $KUBEVITALS_TOKEN."""
    from dashboard.cli import mcp

    mcp.run(**given)


@kubevitals.command("notify-test")
@config_file
def notify_test(**given: Any) -> None:
    """Send a test notification to each receiver."""
    from dashboard.cli import notify_test

    sys.exit(notify_test.run(**given))


@kubevitals.command()
@options(config_file, data_dir)
def migrate(**given: Any) -> None:
    """Create or upgrade the database. `serve` and `web` do this too."""
    from dashboard.cli import migrate

    migrate.run(**given)


@kubevitals.command()
@click.argument("file", type=click.File("wb", lazy=True))
@options(config_file, data_dir)
def backup(**given: Any) -> None:
    """Copy the SQLite database to FILE, or - for stdout. kubevitals may be running."""
    from dashboard.cli import back_up

    back_up.run(**given)


@kubevitals.command("move-to-postgres")
@options(config_file, data_dir)
def move_to_postgres(**given: Any) -> None:
    """Copy the data folder's SQLite database into the empty one at DATABASE_URL. Stop kubevitals first."""
    from dashboard.cli import move

    move.run(**given)


@kubevitals.command()
@click.argument("backup", type=FILE)
@options(config_file, data_dir)
def restore(**given: Any) -> None:
    """Replace the database with BACKUP, and keep what is needed to end every page. Stop kubevitals first."""
    from dashboard.cli import restore

    restore.run(**given)


@kubevitals.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and flags in SHELL."""
    from dashboard.cli import completion

    completion.print_script(kubevitals, shell)


@kubevitals.group()
def config() -> None:
    """Work with the configuration file."""


@config.command("check")
@click.argument("file", type=FILE, envvar="KUBEVITALS_CONFIG", required=False)
def check_config(**given: Any) -> None:
    """Exit 2, and name the line, if FILE (default: $KUBEVITALS_CONFIG) has a mistake. Needs no cluster."""
    from dashboard.cli import config_check

    config_check.run(**given)


ROLES = click.Choice(["viewer", "operator"])


@kubevitals.group()
def user() -> None:
    """Manage local accounts."""


@user.command("add")
@click.argument("name")
@click.option("--role", type=ROLES, help="Without it, a new user is a viewer, and another keeps their role.")
@options(data_dir)
@click.password_option(envvar="KUBEVITALS_PASSWORD")
def add_user(**given: Any) -> None:
    """Create an account, or set its password and role."""
    from dashboard.cli import accounts

    accounts.add_user(**given)


@user.command("remove")
@click.argument("name")
@data_dir
def remove_user(**given: Any) -> None:
    """Delete an account, which ends its sessions."""
    from dashboard.cli import accounts

    accounts.remove_user(**given)


@kubevitals.group()
def token() -> None:
    """Manage API tokens."""


@token.command("create")
@click.argument("name")
@click.option("--role", type=ROLES, default="viewer", show_default=True)
@options(data_dir)
def create_token(**given: Any) -> None:
    """Print a new token. Only its hash is kept."""
    from dashboard.cli import accounts

    accounts.create_token(**given)


@token.command("list")
@data_dir
def list_tokens(**given: Any) -> None:
    """List the tokens' names and roles."""
    from dashboard.cli import accounts

    accounts.list_tokens(**given)


@token.command("revoke")
@click.argument("name")
@data_dir
def revoke_token(**given: Any) -> None:
    """End a token at once."""
    from dashboard.cli import accounts

    accounts.revoke_token(**given)
