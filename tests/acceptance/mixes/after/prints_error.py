import traceback

try:
    {}["best score"]
except KeyError:
    print(traceback.format_exc())
