import asyncio
import signal
import sys
from pathlib import Path

from lab.kubelet.network import serve_egress
from lab.kubelet.node import Node
from lab.kubelet.server import serve_kubelet_api


async def main(directory: Path, network: str) -> None:
    node = Node(directory, network)
    await serve_egress(node)
    await serve_kubelet_api(node)
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    following = asyncio.create_task(node.run())
    await stop.wait()
    following.cancel()


asyncio.run(main(Path(sys.argv[1]), sys.argv[2]))
