"""Starting before the network is up."""

import fcntl
import socket
import struct
from contextlib import closing
from http.client import HTTPConnection

from deciban.client.mta import present_message
from support.sandbox import wait_for
from support.traffic import letter

LATE = "198.51.100.77"
SET_ADDRESS = 0x8916


def test_an_address_that_comes_up_late_is_served(sandbox, service):
    service.configure(milter=f"inet:{LATE}:8894", metrics=f"{LATE}:9894")
    service.start()
    assert service.log().count(f"this host has no address {LATE} yet") == 2
    with sandbox.network(), socket.socket() as device:
        request = struct.pack("16sH2x4s16x", b"lo:2", socket.AF_INET, socket.inet_aton(LATE))
        fcntl.ioctl(device, SET_ADDRESS, request)
        assert present_message((LATE, 8894), letter("spam")).added
        with closing(HTTPConnection(LATE, 9894)) as web:
            web.request("GET", "/metrics")
            assert b'deciban_messages_total{verdict="unsure"} 1.0' in web.getresponse().read()


def test_a_name_that_does_not_resolve_yet_never_prevents_a_restart(sandbox, service):
    service.configure(milter="inet:late.invalid:8894")
    service.launch()
    assert service.wait() == 1
    assert "milter: cannot resolve late.invalid" in service.log()

    service.configure(metrics="late.invalid:9894")
    assert service.start().ask("probe", input=letter("spam"))["headers"]
    sandbox.write("/etc/hosts", "127.0.0.1 localhost late.invalid\n")
    wait_for(lambda: sandbox.listens(9894), "the metrics")
