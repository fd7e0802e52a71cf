"""Which certificates are trusted, for a remote daemon or an upstream."""

import os
import ssl
import sys
from functools import cache

import truststore


@cache
def tls_context() -> ssl.SSLContext:
    """The system's. The folder that a bundle's OpenSSL knows exists only where it was built."""
    is_named = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    # On Linux, truststore would read that same file again for each connection, in 35 ms.
    if is_named or (sys.platform == "linux" and ssl.get_default_verify_paths().cafile):
        return ssl.create_default_context()
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
