"""HOST:PORT."""

import ipaddress

from gleason_grader.errors import BadRequestError

# Spread calls over all of a name's addresses, and find a restarted server soon.
CHANNEL_OPTIONS = [
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.max_reconnect_backoff_ms", 3_000),
    ("grpc.dns_min_time_between_resolutions_ms", 3_000),
    ("grpc.max_receive_message_length", 256 * 2**20),
]


def split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise BadRequestError(f"{address} is not an address; write it as HOST:PORT")
    return host.strip("[]"), int(port)


def is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
