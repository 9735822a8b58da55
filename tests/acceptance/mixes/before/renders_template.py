"""Builds one long page piece by piece, and splits it into words."""

import io

page_buffer = io.StringIO()
for section in range(60):
    page_buffer.write(f"<p>section {section}</p> " * 400)
page_words = page_buffer.getvalue().split()
