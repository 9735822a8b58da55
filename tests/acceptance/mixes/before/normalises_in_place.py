"""Reads documents, then cleans them in place, twice."""

documents = [f"  Document {n} " * 2000 for n in range(120)]
for position, document in enumerate(documents):
    documents[position] = document.strip().lower()
for position, document in enumerate(documents):
    documents[position] = document.replace("document", "<document>")
