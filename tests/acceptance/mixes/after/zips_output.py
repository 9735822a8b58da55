"""Puts one file into an archive."""

import io
import zipfile

with zipfile.ZipFile(io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as output_archive:
    output_archive.writestr("model.bin", bytes(1_000_000))
