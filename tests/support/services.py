"""A stand-in on loopback for Bioconductor, GEO and ArrayExpress, which can also misbehave."""

import gzip
import hashlib
import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote

from tests.support import packages


def series_matrix(samples, table="", **lines):
    """As GEO writes it: every cell in quotes, with nothing escaped inside them.

    Each keyword names a kind of line, and gives the cells of all such lines.
    """
    # Submitters' protocols bring bare carriage returns and quotes.
    protocol = ['Scanned at 1.5" per second\r'] * len(samples)
    text = '!Series_title\t"A study"\n\n'
    for name, rows in {"geo_accession": [samples], "scan_protocol": [protocol], **lines}.items():
        for cells in rows:
            text += f"!Sample_{name}" + "".join(f'\t"{cell}"' for cell in cells) + "\n"
    columns = "\t".join(f'"{name}"' for name in ["ID_REF", *samples])
    return (
        f"{text}!series_matrix_table_begin\n{columns}\n{table}!series_matrix_table_end\n".encode()
    )


def _geo_folder(kind, accession):
    return f"/geo/{kind}/{re.sub('[0-9]{1,3}$', 'nnn', accession)}/{accession}"


class Services:
    def __init__(self):
        self.files = {}
        self.studies = {}  # ArrayExpress's list of files, by accession
        self.requests = []
        # By a path's end: an HTTP status, "drop" before answering, "cut" halfway, or a function.
        self.mishaps = defaultdict(list)
        self.address = ""

    def publish(self, name, data, version="2.18.0", md5=None):
        """With `md5` False, the record has no checksum, as some of Bioconductor's have none."""
        checksum = "" if md5 is False else f"MD5sum: {md5 or hashlib.md5(data).hexdigest()}\n"
        path = f"src/contrib/{name}_{version}.tar.gz"
        record = (
            f"Package: {name}\nVersion: {version}\nDepends: R (>= 2.10),\n        utils\n"
            f"{checksum}source.ver:\n        {path}\n\n"
        )
        self.files["/archive/VIEWS"] = self.files.get("/archive/VIEWS", b"") + record.encode()
        self.files[f"/archive/{path}"] = data

    def publish_series(self, accession, files, matrices):
        """The raw `files` by name, and a series matrix for each platform."""
        archive, folder = packages.tar(files), _geo_folder("series", accession)
        rows = [("Archive", f"{accession}_RAW.tar", len(archive))]
        rows += [("File", name, len(data)) for name, data in files.items()]
        listing = "#Archive/File\tName\tTime\tSize\tType\n"
        for kind, name, size in rows:
            suffix = name.removesuffix(".gz").rpartition(".")[2].upper()
            listing += f"{kind}\t{name}\t01/17/2013 20:35:41\t{size}\t{suffix}\n"
        self.files[f"{folder}/suppl/filelist.txt"] = listing.encode()
        self.files[f"{folder}/suppl/{accession}_RAW.tar"] = archive
        for name, data in files.items():
            suppl = f"{_geo_folder('samples', re.match('GSM[0-9]+', name)[0])}/suppl/"
            self.files[suppl + name] = data
            link = f'<a href="{quote(name)}">{name}</a>'.encode()
            self.files[suppl] = self.files.get(suppl, b'<a href="/geo/">Parent</a>') + link
        index = f'<a href="{folder}/">Parent Directory</a>'
        for platform, matrix in matrices.items():
            name = f"{accession}{f'-{platform}' * (len(matrices) > 1)}_series_matrix.txt.gz"
            self.files[f"{folder}/matrix/{name}"] = gzip.compress(matrix, 1)
            index += f'<a href="{name}">{name}</a>'
        self.files[f"{folder}/matrix/"] = index.encode()

    def publish_study(self, accession, files):
        """In ArrayExpress, by path."""
        self.studies[accession] = [{"path": k, "Size": len(data)} for k, data in files.items()]
        self.files |= {f"/fire/{accession}/{name}": data for name, data in files.items()}

    def downloads(self):
        return [
            path.rpartition("/")[2]
            for path in self.requests
            if path.endswith((".gz", ".tar")) and "/bioc/" not in path
        ]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        services = self.server.services
        self.path = unquote(self.path)
        services.requests.append(self.path)
        if self.path.startswith("/bioc/"):  # As Bioconductor sends old releases to its archive.
            return self._answer(302, b"", Location=self.path.replace("/bioc/", "/archive/"))
        if self.path.startswith("/biostudies/files/"):
            moved = self.path.replace("/biostudies/files/", "/fire/")
            return self._answer(302, b"", Location=quote(moved))
        asked = re.fullmatch(r"/biostudies/api/v1/studies/(.+)/files\??(.*)", self.path)
        if asked and asked[1] in services.studies:
            return self._list(services.studies[asked[1]], **dict(parse_qsl(asked[2])))
        pending = services.mishaps[self.path.rpartition("/")[2]]
        mishap = pending.pop(0) if pending else None
        if mishap == "drop":
            return None
        if isinstance(mishap, int) or self.path not in services.files:
            return self._answer(mishap or 404, b"<html>Sorry</html>", **{"Retry-After": "0"})
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        return self._answer(206 if start else 200, services.files[self.path][start:], mishap)

    def _list(self, items, limit=25, offset=0):
        page = items[int(offset) :][: int(limit)] if int(limit) <= 1000 else []
        self._answer(200, json.dumps({"items": page, "pagination": {"total": len(items)}}).encode())

    def _answer(self, status, body, mishap=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # A client may hang up once it has enough.
            self.wfile.write(body[: len(body) // 2] if mishap else body)
        if callable(mishap):
            mishap()

    def log_message(self, *arguments):
        pass


@contextmanager
def serve():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.services = Services()
        server.services.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.services
        server.shutdown()
