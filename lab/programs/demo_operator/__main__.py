import os
import signal
import time

from lab.programs.demo_operator import servers
from lab.programs.demo_operator.controller import Controller
from lab.programs.demo_operator.election import Elector
from lab.programs.demo_operator.runtime import GROUP, in_background, log, no_match, options, served_kinds


def sync_cache(controller: Controller) -> None:
    controller.started = True
    log("info", "Starting EventSource", controller="widget", source="kind source: *v1.Widget")
    while "Widget" not in served_kinds():
        message = "if kind is a CRD, it should be installed before calling Start"
        log("error", message, logger="controller-runtime.source.Kind", kind=f"Widget.{GROUP}", error=no_match("Widget"))
        time.sleep(3)
    in_background(controller.widgets.run)
    controller.widgets.synced.wait()


def main() -> None:
    controller, elector = Controller(), Elector()

    def shut_down(*_: object) -> None:
        elector.release()
        os._exit(0)

    signal.signal(signal.SIGTERM, shut_down)
    if options.webhook:
        servers.serve_webhook()
    servers.serve_status(controller, elector)
    if options.warm_up:
        sync_cache(controller)
    in_background(elector.run)
    elector.leading.wait()
    if not options.warm_up:
        sync_cache(controller)
    in_background(controller.work)
    while True:
        signal.pause()


main()
