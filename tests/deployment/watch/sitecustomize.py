"""With this folder on PYTHONPATH, Python notes each host that it looks up, connects to or sends to.

It refuses any but loopback, so that a fault here is found without being carried out.
"""

import os
import sys


def note(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host, port = arguments[1][:2]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host, port = arguments[0], "lookup"
    else:
        return
    record = os.open(os.environ["CONTACTS_FILE"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(record, f"{host} {port}\n".encode())
    os.close(record)
    if host != "127.0.0.1":
        raise OSError("only loopback may be reached")


sys.addaudithook(note)
