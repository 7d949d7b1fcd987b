"""Shell completion, of `kubevitals` and of `kubectl vitals`."""

import click
from click.shell_completion import ShellComplete, get_completion_class

_VARIABLE = "_KUBEVITALS_COMPLETE"
_NO_FILES, _FILES = ":4", ":0"  # the last line of an answer to kubectl


def print_script(command: click.Command, shell: str) -> None:
    completer = get_completion_class(shell)
    assert completer
    print(completer(command, {}, "kubevitals", _VARIABLE).source())


def answer_kubectl(command: click.Command, words: list[str]) -> None:
    """The last word is the one being typed."""
    *before, typed = words or [""]
    offers = ShellComplete(command, {}, "kubectl vitals", _VARIABLE).get_completions(before, typed)
    plain = [offer.value for offer in offers if offer.type == "plain"]
    print(*plain, _NO_FILES if len(plain) == len(offers) else _FILES, sep="\n")
