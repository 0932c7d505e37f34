"""Serves bytes over HTTP on loopback, as a network camera does."""

import io
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av


@contextmanager
def serving(*replies, content_type="video/mp2t"):
    """Yield a URL. Each request gets the next reply: bytes to send and seconds to wait."""
    waiting = list(replies)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if waiting else 404)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            with suppress(ConnectionError):
                for step in waiting.pop(0) if waiting else ():
                    (self.wfile.write if isinstance(step, bytes) else time.sleep)(step)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/live"
        finally:
            server.shutdown()


def as_transport_stream(path):
    """Return a video file's packets as MPEG-TS, which can be streamed."""
    output = io.BytesIO()
    with av.open(str(path)) as source, av.open(output, "w", format="mpegts") as target:
        streams = {each.index: target.add_stream_from_template(each) for each in source.streams}
        for packet in source.demux():
            if packet.size:
                packet.stream = streams[packet.stream.index]
                target.mux(packet)
    return output.getvalue()
