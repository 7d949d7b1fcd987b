"""The MCP server. It is a client of the REST API that only ever sends GET, so it can do no more than its caller may."""

import time
from collections.abc import Iterable
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from dashboard.agents import answers
from dashboard.agents.answers import MOST_READ, Json
from dashboard.agents.rest import Rest
from dashboard.version import VERSION
from probes.model import SEVERITIES, Status
from probes.text import iso

Cluster = Annotated[str, Field(description="A cluster's name. Empty for all.")]
Namespace = Annotated[str, Field(description="Empty for all.")]
Labels = Annotated[tuple[str, ...], Field(description="Of the cluster, namespace or workload, each as key=value.")]
SubjectId = Annotated[str, Field(description="Such as prod/controller/cert-manager/cert-manager.", min_length=1)]

_INSTRUCTIONS = (
    "kubevitals tells whether Kubernetes controllers really work, why not, and whether a restart would help. "
    f"Begin with what_is_broken. `unverified` and `unknown` do not mean healthy. {answers.NOTICE}"
)


def server_for(api: Rest) -> MCPServer[Any]:
    server = MCPServer[Any]("kubevitals", instructions=_INSTRUCTIONS, version=VERSION, log_level=None)
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False), structured_output=False)

    async def scope_of(cluster: str, namespace: str, labels: tuple[str, ...]) -> Json:
        """An empty answer for a mistyped scope would read as good news."""
        scope = {"cluster": cluster, "namespace": namespace, "label": labels}
        if not await api.items("subjects", **scope, limit=1):
            raise ToolError("kubevitals watches nothing in that scope. Check the namespace and the labels.")
        return scope

    async def worst_first(collection: str, field: str, ranks: Iterable[str], **filters: Any) -> list[Json]:
        """A page for each rank, or in a large fleet the worst might lie beyond the first."""
        return [item for rank in ranks for item in await api.items(collection, **filters, **{field: rank})]

    @tool
    async def what_is_broken(cluster: Cluster = "", namespace: Namespace = "", labels: Labels = ()) -> str:
        """The open incidents, each with its root cause and restart verdict, and what cannot be verified."""
        scope = await scope_of(cluster, namespace, labels)
        in_doubt = await api.items("subjects", **scope, kind="controller", status=(Status.UNKNOWN, Status.UNVERIFIED))
        incidents = await worst_first("incidents", "severity", SEVERITIES, **scope, state="open")
        return answers.broken(incidents, in_doubt)

    @tool
    async def list_controllers(cluster: Cluster = "", namespace: Namespace = "", labels: Labels = ()) -> str:
        """The ID and status of each controller, the worst first."""
        scope = await scope_of(cluster, namespace, labels)
        return answers.controllers(await worst_first("subjects", "status", Status, **scope, kind="controller"))

    @tool
    async def why(subject: SubjectId) -> str:
        """Why a controller, webhook, CRD or cluster has its status: the findings, their evidence, and what to do."""
        return answers.reasons(await api.one("subjects", subject))

    @tool
    async def vital_signs(controller: SubjectId) -> str:
        """A controller's life, lag, results, errors, load, churn and reach."""
        return answers.signs(await api.one("subjects", controller))

    @tool
    async def incident_timeline(incident: Annotated[str, Field(description="Its ID.", min_length=1)]) -> str:
        """What happened in an incident, in order."""
        return answers.timeline(await api.one("incidents", incident))

    @tool
    async def what_changed(
        minutes: Annotated[int, Field(ge=1, le=7 * 24 * 60)] = 60,
        cluster: Cluster = "",
        namespace: Namespace = "",
        labels: Labels = (),
    ) -> str:
        """The statuses that changed of late, and the edits and rollouts that came before the incidents of that time."""
        scope, since = await scope_of(cluster, namespace, labels), iso(time.time() - 60 * minutes)
        transitions = await api.items("transitions", **scope, since=since)
        if len(transitions) == MOST_READ:  # these are the oldest, and would hide what is so now
            raise ToolError(f"There are {MOST_READ} changes or more. Ask for fewer minutes, or for one cluster.")
        return answers.changes(transitions, await api.items("incidents", **scope, since=since))

    return server
