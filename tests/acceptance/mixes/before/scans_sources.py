import ast
import bisect
import heapq
import inspect
import json.decoder
import shlex
import string
import textwrap

trees = {}
for _m in (json.decoder, shlex, textwrap, string, heapq, bisect):
    trees[_m.__name__] = ast.parse(inspect.getsource(_m))
