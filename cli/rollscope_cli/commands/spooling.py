"""`send-spool`."""

import math

from rollscope.words import counted
from rollscope_cli.connecting import Server
from rollscope_cli.terminal import say


def send_spool(server: Server = None) -> None:
    """Send what loggers on this machine kept while their server was away."""
    from rollscope.logging.delivery import send_waiting
    from rollscope.logging.spool import Spool, default_folder
    from rollscope.transport import Transport, connection_from_environment

    transport = Transport(*connection_from_environment(server, None))
    spool = Spool(default_folder(), transport.server, math.inf)
    new = sum(receipt.new for receipt in send_waiting(transport, spool, None))
    say(f"Sent {counted(new, 'new episode')} to {transport.server}.")
