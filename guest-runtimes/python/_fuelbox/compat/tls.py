"""`_ssl`, so that the many libraries which import `ssl` and make a context can do all else that they do.

A context only remembers its settings. Whatever would use it for a connection raises.
"""

import os
from typing import Any

from .shims import add_module
from .unavailable import no_network

_CONSTANTS = {
    "PROTOCOL_": {"TLS": 2, "TLSv1": 3, "TLSv1_1": 4, "TLSv1_2": 5, "TLS_CLIENT": 16, "TLS_SERVER": 17},
    "PROTO_": {"MINIMUM_SUPPORTED": -2, "MAXIMUM_SUPPORTED": -1, "SSLv3": 768, "TLSv1": 769},
    "PROTO_TLSv1_": {"1": 770, "2": 771, "3": 772},
    "CERT_": {"NONE": 0, "OPTIONAL": 1, "REQUIRED": 2},
    "VERIFY_": {"DEFAULT": 0, "X509_STRICT": 32, "X509_PARTIAL_CHAIN": 1 << 19},
    "OP_NO_": {"SSLv2": 0, "TICKET": 1 << 14, "COMPRESSION": 1 << 17, "SSLv3": 1 << 25, "RENEGOTIATION": 1 << 30},
    "OP_NO_TLS": {"v1": 1 << 26, "v1_1": 1 << 28, "v1_2": 1 << 27, "v1_3": 1 << 29},
    "SSL_ERROR_": {"SSL": 1, "WANT_READ": 2, "WANT_WRITE": 3, "SYSCALL": 5, "ZERO_RETURN": 6, "EOF": 8},
    "ALERT_DESCRIPTION_": {"CLOSE_NOTIFY": 0},
}
_FEATURES = "SNI ECDH NPN ALPN SSLv2 SSLv3 TLSv1 TLSv1_1 TLSv1_2 TLSv1_3 PSK PSK_TLS13 PHA"
_ERRORS = "ZeroReturn", "WantRead", "WantWrite", "Syscall", "EOF", "CertVerification"
_PURPOSES = {
    "1.3.6.1.5.5.7.3.1": (129, "serverAuth", "TLS Web Server Authentication"),
    "1.3.6.1.5.5.7.3.2": (130, "clientAuth", "TLS Web Client Authentication"),
}


class SSLError(OSError):
    __module__ = "ssl"


class _Context:
    # `ssl.SSLContext` reaches these through their descriptors.
    __slots__ = "maximum_version", "minimum_version", "options", "protocol", "verify_flags", "verify_mode"
    post_handshake_auth: bool | None = None

    def __new__(cls, protocol: int) -> Any:
        context: Any = super().__new__(cls)
        context.check_hostname = protocol == _CONSTANTS["PROTOCOL_"]["TLS_CLIENT"]
        for name, value in zip(_Context.__slots__, (-1, 771, 0, protocol, 0, 2 * context.check_hostname), strict=True):
            vars(_Context)[name].__set__(context, value)
        return context

    def _ignore(self, *args: object, **kwargs: object) -> None:
        pass

    load_cert_chain = load_verify_locations = set_default_verify_paths = set_ciphers = _set_alpn_protocols = _ignore
    _wrap_socket = _wrap_bio = no_network


def _members() -> dict[str, object]:
    members: dict[str, object] = {f"HAS_{feature}": False for feature in _FEATURES.split()}
    members |= {prefix + name: value for prefix, values in _CONSTANTS.items() for name, value in values.items()}
    members |= {f"SSL{name}Error": type(f"SSL{name}Error", (SSLError,), {"__module__": "ssl"}) for name in _ERRORS}
    members |= {name: type(name, (), {"__init__": no_network}) for name in ("MemoryBIO", "SSLSession")}
    members |= dict.fromkeys(("nid2obj", "get_sigalgs", "RAND_add", "RAND_status"), no_network)
    members |= dict.fromkeys(("OPENSSL_VERSION_INFO", "_OPENSSL_API_VERSION"), (0, 0, 0, 0, 0))
    members |= {"OPENSSL_VERSION": "none", "OPENSSL_VERSION_NUMBER": 0, "_DEFAULT_CIPHERS": ""}
    members |= {"SSLError": SSLError, "_SSLContext": _Context, "RAND_bytes": os.urandom}
    return members | {"txt2obj": lambda oid, name=False: (*_PURPOSES[oid], oid)}


add_module("_ssl", "The sandbox has no network, so there is no TLS behind this module.", _members())
