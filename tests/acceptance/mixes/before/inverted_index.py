import collections
import random

postings = collections.defaultdict(set)
_r = random.Random(3)
for doc_id in range(400):
    for word in [f"w{_r.randrange(3000)}" for _ in range(30)]:
        postings[word].add(doc_id)
