"""Echoes a TLS stream on descriptor 0, as the server with the given chain and key."""

import socket
import ssl
import sys

context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[1], sys.argv[2])
context.maximum_version = ssl.TLSVersion[sys.argv[3]]
try:
    with context.wrap_socket(socket.socket(fileno=0), server_side=True) as link:
        while data := link.recv(1 << 16):
            link.sendall(data)
except OSError:
    pass  # The client leaves without a word.
