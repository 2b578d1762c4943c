"""Just enough of docs/protocol.md to talk to a test's daemon as libweft never would."""
import errno
import hashlib
import itertools
import os
import re
import socket
import struct

from harness.tree import SOURCE

HEADER = struct.Struct("<HHiIIQQ")
OPERATIONS = {name: int(number) for name, number in re.findall(
    r"^\tX\((\w+), (\d+),", (SOURCE / "layout/wire/messages.h").read_text(), re.M)}
HELLO, PROVE, RENEW, STOP, LOOKUP, GET_INODE, SET_INODE, READ, WRITE, MEASURE = (
    1, 2, 3, 6, 10, 20, 21, 40, 41, 50)
MORE = 2
LATER = -errno.EINPROGRESS
NO_DEADLINE, LONG_PAST, FAR_OFF = 0, 1, 0xffffffff
NO_GRANT = (0, 0, 0, 0)
TICKET_MAGIC = b"weft ticket 1\0"


def integers(*values):
    encoded = bytearray()
    for value in values:
        while value >= 0x80:
            encoded.append(value & 0x7f | 0x80)
            value >>= 7
        encoded.append(value)
    return bytes(encoded)


def blob(data):
    return integers(len(data)) + data


def header(operation, body_bytes, payload_bytes=0, deadline=NO_DEADLINE):
    return HEADER.pack(operation, 0, 0, body_bytes, deadline, 1, payload_bytes)


def contiguous(inode, offset, count):
    return integers(inode, 0, 0, offset, count, 0)


def listed(inode, regions, epoch=0):
    return (integers(inode, epoch, 1, 0, 0)
            + blob(b"".join(integers(*region) for region in regions)) + integers(0))


def parse_ticket(ticket):
    """Returns its secret, and its grant as (inode, issuer, handle, access)."""
    rest = bytes(ticket).removeprefix(TICKET_MAGIC)[16:]
    fields = re.findall(rb"[\x80-\xff]*[\x00-\x7f]", rest[32:])[:4]
    return rest[:32], tuple(sum((byte & 0x7f) << 7 * place for place, byte in enumerate(field))
                            for field in fields)


class Daemon:
    """How to reach one daemon of a cluster."""

    def __init__(self, cluster, target=0):
        ip, port = cluster.status()[target]["address"].rsplit(":", 1)
        self.address, self.target = (ip, int(port)), target
        self.key = bytes.fromhex((cluster.store / "key").read_text())
        self.store_id = bytes.fromhex(
            re.search(r"^id = (\w+)", (cluster.store / "weft.conf").read_text(), re.M)[1])


class Connection:
    def __init__(self, daemon):
        self.daemon = daemon
        self.socket = socket.create_connection(daemon.address, timeout=60)

    def close(self):
        self.socket.close()

    def _receive(self, count):
        data = bytearray()
        while len(data) < count:
            if not (part := self.socket.recv(count - len(data))):
                raise ConnectionResetError("the daemon hung up")
            data += part
        return bytes(data)

    def send(self, operation, body, payload=b"", deadline=FAR_OFF):
        self.socket.sendall(header(operation, len(body), len(payload), deadline) + body + payload)

    def reply(self):
        """Returns the status, the body and the payload."""
        flags, payload = MORE, b""
        while flags & MORE:
            _, flags, status, body_bytes, _, _, count = HEADER.unpack(self._receive(HEADER.size))
            body = self._receive(body_bytes)
            payload += self._receive(count)
        return status, body, payload

    def call(self, operation, body, payload=b"", deadline=FAR_OFF):
        self.send(operation, body, payload, deadline)
        return self.reply()

    def call_many(self, operation, bodies):
        """Returns the statuses. It sends ahead, which is quicker than taking turns."""
        statuses, bodies = [], iter(bodies)
        while batch := list(itertools.islice(bodies, 256)):
            self.socket.sendall(b"".join(header(operation, len(body)) + body for body in batch))
            statuses += [self.reply()[0] for _ in batch]
        return statuses

    def new_hello(self, grant=NO_GRANT, version=1, client=None, slot=0):
        client = int.from_bytes(os.urandom(8), "little") if client is None else client
        return (integers(0, version, 0) + self.daemon.store_id
                + integers(self.daemon.target, client, slot, *grant) + os.urandom(16))

    def greet(self, secret=None, grant=NO_GRANT, **fields):
        """The whole handshake, whatever the daemon's own proof is worth. Returns the status."""
        self.hello = self.new_hello(grant, **fields)
        status, challenge, _ = self.call(HELLO, self.hello)
        if status:
            return status
        self.proof = hashlib.blake2b(b"c" + challenge[2:18] + self.hello, digest_size=32,
                                     key=secret or self.daemon.key).digest()
        return self.call(PROVE, integers(0) + self.proof)[0]

    def wait_until_dropped(self):
        try:
            while self.socket.recv(1 << 20):
                pass
        except ConnectionResetError:
            pass
