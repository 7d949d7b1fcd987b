import os
import signal
import sys
import time

from lab.programs.widget_operator import servers
from lab.programs.widget_operator.controller import Controller
from lab.programs.widget_operator.election import Elector
from lab.programs.widget_operator.runtime import (
    GROUP,
    NAMESPACE,
    Failure,
    call,
    in_background,
    log,
    no_match,
    options,
    served_kinds,
)


def sync_cache(controller: Controller) -> None:
    controller.started = True
    log("info", "Starting EventSource", controller="widget", source="kind source: *v1.Widget")
    while "Widget" not in served_kinds():
        message = "if kind is a CRD, it should be installed before calling Start"
        log("error", message, logger="controller-runtime.source.Kind", kind=f"Widget.{GROUP}", error=no_match("Widget"))
        time.sleep(3)
    in_background(controller.widgets.run)
    if options.keeps_revisions:
        in_background(controller.revisions.run)
    controller.widgets.synced.wait()
    time.sleep(options.sync_delay)


def main() -> None:
    if options.needs_configmap:
        try:
            call("GET", f"/api/v1/namespaces/{NAMESPACE}/configmaps/{options.needs_configmap}")
        except Failure as error:
            log("fatal", "Failed to start configuration manager", error=str(error))
            sys.exit(1)
    controller, elector = Controller(), Elector()

    def shut_down(*_: object) -> None:
        elector.release()
        os._exit(0)

    signal.signal(signal.SIGTERM, shut_down)
    if options.webhook == "at-start":
        servers.serve_webhook()
    servers.serve_status(controller, elector)
    if options.warm_up:
        sync_cache(controller)
    if options.lease_seconds:
        in_background(elector.run)
        elector.leading.wait()
    if not options.warm_up:
        sync_cache(controller)
    if options.webhook == "after-sync":
        servers.serve_webhook()
    in_background(controller.work)
    while True:
        signal.pause()


main()
