"""A handshake over a forwarded socket, which a stopping source may cancel at any point."""

import asyncio
import socket
import ssl
from itertools import count

from lab import pki
from probes.sources.handshake import shake_hands


def test_a_cancelled_handshake_closes_its_socket_and_leaves_the_descriptor_usable(tmp_path):
    authority = pki.issue("authority")
    leaf = pki.issue("webhook.test", authority)
    (pem := tmp_path / "server.pem").write_bytes(leaf.certificate_pem + leaf.key_pem)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)

    async def cancel_after(turns):
        loop, (near, far) = asyncio.get_running_loop(), socket.socketpair()
        descriptor = near.fileno()
        serving = asyncio.create_task(loop.connect_accepted_socket(asyncio.Protocol, far, ssl=tls))
        shaking = asyncio.create_task(shake_hands("webhook.test", authority.certificate_pem, 30, sock=near))
        for _ in range(turns):
            await asyncio.sleep(0)
        shaking.cancel()
        (outcome,) = await asyncio.gather(shaking, return_exceptions=True)
        async with asyncio.timeout(10):
            while near.fileno() != -1:
                await asyncio.sleep(0)
        loop.remove_reader(descriptor)  # raises if a transport still holds it
        await asyncio.gather(serving, return_exceptions=True)
        return outcome

    outcomes = (asyncio.run(cancel_after(turns)) for turns in count(1))
    assert next(each for each in outcomes if not isinstance(each, asyncio.CancelledError)).refusal == ""
