import collections
import gc

print(collections.Counter(map(type, gc.get_objects())).most_common(3))
