"""The content inside an opaque S/MIME signature (RFC 8551, 3.5.2). The signature is not checked."""

_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")
_DATA = bytes.fromhex("06092a864886f70d010701")
_OCTET_STRING = 0x04
_CONSTRUCTED = (0xA0, 0x24)


def signed_content(signature: bytes) -> bytes:
    """The eContent of a SignedData (RFC 5652, 5.2), in BER or DER; empty if there is none.

    ASN.1 libraries refuse a structure that is cut short, as that of a large message is.
    """
    at = signature.find(_DATA)
    if at < 0 or _SIGNED_DATA not in signature[:32]:
        return b""
    at += len(_DATA)
    pieces = []
    while at + 2 <= len(signature):
        tag, length = signature[at : at + 2]
        at += 2
        if length >= 0x80:
            digits = signature[at : at + length - 0x80]
            at, length = at + len(digits), int.from_bytes(digits)
        if tag == _OCTET_STRING:
            pieces.append(signature[at : at + length])
            at += length
        elif pieces or tag not in _CONSTRUCTED:
            break
    return b"".join(pieces)
